//! What a reader should know before trusting a run's figures. The terminal and the page both show these.

use std::fmt;

use anyhow::Result;
use distract_core::excerpt;
use distract_store::Run;

use crate::inference::Inference;
use crate::{MIN_GROUPS, Subset, Summary};

/// Its text is one sentence, without a capital or a full stop.
#[derive(Debug, Clone, PartialEq)]
pub enum Caution {
    OneLabel { label: String, samples: u64, of: u64 },
    NothingReduced,
    OnlySubset(Subset),
    Ungated { samples: u64 },
    OcclusionFlips { units: u64 },
    OutOfBudget { samples: u64 },
    MostReduceToOneUnit { samples: u64, of: u64 },
    TooFewGroups,
}

/// Those about a run's predictions and, once it has a summary, about its traces.
pub fn cautions(run: &Run, summary: Option<&Summary>) -> Result<Vec<Caution>> {
    let mut cautions = Vec::new();
    let Inference { predicted, commonest, .. } = Inference::of(run)?;
    if let Some((label, samples)) = commonest
        && samples >= 20
        && samples * 100 >= predicted * 95
    {
        cautions.push(Caution::OneLabel { label, samples, of: predicted });
    }
    cautions.extend(summary.into_iter().flat_map(Summary::cautions));
    Ok(cautions)
}

impl Summary {
    fn cautions(&self) -> Vec<Caution> {
        let samples = self.figures.samples;
        let details = &self.figures.details;
        let mut cautions = Vec::new();
        if self.subset != Subset::All {
            cautions.push(Caution::OnlySubset(self.subset));
        }
        if samples == 0 {
            cautions.push(Caution::NothingReduced);
            return cautions;
        }
        if details.ungated > 0 {
            cautions.push(Caution::Ungated { samples: details.ungated });
        }
        if details.occlusion_flips > 0 {
            cautions.push(Caution::OcclusionFlips { units: details.occlusion_flips });
        }
        if details.out_of_budget > 0 {
            cautions.push(Caution::OutOfBudget { samples: details.out_of_budget });
        }
        if details.single_unit_samples * 2 > samples {
            cautions.push(Caution::MostReduceToOneUnit { samples: details.single_unit_samples, of: samples });
        }
        if self.statistics.as_ref().is_some_and(|statistics| statistics.groups < MIN_GROUPS) {
            cautions.push(Caution::TooFewGroups);
        }
        cautions
    }
}

impl fmt::Display for Caution {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneLabel { label, samples, of } => write!(
                out,
                "the model gives {samples} of {of} samples the label \"{}\"; if it gives that to any input, keeping it \
                 says little",
                excerpt(label, 60)
            ),
            Self::NothingReduced => write!(out, "no sample was reduced; reduce/outcomes has the reason for each"),
            Self::OnlySubset(subset) => write!(out, "only the {subset} samples are counted"),
            Self::Ungated { samples: 1 } => {
                write!(out, "1 original fails the gate, and was reduced without it; its figures stand apart")
            }
            Self::Ungated { samples } => {
                write!(out, "{samples} originals fail the gate, and were reduced without it; their figures stand apart")
            }
            Self::OcclusionFlips { units } => write!(
                out,
                "leaving out one unit flips the label {units} times; those are in reduce/outcomes, and in no figure"
            ),
            Self::OutOfBudget { samples: 1 } => write!(out, "1 sample ran out of budget before it was minimal"),
            Self::OutOfBudget { samples } => {
                write!(out, "{samples} samples ran out of budget before they were minimal")
            }
            Self::MostReduceToOneUnit { samples, of } => write!(
                out,
                "{samples} of {of} samples reduce to a single unit, so the model keeps its label on almost any input"
            ),
            Self::TooFewGroups => write!(
                out,
                "with fewer than {MIN_GROUPS} samples, or groups of them, there are no intervals and no tests"
            ),
        }
    }
}
