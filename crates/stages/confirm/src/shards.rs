//! The drastic steps of one shard at a time, which are examined together.

use anyhow::Result;
use distract_core::{Gate, reaches};
use distract_stage::{Answers, Reduced};
use distract_store::{Cause, Effect, Folder, Job, Outcome, Probe, Shard, Step};
use rayon::prelude::*;

use crate::Settings;
use crate::examination::{Examination, ShardRows};
use crate::recorded::Recorded;

pub(crate) fn is_done(out: &Folder, shard: Shard) -> bool {
    out.count::<Effect>(shard).is_some() && out.count::<Probe>(shard).is_some()
}

/// Without a model, the steps are listed as unconfirmed. `gate` is the manifest's.
pub(crate) fn run(
    job: Job<'_>,
    settings: &Settings,
    gate: Option<Gate>,
    mut answers: Option<Answers<'_>>,
) -> Result<()> {
    for shard in job.pending(|shard| is_done(job.out, shard)) {
        let ShardRows { effects, probes } = match &mut answers {
            Some(answers) => confirm_shard(job, shard, settings, gate, answers)?,
            None => list_shard(job, shard, settings.floor)?,
        };
        job.out.write(shard, &probes)?;
        job.out.write(shard, &effects)?;
        job.progress.advance(job.run.count_samples(&[shard]));
    }
    Ok(())
}

/// It needs the steps alone, and not the programs.
fn list_shard(job: Job<'_>, shard: Shard, floor: f64) -> Result<ShardRows> {
    let (_, joined) = job.run.heads(shard)?;
    let mut rows = ShardRows::default();
    for (outcome, steps) in joined.one_each::<Outcome>()?.iter().zip(joined.many_each::<Step>()?) {
        rows.effects.extend(unconfirmed(outcome, &steps, floor));
    }
    Ok(rows)
}

fn confirm_shard(
    job: Job<'_>,
    shard: Shard,
    settings: &Settings,
    gate: Option<Gate>,
    answers: &mut Answers<'_>,
) -> Result<ShardRows> {
    let has_drastic_step =
        |outcome: &Outcome, steps: &[Step]| unconfirmed(outcome, steps, settings.floor).next().is_some();
    let samples = Reduced::load_chosen(job.run, shard, gate, has_drastic_step)?;
    if samples.is_empty() {
        return Ok(ShardRows::default());
    }
    let (_, joined) = job.run.heads(shard)?;
    answers.open(shard, joined.ids())?;
    let rows = examine(&samples, settings, answers)?;
    answers.close(shard);
    Ok(rows)
}

/// The steps that reach the floor, with nothing yet known about them.
fn unconfirmed(outcome: &Outcome, steps: &[Step], floor: f64) -> impl Iterator<Item = Effect> {
    steps.iter().enumerate().skip(1).filter_map(move |(number, step)| {
        let change = step.score - steps[outcome.step_before(number)].score;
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

fn examine(samples: &[Reduced], settings: &Settings, answers: &mut Answers<'_>) -> Result<ShardRows> {
    let prepare = |sample: &Reduced| {
        let effects: Vec<Effect> = unconfirmed(&sample.outcome, &sample.steps, settings.floor).collect();
        (Recorded::of(sample, &effects), effects)
    };
    let (recorded, effects): (Vec<_>, Vec<_>) = samples.par_iter().with_max_len(1).map(prepare).unzip();
    let mut examinations: Vec<Examination<'_>> = Vec::new();
    for ((sample, recorded), effects) in samples.iter().zip(&recorded).zip(effects) {
        examinations.extend(effects.into_iter().map(|effect| Examination::new(sample, recorded, effect, settings)));
    }
    let at_once = answers.model().samples_at_once();
    let mut waiting = examinations.iter_mut();
    let mut live = Vec::new();
    loop {
        live.extend(waiting.by_ref().take(at_once - live.len()));
        if live.is_empty() {
            break;
        }
        live.par_iter_mut().for_each(|step| step.advance());
        live.retain(|step| step.is_asking());
        let given = answers.ask(&live.iter().filter_map(|step| step.question()).collect::<Vec<_>>())?;
        live.iter_mut().zip(given).for_each(|(step, answer)| step.answer(answer));
    }
    let mut rows = ShardRows::default();
    for examination in examinations {
        examination.finish(&mut rows);
    }
    Ok(rows)
}
