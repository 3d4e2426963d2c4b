//! The study as a whole.

use std::collections::BTreeMap;

use anyhow::Result;
use distract_core::choices;
use distract_store::{Folder, Skip, SkipKind, Stage, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Confirmation, Estimate, Figures, Headline, Signal, Stability, Trace};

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
    pub fn holds(self, trace: &Trace) -> bool {
        match self {
            Self::All => true,
            Self::Gated | Self::Ungated => trace.outcome.ungated == (self == Self::Ungated),
            Self::Whole | Self::Clipped => trace.outcome.clipped == (self == Self::Clipped),
        }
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
    /// `None` if another program wrote the summary.
    pub statistics: Option<Statistics>,
    pub confirmation: Option<Confirmation>,
    pub stability: Option<Stability>,
}

impl Summary {
    pub const FILE: &str = "summary.json";

    pub fn of(folder: &Folder) -> Result<Option<Self>> {
        folder.read_json(Self::FILE)
    }

    pub fn skip_counts(&self) -> SkipCounts<'_> {
        let mut counts = SkipCounts::default();
        for (heading, &count) in &self.skipped_by_reason {
            let is_chosen = Skip::of(Some(heading)).kind.is_some_and(SkipKind::is_chosen);
            let side = if is_chosen { &mut counts.chosen } else { &mut counts.faults };
            side.insert(heading, count);
        }
        counts
    }
}

/// The samples that were not reduced, by reason.
#[derive(Debug, Default)]
pub struct SkipCounts<'a> {
    /// The manifest leaves these out: they are held out, or not selected.
    pub chosen: BTreeMap<&'a str, u64>,
    /// Something is wrong with these.
    pub faults: BTreeMap<&'a str, u64>,
}

/// How sure the figures are.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Statistics {
    pub groups: usize,
    /// The samples of the whole run, or groups of them, that were joined to another as its near-duplicates.
    pub near_duplicates: usize,
    pub resamples: usize,
    pub fdr: f64,
    pub intervals: BTreeMap<Headline, Estimate>,
    /// The same for each of the summary's `subsets`.
    pub subsets: BTreeMap<Subset, BTreeMap<Headline, Estimate>>,
    pub thresholds: Vec<AtThreshold>,
}

/// The step-to-step figures as another threshold would make them.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AtThreshold {
    pub threshold: f64,
    pub samples_with_distractor: u64,
    pub samples_with_increase: u64,
    pub samples_with_decrease: u64,
    pub increases: u64,
    pub decreases: u64,
    pub rebounds: u64,
    pub single_unit_share: Option<f64>,
}

impl AtThreshold {
    pub fn new(threshold: f64, Figures { changes, details, .. }: &Figures) -> Self {
        Self {
            threshold,
            samples_with_distractor: changes.samples_with_distractor,
            samples_with_increase: changes.samples_with_increase,
            samples_with_decrease: changes.samples_with_decrease,
            increases: changes.increases,
            decreases: changes.decreases,
            rebounds: details.rebounds,
            single_unit_share: details.single_unit_share,
        }
    }
}

/// The samples that were given one label, rightly or wrongly.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LabelRow {
    pub predicted: Option<String>,
    pub correct: Option<bool>,
    pub samples: u64,
    #[serde(flatten)]
    pub figures: AtThreshold,
}

impl Table for LabelRow {
    const STAGE: Stage = Stage::AGGREGATE;
    const NAME: &'static str = "labels";
}
