//! The `infer` stage: the model's label and score for each original, and how far they can be trusted.
//!
//! A prediction is asked for once and becomes step 0 of its trace, so `reduce` never pays for the longest input of
//! all again. That is sound only for a model that repeats itself, which the noise floor measures.

mod metrics;
mod noise;
mod reference;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use distract_cases::Case;
use distract_core::{Answer, Labels, Model, Overlong, ask};
use distract_store::{Folder, Job, Predicted, Stage};
use serde::{Deserialize, Serialize};

pub use crate::metrics::{Confusion, Metrics};
pub use crate::noise::Noise;
pub use crate::reference::check_reference;

/// The manifest's `[infer]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub recheck: Option<usize>,
    pub reference: Option<PathBuf>,
    pub tolerance: Option<f64>,
    pub command: Option<Vec<String>>,
}

impl Settings {
    /// The default allows for scores that were rounded to four places, or computed on a GPU.
    fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(1e-3)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub metrics: Metrics,
    pub noise: Noise,
    /// What the model says its labels are.
    pub labels: Labels,
}

impl Report {
    const FILE: &str = "metrics.json";

    pub fn of(folder: &Folder) -> Result<Option<Self>> {
        folder.read_json(Self::FILE)
    }
}

pub fn run(job: Job<'_>, settings: &Settings, overlong: Overlong, model: &mut dyn Model) -> Result<()> {
    for shard in job.pending(|shard| job.out.count::<Predicted>(shard).is_some()) {
        let cases = Case::load(job.run, shard)?;
        let count = cases.len() as u64;
        job.out.write(shard, &predict(cases, overlong, model)?)?;
        job.progress.advance(count);
    }
    let metrics = Metrics::measure(job, &model.labels())?;
    let noise = Noise::measure(job, settings.recheck.unwrap_or(noise::RECHECKED), model)?;
    job.out.write_json(Report::FILE, &Report { metrics, noise, labels: model.labels() })
}

/// Fails unless predictions that another program made are this model's. A reduction would otherwise look for a label
/// that the model never gives, or take the difference between two scorers for a first step's change.
pub fn check_predictions(job: Job<'_>, settings: &Settings, model: &mut dyn Model) -> Result<()> {
    let job = Job { out: &job.run.folder(Stage::Infer), ..job };
    let Noise { inputs, floor, label_changes } =
        Noise::measure(job, settings.recheck.unwrap_or(noise::RECHECKED), model)?;
    ensure!(
        label_changes == 0 && floor <= settings.tolerance(),
        "infer.command and the model disagree: of {inputs} samples, {label_changes} get another label, and a score \
         differs by {floor:.4}; they must spell labels alike, and agree within infer.tolerance"
    );
    Ok(())
}

/// The model's answers about originals, in one batch.
fn ask_originals(cases: &[&Case], model: &mut dyn Model) -> Result<Vec<Answer>> {
    let inputs: Vec<_> = cases.iter().map(|case| (case.original(), case.program.render(&case.original()))).collect();
    ask(model, &cases.iter().zip(&inputs).map(|(case, (kept, code))| case.query(kept, code, None)).collect::<Vec<_>>())
}

fn predict(mut cases: Vec<Case>, overlong: Overlong, model: &mut dyn Model) -> Result<Vec<Predicted>> {
    let labels = model.labels();
    let blank =
        |case: &Case| Predicted { sample_id: case.id.clone(), reason: case.unusable.clone(), ..Predicted::default() };
    let mut rows: Vec<Predicted> = cases.iter().map(blank).collect();
    let mut pending: Vec<usize> = (0..cases.len()).filter(|&index| cases[index].unusable.is_none()).collect();
    // A clipped sample is asked about again. Each round makes it shorter, so the rounds end.
    while !pending.is_empty() {
        let answers = ask_originals(&pending.iter().map(|&index| &cases[index]).collect::<Vec<_>>(), model);
        for (index, answer) in std::mem::take(&mut pending).into_iter().zip(answers.context("the model failed")?) {
            let (case, row) = (&mut cases[index], &mut rows[index]);
            match answer {
                Answer::Prediction(prediction) => {
                    let (label, query) = (case.label.as_deref(), case.query.as_deref());
                    row.expected = label.and_then(|label| labels.expected(label, query));
                    row.correct = label.and_then(|label| labels.judge(&prediction.label, label, query));
                    row.visible = case.is_clipped().then(|| case.original().len() as u32);
                    (row.label, row.score) = (Some(prediction.label), Some(prediction.score));
                }
                Answer::Invalid { fits: Some(fits @ 1..), .. }
                    if overlong == Overlong::Clip
                        && (fits as usize) < case.original().len()
                        && case.pinned_positions(&case.original()[..fits as usize]).is_some() =>
                {
                    case.clip(fits);
                    pending.push(index);
                }
                Answer::Invalid { reason, fits } => {
                    let kind = if fits.is_some() { "too long" } else { "unreadable" };
                    row.reason =
                        Some(if reason.starts_with("too long") { reason } else { format!("{kind}: {reason}") });
                }
            }
        }
    }
    Ok(rows)
}
