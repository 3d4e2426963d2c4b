//! The `infer` stage: the model's label and score for each original, and how far they can be trusted.
//!
//! A prediction is asked for once and becomes step 0 of its trace, so `reduce` never pays for the longest input of
//! all again. That is sound only for a model that repeats itself, which the noise floor measures.
//!
//! ```
//! use distract_core::Labels;
//! use distract_infer::{Metrics, Noise, Report};
//!
//! // Asked again about eight inputs, this model moved a score by 0.03.
//! let noise = Noise { inputs: 8, floor: 0.03, label_changes: 0 };
//! let report = Report { metrics: Metrics::default(), noise, labels: Labels::Open };
//! assert!(report.warnings(0.1)[0].contains("the model is noisy"));
//! assert!(report.warnings(0.5).is_empty());
//! ```

mod metrics;
mod noise;
mod reference;
mod stage;
mod warnings;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use distract_core::{Answer, Labels, Model, Overlong, Query, UnitIndex};
use distract_stage::{Answers, Case};
use distract_store::{Folder, Job, Part, Predicted, Run, Shard, Skip, SkipKind, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::metrics::{Confusion, Metrics};
pub use crate::noise::Noise;
pub use crate::reference::check_reference;
pub use crate::stage::Infer;

/// The manifest's `[infer]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "infer")]
pub struct Settings {
    /// Hides from the model what follows the last unit that is one of these.
    pub cut_after: Vec<String>,
    /// Inputs that are asked about again, for the noise floor.
    pub recheck: Option<usize>,
    /// A file of predictions that ours must match.
    #[schemars(extend("x-affects-results" = false))]
    pub reference: Option<PathBuf>,
    /// How far a score may be from the reference.
    #[schemars(extend("x-affects-results" = false))]
    pub tolerance: Option<f64>,
    /// Another program to run in the stage's place.
    pub command: Option<Vec<String>>,
}

impl Settings {
    pub fn rechecked(&self) -> usize {
        self.recheck.unwrap_or(noise::RECHECKED)
    }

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

pub fn is_done(out: &Folder, shard: Shard) -> bool {
    out.count::<Predicted>(shard).is_some()
}

pub fn run(job: Job<'_>, settings: &Settings, overlong: Overlong, answers: &mut Answers<'_>) -> Result<()> {
    for shard in job.pending(|shard| is_done(job.out, shard)) {
        let mut cases = Case::load(job.run, shard)?;
        let count = cases.len() as u64;
        cases.iter_mut().for_each(|case| cut(case, &settings.cut_after));
        answers.open(shard, cases.iter().map(|case| case.id.as_str()))?;
        job.out.write(shard, &predict(cases, overlong, answers)?)?;
        answers.close(shard);
        job.progress.advance(count);
    }
    if job.part != Part::WHOLE {
        return Ok(());
    }
    let model = answers.model();
    let metrics = Metrics::measure(job, &model.labels())?;
    let noise = Noise::measure(job.run, job.out, settings.rechecked(), model)?;
    job.out.write_json(Report::FILE, &Report { metrics, noise, labels: model.labels() })
}

/// Fails unless predictions that another program made are this model's. A reduction would otherwise look for a label
/// that the model never gives, or take the difference between two scorers for a first step's change.
pub fn check_predictions(job: Job<'_>, settings: &Settings, model: &mut dyn Model) -> Result<()> {
    let Noise { inputs, floor, label_changes } =
        Noise::measure(job.run, &job.run.folder(Stage::INFER), settings.rechecked(), model)?;
    ensure!(
        label_changes == 0 && floor <= settings.tolerance(),
        "infer.command and the model disagree: of {inputs} samples, {label_changes} get another label, and a score \
         differs by {floor:.4}; they must spell labels alike, and agree within infer.tolerance"
    );
    Ok(())
}

/// Whether a run's finished predictions are still this model's, within `tolerance` and the noise that it had then.
pub fn repeats_predictions(run: &Run, tolerance: f64, model: &mut dyn Model) -> Result<bool> {
    const ASKED: usize = 128;
    /// The largest of a few differences understates the largest of many.
    const NOISE_FLOORS: f64 = 3.0;
    let folder = run.folder(Stage::INFER);
    let Some(Report { noise: then, .. }) = Report::of(&folder)? else { return Ok(false) };
    if !run.shards().into_iter().all(|shard| is_done(&folder, shard)) {
        return Ok(false);
    }
    let now = Noise::measure(run, &folder, ASKED, model)?;
    let keeps_labels = now.label_changes == 0 || (then.label_changes > 0 && now.label_changes < now.inputs);
    Ok(keeps_labels && now.floor <= tolerance + NOISE_FLOORS * then.floor)
}

/// Hides from the model what follows the last unit that is one of `marks`, which is then its to complete.
fn cut(case: &mut Case, marks: &[String]) {
    if marks.is_empty() || case.unusable.is_some() {
        return;
    }
    let last = case.program.units().iter().rposition(|unit| marks.contains(&unit.text));
    match last.map(|last| last as UnitIndex + 1) {
        Some(visible) if keeps_pins(case, visible) => case.clip(visible),
        Some(_) => case.unusable = Some(SkipKind::NotCut.because("infer.cut_after would hide a pinned unit")),
        None => case.unusable = Some(SkipKind::NotCut.because("it has none of infer.cut_after")),
    }
}

/// Whether every pinned unit is among the first `visible`.
fn keeps_pins(case: &Case, visible: UnitIndex) -> bool {
    case.pinned_positions(&case.original()[..visible as usize]).is_some()
}

/// Has `ask` answer about originals, in one batch.
fn ask_originals(cases: &[&Case], ask: impl FnOnce(&[Query<'_>]) -> Result<Vec<Answer>>) -> Result<Vec<Answer>> {
    let units: Vec<Vec<UnitIndex>> = cases.iter().map(|case| case.original()).collect();
    let codes: Vec<String> = cases.iter().zip(&units).map(|(case, kept)| case.render(kept)).collect();
    let query = |index: usize| cases[index].query(&units[index], &codes[index], None);
    ask(&(0..cases.len()).map(query).collect::<Vec<_>>())
}

fn predict(mut cases: Vec<Case>, overlong: Overlong, answers: &mut Answers<'_>) -> Result<Vec<Predicted>> {
    let labels = answers.model().labels();
    let blank =
        |case: &Case| Predicted { sample_id: case.id.clone(), reason: case.unusable.clone(), ..Predicted::default() };
    let mut rows: Vec<Predicted> = cases.iter().map(blank).collect();
    let mut pending: Vec<usize> = (0..cases.len()).filter(|&index| cases[index].unusable.is_none()).collect();
    // A clipped sample is asked about again. Each round makes it shorter, so the rounds end.
    while !pending.is_empty() {
        let asked: Vec<&Case> = pending.iter().map(|&index| &cases[index]).collect();
        let given = ask_originals(&asked, |queries| answers.ask(queries))?;
        for (index, answer) in std::mem::take(&mut pending).into_iter().zip(given) {
            let case = &mut cases[index];
            let row = &mut rows[index];
            match answer {
                Answer::Prediction(prediction) => {
                    if let Some(label) = &case.label {
                        row.expected = labels.expected(label, case.query.as_deref());
                        row.correct = labels.judge(&prediction.label, label, case.query.as_deref());
                    }
                    row.visible = case.is_clipped().then(|| case.original().len() as u32);
                    row.label = Some(prediction.label);
                    row.score = Some(prediction.score);
                }
                Answer::Invalid { fits: Some(fits), .. } if overlong == Overlong::Clip && can_clip(case, fits) => {
                    case.clip(fits);
                    pending.push(index);
                }
                Answer::Invalid { reason, fits } => row.reason = Some(skip_reason(reason, fits)),
            }
        }
    }
    Ok(rows)
}

fn can_clip(case: &Case, fits: UnitIndex) -> bool {
    fits > 0 && (fits as usize) < case.original().len() && keeps_pins(case, fits)
}

/// A model's own words for a refusal, under one of our kinds.
fn skip_reason(reason: String, fits: Option<UnitIndex>) -> String {
    match (Skip::of(Some(&reason)).kind, fits) {
        (Some(SkipKind::TooLong), _) => reason,
        (_, Some(_)) => SkipKind::TooLong.because(reason),
        (_, None) => SkipKind::Unreadable.because(reason),
    }
}
