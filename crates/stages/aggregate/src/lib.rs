//! The `aggregate` stage: traces become distractors, rankings and the study's figures.
//!
//! Traces hold raw scores, and the threshold is applied only here, so changing it costs no inference. Shards are
//! folded in one at a time. The cost of resampling is that a few numbers for each removed unit stay in memory.
//!
//! ```
//! use distract_aggregate::Settings;
//!
//! let settings = Settings { threshold: 0.2, by: vec!["project".into()], ..Settings::default() };
//! assert!(settings.validate().is_ok());
//! assert!(Settings { threshold: 20.0, ..settings }.validate().is_err());
//! ```

mod columns;
mod stage;
mod study;

use anyhow::{Result, ensure};
use distract_core::excerpt;
use distract_findings::{DistractorRow, Inference, LabelSpace, Recurrence, SampleRow, Subset, Trace};
use distract_stage::Groups;
use distract_store::{Job, OtherOrder, Run};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::columns::SplitColumns;
pub use crate::stage::Aggregate;
use crate::study::Study;

/// The manifest's `[aggregate]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "aggregate")]
pub struct Settings {
    /// The smallest drastic change.
    pub threshold: f64,
    /// The samples that the tables are about.
    pub subset: Subset,
    /// The false discovery rate of each ranking.
    pub fdr: f64,
    /// Bootstrap resamples.
    pub resamples: usize,
    /// Another program to run in the stage's place.
    pub command: Option<Vec<String>>,
    /// The dataset's columns by which the figures are also split.
    pub by: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { threshold: 0.1, subset: Subset::All, fdr: 0.05, resamples: 1000, command: None, by: Vec::new() }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<()> {
        ensure!(self.threshold > 0.0 && self.threshold <= 1.0, "aggregate.threshold must be above 0 and at most 1");
        ensure!(self.fdr > 0.0 && self.fdr < 1.0, "aggregate.fdr must be above 0 and below 1");
        ensure!((100..=100_000).contains(&self.resamples), "aggregate.resamples must be from 100 to 100000");
        for (position, column) in self.by.iter().enumerate() {
            ensure!(!self.by[..position].contains(column), "aggregate.by names \"{}\" twice", excerpt(column, 80));
        }
        Ok(())
    }

    /// Fails unless the dataset has each column of `by`. It needs only `ingest` to have run.
    pub fn check_columns(&self, run: &Run) -> Result<()> {
        SplitColumns::find(run, &self.by).map(drop)
    }
}

pub fn run(job: Job<'_>, settings: &Settings) -> Result<()> {
    let noise = Inference::of(job.run)?.noise.floor;
    ensure!(
        noise < settings.threshold,
        "asked the same again, the model moved a score by {noise:.3}, so its noise alone would pass for distractors at \
         the threshold {}; turn off dropout and sampling, or set aggregate.threshold well above that",
        settings.threshold
    );
    let split_columns = SplitColumns::find(job.run, &settings.by)?;
    let mut study = Study::new(settings, LabelSpace::of(job.run)?, Groups::of(job.run, job.seed)?);
    let threshold = settings.threshold;
    let has_orders = job.run.has::<OtherOrder>();
    for loaded in Trace::by_shard(job.run, &job.pending(|_| false)) {
        let (shard, traces) = loaded?;
        let values = split_columns.values(job.run, shard, &traces)?;
        let mut samples = Vec::new();
        let mut distractors = Vec::new();
        let mut recurrences = Vec::new();
        for (trace, values) in traces.iter().zip(&values) {
            let found_again = Recurrence::of(trace, threshold);
            if study.add(trace, &found_again, values) {
                samples.push(SampleRow::new(trace, threshold));
                distractors.extend(trace.moves().filter_map(|step| DistractorRow::new(trace, &step, threshold)));
                recurrences.extend(found_again);
            }
        }
        job.out.write(shard, &samples)?;
        job.out.write(shard, &distractors)?;
        if has_orders {
            job.out.write(shard, &recurrences)?;
        }
        job.progress.advance(traces.len() as u64);
    }
    study.write(job)
}
