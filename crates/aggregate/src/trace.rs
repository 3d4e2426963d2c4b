//! A sample's steps, joined with what they removed.

use std::collections::HashMap;

use anyhow::Result;
use distract_core::{Sample, Unit};
use distract_store::{Outcome, Predicted, Run, Shard, Step, Tokenized};

use crate::Direction;

/// Scores are often written to four places, and 0.3 − 0.2 falls just short of 0.1 in binary.
const ROUNDING: f64 = 1e-9;

pub(crate) struct Trace {
    pub(crate) sample: Sample,
    pub(crate) units: Vec<Unit>,
    pub(crate) prediction: Predicted,
    pub(crate) outcome: Outcome,
    /// Step 0 first. Empty for a skipped sample.
    pub(crate) steps: Vec<Step>,
}

/// A step after the original.
pub(crate) struct Move<'a> {
    pub(crate) step: &'a Step,
    pub(crate) previous_score: f64,
    pub(crate) change: f64,
    pub(crate) change_from_original: f64,
    pub(crate) removed: Vec<&'a Unit>,
}

impl Trace {
    pub(crate) fn load(run: &Run, shard: Shard) -> Result<Vec<Self>> {
        let mut steps: HashMap<String, Vec<Step>> = HashMap::new();
        for step in run.read::<Step>(shard)? {
            steps.entry(step.sample_id.clone()).or_default().push(step);
        }
        let samples = run.read::<Sample>(shard)?.into_iter().zip(run.read::<Tokenized>(shard)?);
        let results = run.read::<Predicted>(shard)?.into_iter().zip(run.read::<Outcome>(shard)?);
        let trace = |((sample, tokenized), (prediction, outcome)): ((Sample, Tokenized), _)| {
            let steps = steps.remove(&sample.sample_id).unwrap_or_default();
            Self { sample, units: tokenized.units, prediction, outcome, steps }
        };
        Ok(samples.zip(results).map(trace).collect())
    }

    pub(crate) fn moves(&self) -> impl Iterator<Item = Move<'_>> {
        self.steps.windows(2).map(|pair| Move {
            step: &pair[1],
            previous_score: pair[0].score,
            change: pair[1].score - pair[0].score,
            change_from_original: pair[1].score - self.steps[0].score,
            removed: pair[1].removed.iter().map(|&index| &self.units[index as usize]).collect(),
        })
    }

    /// The number of units that the model saw of the original, and of the minimal program.
    pub(crate) fn sizes(&self) -> (usize, usize) {
        let original = self.prediction.visible.map_or(self.units.len(), |visible| visible as usize);
        (original, original - self.steps.iter().map(|step| step.removed.len()).sum::<usize>())
    }
}

impl Move<'_> {
    pub(crate) fn non_blank(&self) -> impl Iterator<Item = &Unit> {
        self.removed.iter().copied().filter(|unit| !unit.is_blank())
    }

    /// An increase that ends no higher than the original.
    pub(crate) fn is_rebound(&self) -> bool {
        self.change > 0.0 && self.change_from_original <= 0.0
    }
}

impl Direction {
    /// `None` for a change that is not drastic.
    pub(crate) fn of(change: f64, threshold: f64) -> Option<Self> {
        (change != 0.0 && change.abs() >= threshold - ROUNDING).then_some(if change > 0.0 {
            Self::Increase
        } else {
            Self::Decrease
        })
    }

    /// The number of drastic increases, and of drastic decreases.
    pub(crate) fn count(changes: &[f64], threshold: f64) -> [u64; 2] {
        [Self::Increase, Self::Decrease].map(|direction| {
            changes.iter().filter(|&&change| Self::of(change, threshold) == Some(direction)).count() as u64
        })
    }
}

/// The average and the maximum size of some changes. `None` if there are none.
pub(crate) fn average_and_maximum(changes: &[f64]) -> Option<(f64, f64)> {
    let sizes = || changes.iter().map(|change| change.abs());
    sizes().reduce(f64::max).map(|maximum| (sizes().sum::<f64>() / changes.len() as f64, maximum))
}
