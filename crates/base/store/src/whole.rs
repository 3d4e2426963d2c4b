//! Whether a run's results can be trusted to be all there. Every reader outside the pipeline asks first.
//!
//! Shards are found by counting, so a run that has lost one would otherwise read as a smaller run.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use distract_core::{excerpt, listed};

use crate::{Folder, Run, Stage, StageRecord};

/// What is wrong with a stage's folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Flaw {
    /// It has not run, was interrupted, or is still running.
    Unfinished,
    /// These files are missing, changed or not its own.
    Damaged(Vec<String>),
    /// It was made from other results of this stage than the run now holds.
    Stale(String),
}

/// The error of [`Run::check_whole`].
#[derive(Debug, Clone)]
pub struct NotWhole {
    /// By name, since a run may hold a stage that this release does not know.
    pub stage: String,
    pub flaw: Flaw,
    advice: String,
}

impl fmt::Display for NotWhole {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fault = match &self.flaw {
            Flaw::Unfinished => "has not finished".into(),
            Flaw::Damaged(files) => format!("has missing or damaged files ({})", listed(files)),
            Flaw::Stale(earlier) => format!("was made from other results of {earlier}"),
        };
        write!(formatter, "the run is not whole: its {} stage {fault}; {}", self.stage, self.advice)
    }
}

impl std::error::Error for NotWhole {}

impl Run {
    /// Opens a folder that must be a run's, with the manifest that it was made from on record.
    pub fn open_existing(path: impl Into<PathBuf>) -> Result<Self> {
        let run = Self::open(path)?;
        let record = run.record()?.context("it is not a run's folder; name one that `distract run` wrote")?;
        ensure!(record["manifest"].is_object(), "its {} holds no manifest; {}", Self::FILE, run.how_to_mend());
        Ok(run)
    }

    /// Fails with [`NotWhole`] unless these stages, and all that they were made from, are finished, hold the very
    /// files that they wrote, and were made from each other. It reads each of those files once.
    pub fn check_whole(&self, stages: &[Stage]) -> Result<()> {
        let mut checked = Vec::new();
        stages.iter().try_for_each(|&stage| self.check_stage(stage.as_str(), &mut checked))
    }

    pub fn has_finished(&self, stage: Stage) -> bool {
        finished_record(&self.folder(stage)).is_some()
    }

    /// Earlier stages come first, so that the error names the cause and not its effect.
    fn check_stage(&self, stage: &str, checked: &mut Vec<String>) -> Result<()> {
        if checked.iter().any(|done| done == stage) {
            return Ok(());
        }
        checked.push(stage.into());
        let folder_of = |name: &str| Folder::at(self.path().join(name));
        let not_whole = |flaw| NotWhole { stage: excerpt(stage, 60), flaw, advice: self.how_to_mend() };
        let record = finished_record(&folder_of(stage)).ok_or_else(|| not_whole(Flaw::Unfinished))?;
        record.sources().try_for_each(|(earlier, _)| self.check_stage(earlier, checked))?;
        for (earlier, then) in record.sources() {
            let now = finished_record(&folder_of(earlier)).map(|record| record.output()).transpose()?;
            ensure!(*then == serde_json::to_value(now)?, not_whole(Flaw::Stale(excerpt(earlier, 60))));
        }
        let damaged = record.damaged(&folder_of(stage))?;
        ensure!(damaged.is_empty(), not_whole(Flaw::Damaged(damaged)));
        Ok(())
    }

    pub(crate) fn how_to_mend(&self) -> String {
        let folder = excerpt(&self.path().display().to_string(), usize::MAX);
        format!("repeat the `distract run` that wrote {folder}, which makes only what is missing")
    }
}

fn finished_record(folder: &Folder) -> Option<StageRecord> {
    StageRecord::of(folder).filter(|record| record.files.is_some())
}
