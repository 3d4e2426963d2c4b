//! Whether a run's results can be trusted to be all there. Every reader outside the pipeline asks first.
//!
//! Shards are found by counting, so a run that has lost one would otherwise read as a smaller run.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use distract_core::{excerpt, listed};

use crate::{Run, Stage, StageRecord};

/// What is wrong with a stage's folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Flaw {
    /// It has not run, was interrupted, or is still running.
    Unfinished,
    /// These files are missing, changed or not its own.
    Damaged(Vec<String>),
    /// It was made from other results of this stage than the run now holds.
    Stale(Stage),
}

/// The error of [`Run::check_whole`].
#[derive(Debug, Clone)]
pub struct NotWhole {
    pub stage: Stage,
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
        stages.iter().try_for_each(|&stage| self.check_stage(stage, &mut checked))
    }

    pub fn has_finished(&self, stage: Stage) -> bool {
        self.finished_record(stage).is_some()
    }

    fn finished_record(&self, stage: Stage) -> Option<StageRecord> {
        StageRecord::of(&self.folder(stage)).filter(|record| record.files.is_some())
    }

    /// Earlier stages come first, so that the error names the cause and not its effect.
    fn check_stage(&self, stage: Stage, checked: &mut Vec<Stage>) -> Result<()> {
        if checked.contains(&stage) {
            return Ok(());
        }
        checked.push(stage);
        let not_whole = |flaw| NotWhole { stage, flaw, advice: self.how_to_mend() };
        let record = self.finished_record(stage).ok_or_else(|| not_whole(Flaw::Unfinished))?;
        let made_from = |earlier: Stage| record.inputs.get(&format!("{} {earlier}", StageRecord::OUTPUT_OF));
        let sources: Vec<Stage> = Stage::ALL.iter().copied().filter(|&earlier| made_from(earlier).is_some()).collect();
        sources.iter().try_for_each(|&earlier| self.check_stage(earlier, checked))?;
        for earlier in sources {
            let output = self.finished_record(earlier).map(|record| record.output()).transpose()?;
            ensure!(made_from(earlier) == Some(&serde_json::to_value(output)?), not_whole(Flaw::Stale(earlier)));
        }
        let damaged = record.damaged(&self.folder(stage))?;
        ensure!(damaged.is_empty(), not_whole(Flaw::Damaged(damaged)));
        Ok(())
    }

    pub(crate) fn how_to_mend(&self) -> String {
        let folder = excerpt(&self.path().display().to_string(), usize::MAX);
        format!("repeat the `distract run` that wrote {folder}, which makes only what is missing")
    }
}
