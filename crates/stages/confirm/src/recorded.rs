//! What the examinations of one sample share.

use distract_stage::{Passed, Reduced};
use distract_store::Effect;
use rustc_hash::FxHashMap;

pub(crate) struct Recorded {
    /// Those that the trace already holds, by input.
    scores: FxHashMap<u128, f64>,
    /// By step, for the programs from which units will be removed.
    passed: Vec<Passed>,
}

impl Recorded {
    /// `effects` are the steps that will be examined, in order.
    pub(crate) fn of(sample: &Reduced, effects: &[Effect]) -> Self {
        let Reduced { case, kept, steps, outcome, gatekeeper, .. } = sample;
        let mut scores = FxHashMap::default();
        for (kept, step) in kept.iter().zip(steps) {
            if let Some(input) = case.input(kept) {
                scores.insert(input.key, step.score);
            }
        }
        let mut passed = vec![Passed::default(); steps.len()];
        if let Some(gatekeeper) = gatekeeper {
            passed[0] = gatekeeper.last_passed();
            // Each program is checked against the one before, which is nearly the same.
            let mut previous = 0;
            for base in effects.iter().map(|effect| outcome.step_before(effect.step as usize)) {
                if base != previous && passed[previous].saves_time() {
                    let checked = gatekeeper.check(&case.gate_text(&kept[base]), &passed[previous]);
                    passed[base] = checked.unwrap_or_default();
                    previous = base;
                }
            }
        }
        Self { scores, passed }
    }

    pub(crate) fn score(&self, input: u128) -> Option<f64> {
        self.scores.get(&input).copied()
    }

    pub(crate) fn passed(&self, step: usize) -> &Passed {
        &self.passed[step]
    }
}
