//! The `confirm` stage: which units of a drastic step caused its move, and whether they move the original too.
//!
//! Every step of a shard is examined at once, each until it needs the model, and their questions make one batch.
//! The stage has its own floor and not the study's threshold, so a new threshold repeats no model call. The cost is
//! that a threshold below the floor has drastic steps that were not examined.

mod examination;
mod search;

use anyhow::{Context, Result, ensure};
use distract_cases::Reduced;
use distract_core::{Gate, Model, ask, reaches};
use distract_store::{Cause, Effect, Job, Probe};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::examination::{Examination, Known};

/// As many questions as `reduce` puts in one batch.
const BATCH: usize = 128;

/// The manifest's `[confirm]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub floor: f64,
    /// Model calls for each step.
    pub budget: u64,
    pub command: Option<Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { floor: 0.1, budget: 12, command: None }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<()> {
        ensure!(self.floor > 0.0 && self.floor <= 1.0, "confirm.floor must be above 0 and at most 1");
        Ok(())
    }
}

/// Without a model, the steps are listed as unconfirmed. `gate` is the manifest's.
pub fn run(job: Job<'_>, settings: &Settings, gate: Option<Gate>, mut model: Option<&mut dyn Model>) -> Result<()> {
    let is_done = |shard| job.out.count::<Effect>(shard).is_some() && job.out.count::<Probe>(shard).is_some();
    for shard in job.pending(is_done) {
        let samples = Reduced::load(job.run, shard, gate)?;
        let (effects, probes) = match model.as_deref_mut() {
            Some(model) => examine(&samples, settings, model)?,
            None => (samples.iter().flat_map(|sample| unconfirmed(sample, settings.floor)).collect(), Vec::new()),
        };
        job.out.write(shard, &probes)?;
        job.out.write(shard, &effects)?;
        job.progress.advance(job.run.count_samples(&[shard]));
    }
    Ok(())
}

/// The steps that reach the floor, with nothing yet known about them.
fn unconfirmed(sample: &Reduced, floor: f64) -> impl Iterator<Item = Effect> {
    sample.steps.iter().enumerate().skip(1).filter_map(move |(number, step)| {
        let change = step.score - sample.steps[sample.outcome.step_before(number)].score;
        reaches(change, floor).then(|| Effect {
            sample_id: step.sample_id.clone(),
            step: step.step,
            change,
            cause: Cause::Unconfirmed,
            causes: step.removed.clone(),
            cause_change: None,
            cause_flips: false,
            on_original: None,
            original_change: None,
            out_of_budget: false,
            model_calls: 0,
        })
    })
}

fn examine(samples: &[Reduced], settings: &Settings, model: &mut dyn Model) -> Result<(Vec<Effect>, Vec<Probe>)> {
    let known: Vec<Known> = samples.par_iter().map(Known::of).collect();
    let mut examinations: Vec<Examination<'_>> = Vec::new();
    for (sample, known) in samples.iter().zip(&known) {
        let effects = unconfirmed(sample, settings.floor);
        examinations.extend(effects.map(|effect| Examination::new(sample, known, effect, settings)));
    }
    loop {
        examinations.par_iter_mut().for_each(Examination::advance);
        let mut asking: Vec<_> = examinations.iter_mut().filter(|step| step.is_asking()).collect();
        if asking.is_empty() {
            break;
        }
        for batch in asking.chunks_mut(BATCH) {
            let queries: Vec<_> = batch.iter().filter_map(|step| step.question()).collect();
            let answers = ask(model, &queries).context("the model failed")?;
            batch.iter_mut().zip(answers).for_each(|(step, answer)| step.answer(answer));
        }
    }
    let (effects, probes): (Vec<_>, Vec<_>) = examinations.into_iter().map(Examination::finish).unzip();
    Ok((effects, probes.concat()))
}
