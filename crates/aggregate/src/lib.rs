//! The `aggregate` stage: traces become distractors, rankings and the study's figures.
//!
//! Traces hold raw scores, and the threshold is applied only here, so changing it costs no inference. Shards are
//! folded in one at a time; only the counts of distinct tokens grow with the study.

mod figures;
mod rankings;
mod signal;
mod tables;
mod trace;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use distract_core::choices;
use distract_store::{Folder, Job, Shard, Status};
use serde::{Deserialize, Serialize};

use crate::figures::Tally;
pub use crate::figures::{Changes, Details, Figures};
use crate::rankings::Rankings;
pub use crate::signal::Signal;
pub use crate::tables::{CategoryRow, Counts, Direction, DistractorRow, SampleRow, TokenRow};
use crate::trace::Trace;

choices! {
    /// A part of the reduced samples that can be viewed apart.
    #[derive(Default)]
    Subset {
        #[default]
        All = "all",
        Gated = "gated",
        /// The original failed the gate, and was reduced without it.
        Ungated = "ungated",
        Whole = "whole",
        Clipped = "clipped",
    }
}

impl Subset {
    fn holds(self, trace: &Trace) -> bool {
        match self {
            Self::All => true,
            Self::Gated | Self::Ungated => trace.outcome.ungated == (self == Self::Ungated),
            Self::Whole | Self::Clipped => trace.outcome.clipped == (self == Self::Clipped),
        }
    }
}

/// The manifest's `[aggregate]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub threshold: f64,
    pub subset: Subset,
    pub command: Option<Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { threshold: 0.1, subset: Subset::All, command: None }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<()> {
        ensure!(self.threshold > 0.0 && self.threshold <= 1.0, "aggregate.threshold must be above 0 and at most 1");
        Ok(())
    }
}

/// `summary.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    #[serde(flatten)]
    pub figures: Figures,
    pub threshold: f64,
    pub subset: Subset,
    /// Where the dataset marks faulty lines.
    pub signal: Option<Signal>,
    pub skipped: u64,
    /// By the part of the reason that comes before its colon.
    pub skipped_by_reason: BTreeMap<String, u64>,
    /// The same figures for each kind of sample, where a run has ungated or clipped ones.
    pub subsets: BTreeMap<Subset, Figures>,
    /// The same figures without the steps that remove only whitespace.
    pub without_whitespace: Option<Figures>,
}

impl Summary {
    pub const FILE: &str = "summary.json";

    pub fn of(folder: &Folder) -> Result<Option<Self>> {
        folder.read_json(Self::FILE)
    }
}

pub fn run(job: Job<'_>, settings: &Settings) -> Result<()> {
    let Settings { threshold, subset, .. } = *settings;
    let mut summary = Summary { threshold, subset, ..Summary::default() };
    let mut tallies: BTreeMap<Subset, Tally> = Subset::ALL.iter().map(|&subset| (subset, Tally::default())).collect();
    let (mut rankings, mut without_whitespace) = (Rankings::default(), Tally::default());
    let (mut signal, mut marks_faults) = (Signal::default(), false);
    for shard in job.pending(|_| false) {
        let traces = Trace::load(job.run, shard)?;
        let (mut samples, mut distractors) = (Vec::new(), Vec::new());
        for trace in &traces {
            signal.add(trace);
            marks_faults |= !trace.sample.faults.is_empty();
            if trace.outcome.status == Status::Skipped {
                let reason = trace.outcome.reason.as_deref().and_then(|reason| reason.split(':').next());
                *summary.skipped_by_reason.entry(reason.unwrap_or("no reason given").into()).or_default() += 1;
                summary.skipped += 1;
                continue;
            }
            tallies.iter_mut().filter(|(part, _)| part.holds(trace)).for_each(|(_, tally)| tally.add(trace, threshold));
            if subset.holds(trace) {
                rankings.add(trace, threshold);
                without_whitespace.add_without_whitespace(trace, threshold);
                samples.push(SampleRow::new(trace, threshold));
                distractors.extend(trace.moves().filter_map(|step| DistractorRow::new(trace, &step, threshold)));
            }
        }
        job.out.write(shard, &samples)?;
        job.out.write(shard, &distractors)?;
        job.progress.advance(traces.len() as u64);
    }
    job.out.write(Shard(0), &rankings.tokens())?;
    job.out.write(Shard(0), &rankings.categories())?;
    summary.signal = marks_faults.then_some(signal);
    summary.figures = tallies[&subset].figures();
    summary.without_whitespace = Some(without_whitespace.figures());
    for [usual, special] in [[Subset::Gated, Subset::Ungated], [Subset::Whole, Subset::Clipped]] {
        if tallies[&special].figures().samples > 0 {
            summary.subsets.extend([usual, special].map(|part| (part, tallies[&part].figures())));
        }
    }
    job.out.write_json(Summary::FILE, &summary)
}
