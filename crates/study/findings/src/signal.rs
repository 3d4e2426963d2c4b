//! P2IM's signal-aware recall (arXiv 2011.14934): does a detector's minimal program still hold the fault?

use std::collections::HashSet;

use distract_core::{Span, Unit};
use distract_store::Status;
use serde::{Deserialize, Serialize};

use crate::trace::Trace;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// Samples labelled 1, or with another label than 0 and a faulty line, that have a prediction.
    pub positives: u64,
    pub true_positives: u64,
    /// True positives that were reduced to a minimal program.
    pub examined: u64,
    /// Those whose minimal program holds a whole faulty line.
    pub holding: u64,
    pub recall: Option<f64>,
    /// `holding / positives`, with the examined true positives standing for all of them.
    pub signal_aware_recall: Option<f64>,
}

impl Signal {
    /// Takes every sample, skipped ones too: a missed fault counts against the model whether or not it was reduced.
    pub fn add(&mut self, trace: &Trace) {
        let label = trace.sample.label.as_deref().map(distract_core::canonical_label);
        let label = label.as_deref();
        let is_marked = !trace.sample.faults.is_empty();
        let is_positive = label == Some("1") || (is_marked && label != Some("0"));
        let Some(correct) = trace.prediction.correct.filter(|_| is_positive) else { return };
        self.positives += 1;
        self.true_positives += u64::from(correct);
        // The spans count bytes of the code, which `given` units do not.
        let spans_apply = trace.units.iter().all(|unit| trace.sample.code.get(unit.range()) == Some(&unit.text));
        if correct && is_marked && spans_apply && trace.outcome.status == Status::Minimal {
            self.examined += 1;
            self.holding += u64::from(holds_a_fault(trace));
        }
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        self.recall = ratio(self.true_positives, self.positives);
        self.signal_aware_recall = match self.true_positives {
            0 => self.recall,
            _ => self.recall.zip(ratio(self.holding, self.examined)).map(|(recall, share)| recall * share),
        };
    }
}

fn holds_a_fault(trace: &Trace) -> bool {
    let removed: HashSet<usize> =
        trace.steps.iter().flat_map(|step| &step.removed).map(|&index| index as usize).collect();
    let visible = trace.sizes().0;
    trace.sample.faults.iter().any(|&Span { start, end }| {
        let is_on_line = |(_, unit): &(usize, &Unit)| unit.start < end && unit.end > start && !unit.is_blank();
        let mut units = trace.units.iter().enumerate().filter(is_on_line).peekable();
        units.peek().is_some() && units.all(|(index, _)| index < visible && !removed.contains(&index))
    })
}
