//! What the pipeline needs to know about this stage.

use anyhow::Result;
use distract_stage::{Case, Experiment, Outline, StageDefinition, Work, swapped};
use distract_store::{Folder, Job, Shard, Stage, Table, Tokenized};

use crate::{Settings, units};

pub struct Tokenize {
    settings: Settings,
}

impl StageDefinition for Tokenize {
    type Settings = Settings;

    fn outline() -> Outline {
        Outline {
            needs: &[Stage::INGEST],
            tables: &[Tokenized::NAME],
            corrections: &[
                "more names and keywords get their right category, and Rust's labels and JSX text are one \
                unit each",
                "a `/*` in a macro's string starts no comment",
            ],
            splits: true,
            ..Outline::new(Stage::TOKENIZE, "Splits each sample into units")
        }
    }

    fn new(settings: Settings, _: &Experiment) -> Result<Self> {
        settings.validate()?;
        Ok(Self { settings })
    }

    fn run(&self, work: Work<'_>) -> Result<()> {
        units::run(work.job, &self.settings)
    }

    fn is_done(&self, out: &Folder, shard: Shard) -> bool {
        units::is_done(out, shard)
    }

    fn import(&self, job: Job<'_>, written: &Folder) -> Result<()> {
        swapped::one_row_each(job, written, |sample, row: &Tokenized| Case::new(sample, row.clone()).map(drop))
    }
}
