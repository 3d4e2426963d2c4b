//! The `reduce` stage: each selected sample is shrunk while the model keeps its label.
//!
//! Many reductions advance together, each until it needs the model, and their questions make one batch. No sample
//! ever has two questions in flight, so a trace equals the sequential one and no call is wasted. The cost is that
//! the last few samples of a run fill only small batches.

mod orders;
mod reduction;
mod selection;
mod settings;

use std::collections::VecDeque;

use anyhow::{Context, Result};
use distract_cases::Case;
use distract_core::{Model, ask};
use distract_store::{Job, OtherOrder, Outcome, Predicted, Shard, Step};
use rayon::prelude::*;

use crate::orders::{Finished, Orders};
use crate::reduction::Reduction;
use crate::selection::Selection;
pub use crate::settings::{Algorithm, Select, Settings};

/// Reductions in flight. More would fill batches no better, and lose more work to an interruption.
const IN_FLIGHT: usize = 128;

/// A shard whose samples are not all finished.
struct OpenShard {
    shard: Shard,
    /// In the samples' order.
    finished: Vec<Option<Finished>>,
}

struct InFlight {
    shard: Shard,
    position: usize,
    orders: Orders,
}

pub fn run(job: Job<'_>, settings: &Settings, model: &mut dyn Model) -> Result<()> {
    let selection = Selection::new(job, settings, &model.labels())?;
    let is_done = |shard| {
        job.out.count::<Step>(shard).is_some()
            && job.out.count::<Outcome>(shard).is_some()
            && (settings.orders() == 1 || job.out.count::<OtherOrder>(shard).is_some())
    };
    let mut shards = job.run.shards().into_iter().filter(|&shard| !is_done(shard)).collect::<VecDeque<_>>();
    let total = selection.count(&job.run.shards());
    job.progress.start(total - selection.count(shards.make_contiguous()), Some(total));

    let (mut open, mut waiting, mut live) = (Vec::<OpenShard>::new(), VecDeque::new(), Vec::<InFlight>::new());
    loop {
        while live.len() + waiting.len() < IN_FLIGHT
            && let Some(shard) = shards.pop_front()
        {
            open.push(open_shard(job, settings, &selection, shard, &mut waiting)?);
            commit_finished(job, settings, &mut open)?;
        }
        live.extend(waiting.drain(..waiting.len().min(IN_FLIGHT - live.len())));
        if live.is_empty() {
            return Ok(());
        }
        live.par_iter_mut().with_max_len(1).for_each(|sample| sample.orders.advance(settings, job.seed));
        for InFlight { shard, position, orders } in live.extract_if(.., |sample| sample.orders.current.is_finished()) {
            let owner = open.iter_mut().find(|open| open.shard == shard).context("a sample's shard is not open")?;
            owner.finished[position] = orders.finished;
            job.progress.advance(1);
        }
        commit_finished(job, settings, &mut open)?;
        let queries: Vec<_> = live.iter().filter_map(|sample| sample.orders.current.question()).collect();
        let answers = ask(model, &queries).context("the model failed")?;
        live.iter_mut().zip(answers).for_each(|(sample, answer)| sample.orders.current.answer(answer));
    }
}

fn open_shard(
    job: Job<'_>,
    settings: &Settings,
    selection: &Selection,
    shard: Shard,
    waiting: &mut VecDeque<InFlight>,
) -> Result<OpenShard> {
    let rows = Case::load(job.run, shard)?.into_iter().zip(job.run.read::<Predicted>(shard)?);
    let mut finished = Vec::new();
    for (position, (mut case, row)) in rows.enumerate() {
        let reason = case.unusable.clone().or_else(|| selection.reason_to_skip(&row));
        finished.push(match (reason, row.label.zip(row.score)) {
            (None, Some((label, score))) => {
                case.clip(row.visible.unwrap_or(u32::MAX));
                waiting.push_back(InFlight {
                    shard,
                    position,
                    orders: Orders::new(Reduction::new(case, label, score, settings)),
                });
                None
            }
            (reason, _) => {
                Some(Finished { outcome: Outcome::skipped(case.id, reason), steps: Vec::new(), others: Vec::new() })
            }
        });
    }
    Ok(OpenShard { shard, finished })
}

fn commit_finished(job: Job<'_>, settings: &Settings, open: &mut Vec<OpenShard>) -> Result<()> {
    for OpenShard { shard, finished } in open.extract_if(.., |open| open.finished.iter().all(Option::is_some)) {
        let (outcomes, steps, others): (Vec<_>, Vec<_>, Vec<_>) =
            finished.into_iter().flatten().map(|sample| (sample.outcome, sample.steps, sample.others)).collect();
        if settings.orders() > 1 {
            job.out.write(shard, &others.concat())?;
        }
        job.out.write(shard, &steps.concat())?;
        job.out.write(shard, &outcomes)?;
    }
    Ok(())
}
