//! What the pipeline needs to know about this stage.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use distract_core::{Model, ModelSettings, Overlong, Task};
use distract_stage::{Experiment, Outline, StageDefinition, Work, swapped};
use distract_store::{Folder, Inputs, Job, Predicted, Progress, Run, Shard, Stage, Table};
use serde_json::json;

use crate::reference::check_reference;
use crate::{Report, Settings, predictions};

pub struct Infer {
    settings: Settings,
    overlong: Overlong,
    /// The smallest drastic change, against which the noise is judged.
    threshold: f64,
}

impl StageDefinition for Infer {
    type Settings = Settings;

    fn outline() -> Outline {
        Outline {
            needs: &[Stage::TOKENIZE],
            tables: &[Predicted::NAME],
            corrections: &["two labels of a dataset are never read as one class"],
            splits: true,
            uses_model: true,
            ..Outline::new(Stage::INFER, "Asks the model about each sample")
        }
    }

    fn paths(settings: &mut Settings) -> BTreeMap<&'static str, &mut PathBuf> {
        settings.reference.iter_mut().map(|path| ("infer.reference", path)).collect()
    }

    fn new(settings: Settings, experiment: &Experiment) -> Result<Self> {
        let model: ModelSettings = experiment.setting("model")?;
        ensure!(settings.tolerance.is_none_or(|tolerance| tolerance >= 0.0), "infer.tolerance must not be negative");
        let is_completion = !settings.cut_after.is_empty() || model.task() == Task::Completion;
        ensure!(
            model.overlong == Overlong::Skip || !is_completion,
            "clipping would move the place that is completed; remove model.overlong"
        );
        Ok(Self { settings, overlong: model.overlong, threshold: experiment.setting("aggregate.threshold")? })
    }

    fn run(&self, work: Work<'_>) -> Result<()> {
        let (job, mut answers) = work.with_model()?;
        predictions::run(job, &self.settings, self.overlong, &mut answers)
    }

    fn is_done(&self, out: &Folder, shard: Shard) -> bool {
        predictions::is_done(out, shard)
    }

    fn other_inputs(&self) -> Result<Inputs> {
        Ok(Inputs::from([("model.overlong".into(), json!(self.overlong))]))
    }

    fn outdated(&self, out: &Folder) -> Result<Option<String>> {
        let is_misread = Report::of(out)?.is_some_and(|report| report.metrics.misreads_labels(&report.labels));
        Ok(is_misread.then(|| "new in this release: words are not scored against the labels 0 and 1".into()))
    }

    fn import(&self, job: Job<'_>, written: &Folder) -> Result<()> {
        swapped::one_row_each(job, written, |_, row: &Predicted| {
            ensure!(row.label.is_some() == row.score.is_some(), "it must have both a label and a score, or neither");
            row.score.map_or(Ok(()), swapped::check_score)
        })
    }

    fn check_swapped(&self, job: Job<'_>, model: &mut dyn Model) -> Result<()> {
        predictions::check_predictions(job, &self.settings, model)
    }

    fn review(&self, run: &Run, progress: &dyn Progress) -> Result<()> {
        Report::of(&run.folder(Stage::INFER))?.map_or(Ok(()), |report| report.check_labels())?;
        if let Some(agreement) = check_reference(run, &self.settings)? {
            progress.note(&agreement);
        }
        Ok(())
    }

    fn warnings(&self, run: &Run) -> Result<Vec<String>> {
        let report = Report::of(&run.folder(Stage::INFER))?;
        Ok(report.map(|report| report.warnings(self.threshold)).unwrap_or_default())
    }
}
