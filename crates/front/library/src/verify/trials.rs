//! Asking the model again about edited programs.

use std::collections::HashMap;

use anyhow::{Context, Result};
use distract_core::{Answer, Digest, Model, Query, UnitIndex, ask, excerpt};
use distract_stage::Case;
use distract_store::{Progress, Run};
use rayon::prelude::*;

use super::claims::Claim;
use super::traces::BATCH;

#[derive(Debug, Default)]
pub struct TrialVerification {
    pub trials: u64,
    pub model_calls: u64,
    pub largest_difference: f64,
    /// A line for each trial whose label or score does not hold.
    pub faults: Vec<String>,
}

/// A trial's program, as the model is to get it.
struct Rebuilt {
    case: Case,
    kept: Vec<UnitIndex>,
}

/// `tolerance` is the largest difference between two scores that is no fault.
pub(super) fn verify_claims(
    run: &Run,
    trials: Vec<Claim>,
    tolerance: f64,
    model: &mut dyn Model,
    progress: &dyn Progress,
) -> Result<TrialVerification> {
    let mut by_sample: HashMap<&str, Vec<&Claim>> = HashMap::new();
    trials.iter().for_each(|trial| by_sample.entry(&trial.sample_id).or_default().push(trial));

    let mut found = TrialVerification { trials: trials.len() as u64, ..TrialVerification::default() };
    let shards = run.shards();
    progress.start(0, Some(run.count_samples(&shards)));
    for shard in shards {
        for original in Case::load(run, shard)? {
            let own = by_sample.remove(original.id.as_str()).unwrap_or_default();
            found.check(&original, &own, tolerance, model)?;
            progress.advance(1);
        }
    }
    let mut strangers: Vec<&str> = by_sample.into_keys().collect();
    strangers.sort_unstable();
    found.faults.extend(
        strangers.iter().map(|id| format!("sample {}: it has trials, but is not in the run", excerpt(id, 200))),
    );
    Ok(found)
}

impl TrialVerification {
    fn check(&mut self, original: &Case, trials: &[&Claim], tolerance: f64, model: &mut dyn Model) -> Result<()> {
        // Many suspects share one control.
        let question = |trial: &Claim| Digest::of(&(&trial.code, &trial.given, &trial.target));
        let mut places = HashMap::new();
        let mut distinct: Vec<&Claim> = Vec::new();
        for &trial in trials {
            places.entry(question(trial)?).or_insert_with(|| {
                distinct.push(trial);
                distinct.len() - 1
            });
        }
        let mut answers = Vec::new();
        for batch in distinct.chunks(BATCH) {
            let rebuilt: Vec<Rebuilt> =
                batch.par_iter().map(|trial| rebuild(original, trial)).collect::<Result<_>>()?;
            let queries: Vec<Query<'_>> = (rebuilt.iter().zip(batch))
                .map(|(Rebuilt { case, kept }, trial)| case.query(kept, &trial.code, trial.target.as_deref()))
                .collect();
            answers.extend(ask(model, &queries).context("the model failed")?);
        }
        self.model_calls += answers.len() as u64;
        for trial in trials {
            self.judge(trial, &answers[places[&question(trial)?]], tolerance);
        }
        Ok(())
    }

    fn judge(&mut self, trial: &Claim, answer: &Answer, tolerance: f64) {
        let fault = match answer {
            Answer::Invalid { reason, .. } => format!("cannot be read by the model: {}", excerpt(reason, 100)),
            Answer::Prediction(now) if now.label != trial.label => {
                format!("has the label \"{}\", not \"{}\"", excerpt(&now.label, 60), excerpt(&trial.label, 60))
            }
            Answer::Prediction(now) => {
                let in_target = now.target_score.zip(trial.target_score).map_or(0.0, |(now, then)| (now - then).abs());
                let difference = (now.score - trial.score).abs().max(in_target);
                self.largest_difference = self.largest_difference.max(difference);
                if difference <= tolerance {
                    return;
                }
                format!("has a score that is {difference:.6} from the one on record")
            }
        };
        self.faults.push(format!("sample {}: {} {fault}", excerpt(&trial.sample_id, 200), trial.what));
    }
}

fn rebuild(original: &Case, trial: &Claim) -> Result<Rebuilt> {
    let case = original.with_code(&trial.code, trial.given.as_deref());
    let case = case.with_context(|| format!("a trial of sample {}", excerpt(&trial.sample_id, 200)))?;
    Ok(Rebuilt { kept: case.original(), case })
}
