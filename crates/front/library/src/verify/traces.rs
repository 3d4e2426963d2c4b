//! Asking the model again about a run: is each step as recorded, and is each minimal program 1-minimal?
//!
//! Programs are rebuilt from the tables alone, with no reducer, so the check holds for any program that wrote them.
//! The cost is one model call for each step, and up to one for each unit of a minimal program.

use anyhow::{Context, Result};
use distract_core::{Answer, Gate, Model, UnitIndex, ask, excerpt};
use distract_stage::{Reduced, without};
use distract_store::{Progress, Run, Status};
use rayon::prelude::*;

pub(super) const BATCH: usize = 128;

#[derive(Debug, Default)]
pub struct TraceVerification {
    pub samples: u64,
    pub steps: u64,
    pub minimal_programs: u64,
    pub model_calls: u64,
    pub largest_difference: f64,
    /// A line for each claim of the tables that does not hold.
    pub faults: Vec<String>,
}

#[derive(Clone, Copy)]
enum Claim {
    Step(usize),
    /// The minimal program cannot do without this unit.
    Needed(UnitIndex),
}

struct Check<'a> {
    sample: &'a Reduced,
    claim: Claim,
    kept: Vec<UnitIndex>,
    /// `None` if the program lacks a pinned unit or fails the gate.
    code: Option<String>,
}

/// `gate` is the manifest's, and `tolerance` the largest difference between two scores that is no fault.
///
/// It checks the shards that it finds. [`Run::check_whole`] tells whether those are all.
pub(super) fn verify_traces(
    run: &Run,
    gate: Option<Gate>,
    tolerance: f64,
    model: &mut dyn Model,
    progress: &dyn Progress,
) -> Result<TraceVerification> {
    let mut found = TraceVerification::default();
    let shards = run.shards();
    progress.start(0, Some(run.count_samples(&shards)));
    for shard in shards {
        let samples = Reduced::load(run, shard, gate)?;
        samples.iter().for_each(|sample| found.add(sample));
        let checks: Vec<Check<'_>> = samples.par_iter().flat_map_iter(checks_of).collect();
        for batch in checks.chunks(BATCH) {
            let queries = batch.iter().filter_map(|Check { sample, claim, kept, code }| {
                let target = (!matches!(claim, Claim::Step(0))).then_some(sample.label.as_str());
                Some(sample.case.query(kept, code.as_ref()?, target))
            });
            let answers = ask(model, &queries.collect::<Vec<_>>()).context("the model failed")?;
            found.model_calls += answers.len() as u64;
            let mut answers = answers.into_iter();
            for check in batch {
                let answer = if check.code.is_some() { answers.next() } else { None };
                found.judge(check, answer, tolerance);
            }
        }
        progress.advance(run.count_samples(&[shard]));
    }
    Ok(found)
}

fn checks_of(sample: &Reduced) -> Vec<Check<'_>> {
    let check = |claim, kept: Vec<UnitIndex>| {
        let code = sample.case.admit(sample.gatekeeper.as_ref(), &kept).map(|input| input.code);
        Check { sample, claim, kept, code }
    };
    let steps = sample.kept.iter().enumerate();
    let mut checks: Vec<Check<'_>> = steps.map(|(number, kept)| check(Claim::Step(number), kept.clone())).collect();
    if let Some(minimal) = sample.kept.last().filter(|kept| sample.outcome.status == Status::Minimal && kept.len() > 1)
    {
        checks.extend(minimal.iter().map(|&unit| check(Claim::Needed(unit), without(minimal, &[unit]))));
    }
    checks
}

impl TraceVerification {
    fn add(&mut self, sample: &Reduced) {
        self.samples += 1;
        self.steps += sample.steps.len() as u64 - 1;
        self.minimal_programs += u64::from(sample.outcome.status == Status::Minimal);
        let last = sample.kept.last().map(|kept| sample.case.render(kept));
        if sample.outcome.minimal.is_some() && sample.outcome.minimal != last {
            self.fault(sample, "its minimal program is not what its steps leave".into());
        }
    }

    fn judge(&mut self, &Check { sample, claim, .. }: &Check<'_>, answer: Option<Answer>, tolerance: f64) {
        let fault = match (claim, answer) {
            (Claim::Needed(unit), Some(Answer::Prediction(now))) if now.label == sample.label => {
                let text = excerpt(&sample.case.program.units()[unit as usize].text, 40);
                format!("it is not 1-minimal: the label stays without unit {unit} ({text})")
            }
            (Claim::Needed(_), _) => return,
            (Claim::Step(step), None) => format!("step {step} fails the gate, or lacks a pinned unit"),
            (Claim::Step(step), Some(Answer::Invalid { reason, .. })) => {
                format!("the model cannot read step {step}: {}", excerpt(&reason, 100))
            }
            (Claim::Step(step), Some(Answer::Prediction(now))) if now.label != sample.label => {
                format!(
                    "step {step} has the label \"{}\", not \"{}\"",
                    excerpt(&now.label, 60),
                    excerpt(&sample.label, 60)
                )
            }
            (Claim::Step(step), Some(Answer::Prediction(now))) => {
                let recorded = sample.steps[step].score;
                self.largest_difference = self.largest_difference.max((now.score - recorded).abs());
                if (now.score - recorded).abs() <= tolerance {
                    return;
                }
                format!("step {step} has the score {:.6}, not {recorded:.6}", now.score)
            }
        };
        self.fault(sample, fault);
    }

    fn fault(&mut self, sample: &Reduced, what: String) {
        self.faults.push(format!("sample {}: {what}", excerpt(&sample.case.id, 200)));
    }
}
