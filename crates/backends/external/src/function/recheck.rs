//! Asking a model again about its witnesses, and telling a change from noise.

use anyhow::Result;
use distract_store::Progress;

use crate::function::window::Observation;
use crate::function::witnesses::{Question, Witness, Witnesses};

/// Witnesses that are asked about at a time, so that a changed model is found out early.
const BATCH: usize = 256;
/// So many of a batch's witnesses, those that differ most, are asked about further times.
const SUSPECTS: usize = 8;
const FURTHER_TIMES: usize = 11;

/// How a model is held to its witnesses.
#[derive(Debug, Clone, Copy)]
pub struct Recheck {
    /// The most witnesses that it is asked about. They are evenly spread.
    pub most: usize,
    /// How far rounding may move a probability.
    pub tolerance: f64,
}

impl Recheck {
    /// Enough where something else vouches for the model too.
    pub const BRIEF: usize = 256;

    /// Whether the model, which `observe` asks, says what it said.
    pub(crate) fn passes<Q: Question>(
        self,
        known: &Witnesses<Q>,
        mut observe: impl FnMut(&[Q]) -> Result<Vec<Observation>>,
        progress: &dyn Progress,
    ) -> Result<bool> {
        if known.count() == 0 {
            return Ok(true);
        }
        let step = known.count().div_ceil(self.most);
        progress.start(0, Some(known.count().div_ceil(step) as u64));
        let mut chosen = known.read()?.step_by(step).peekable();
        while chosen.peek().is_some() {
            let batch: Vec<Witness<Q>> = chosen.by_ref().take(BATCH).collect::<Result<_>>()?;
            if !self.repeats(&batch, &mut observe)? {
                return Ok(false);
            }
            progress.advance(batch.len() as u64);
        }
        Ok(true)
    }

    /// A model has changed if an old reply is further from all its new ones than those are from each other. So a
    /// model that repeats itself is held to the tolerance, and a noisy one to its noise.
    fn repeats<Q: Question>(
        self,
        batch: &[Witness<Q>],
        observe: &mut impl FnMut(&[Q]) -> Result<Vec<Observation>>,
    ) -> Result<bool> {
        let excess = |one: &Observation, other: &Observation| match one.subwords == other.subwords {
            true => one.reply.excess_over(&other.reply, self.tolerance),
            false => 1.0,
        };
        let programs: Vec<Q> = batch.iter().map(|witness| witness.program.clone()).collect();
        let gap = |(witness, replies): &(&Witness<Q>, Vec<Observation>)| {
            replies.iter().map(|now| excess(&witness.observation, now)).fold(f64::INFINITY, f64::min)
        };
        let mut suspects: Vec<_> = batch.iter().zip(observe(&programs)?.into_iter().map(|now| vec![now])).collect();
        suspects.retain(|suspect| gap(suspect) > 0.0);
        suspects.sort_by(|left, right| gap(right).total_cmp(&gap(left)));
        suspects.truncate(SUSPECTS);
        // In batches of every size, since that is what moves a score in half precision.
        for size in 1..=FURTHER_TIMES {
            for together in suspects.chunks_mut(size) {
                let mut asked: Vec<Q> = together.iter().map(|(witness, _)| witness.program.clone()).collect();
                asked.extend(programs.iter().cycle().skip(size * size).take(size - together.len()).cloned());
                together.iter_mut().zip(observe(&asked)?).for_each(|((_, replies), now)| replies.push(now));
            }
        }
        let mut noise = 0.0;
        for (_, replies) in &suspects {
            let differences = replies.iter().flat_map(|one| replies.iter().map(move |other| excess(one, other)));
            noise = differences.fold(noise, f64::max);
        }
        Ok(suspects.iter().all(|suspect| gap(suspect) <= noise))
    }

    /// What a user is told when a model has not passed.
    pub fn failure(self) -> String {
        format!(
            "the model no longer gives the answers that this run has stored, within {}, so none of them is used; if \
             only its rounding differs, raise infer.tolerance",
            self.tolerance
        )
    }
}
