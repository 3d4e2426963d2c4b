//! What the pipeline needs to know about this stage.

use anyhow::{Context, Result};
use distract_findings::{CategoryRow, DistractorRow, Figures, SampleRow, Summary, TokenRow};
use distract_stage::{Experiment, Outline, StageDefinition, Work, swapped};
use distract_store::{Folder, Job, Run, Stage, Table};

use crate::Settings;

pub struct Aggregate {
    settings: Settings,
}

impl StageDefinition for Aggregate {
    type Settings = Settings;

    fn outline() -> Outline {
        Outline {
            needs: &[Stage::REDUCE],
            uses: &[Stage::CONFIRM],
            tables: &[SampleRow::NAME, DistractorRow::NAME, TokenRow::NAME, CategoryRow::NAME],
            corrections: &["it also works out which way each token pushes", "near-duplicates count as one group"],
            ..Outline::new(Stage::AGGREGATE, "Turns the traces into distractors and statistics")
        }
    }

    fn new(settings: Settings, _: &Experiment) -> Result<Self> {
        settings.validate()?;
        Ok(Self { settings })
    }

    fn run(&self, work: Work<'_>) -> Result<()> {
        crate::run(work.job, &self.settings)
    }

    fn check_samples(&self, run: &Run) -> Result<()> {
        self.settings.check_columns(run)
    }

    fn draws(&self) -> bool {
        true
    }

    fn import(&self, job: Job<'_>, written: &Folder) -> Result<()> {
        written.read_table::<TokenRow>(TokenRow::NAME)?;
        // Unlike the summary as a whole, its figures have no defaults.
        written.read_json::<Figures>(Summary::FILE)?.with_context(|| format!("{} is missing", Summary::FILE))?;
        swapped::keep_as_written(job, written)
    }
}
