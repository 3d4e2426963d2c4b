//! What a study will ask of a server, for `distract run --dry-run`.
//!
//! The real stages are run in a temporary folder, on a share of the samples, with a made-up model. So the estimate
//! follows every setting without knowing any, and the server is sent nothing.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use distract_core::{Model, ModelDescription, ServerModel};
use distract_pipeline::{Backend, Identity, Manifest, Reporter, Stages, State, execute};
use distract_server::{Cost, Rehearsal};
use distract_store::{Outcome, Progress, Run, Stage, Status, Table};
use indicatif::HumanCount;

use crate::backend::Models;
use crate::progress::Terminal;
use crate::summary::table;

/// Enough to fill the held-out part of `intervene`.
const MOST_SAMPLES: NonZeroUsize = NonZeroUsize::new(2_000).unwrap();
const MOST_REDUCED: NonZeroUsize = NonZeroUsize::new(64).unwrap();

const CAVEAT: &str = "This is rough: a made-up model was asked in the server's place, and subwords are guessed from \
                      bytes.\nA stage is counted in full, though some of its answers may be stored.\n";

/// Text to show, which is empty for any other kind of model, and for a run that will ask nothing.
pub(crate) fn of_server(manifest: &Manifest, run: &Run, last: Stage) -> Result<String> {
    let Ok(ModelDescription::Server(model)) = manifest.model.describe() else { return Ok(String::new()) };
    let statuses = distract_pipeline::status(manifest, run, &mut Models::new(manifest, &Terminal::new()))?;
    let is_pending = |stage: Stage| statuses.iter().any(|status| status.stage == stage && !status.up_to_date);
    let asking = manifest.registry.outlines().filter(|outline| outline.uses_model).map(|outline| outline.stage);
    let asking: Vec<Stage> =
        asking.filter(|&stage| manifest.runs(stage) && manifest.registry.reaches(last, stage)).collect();
    let Some(&last_asking) = asking.last().filter(|_| asking.iter().any(|&stage| is_pending(stage))) else {
        return Ok(String::new());
    };
    if statuses[0].state == State::Waiting {
        return Ok("\nFor an estimate of the requests, first get the dataset with `distract fetch`.\n".into());
    }
    let settings = serde_json::to_value(manifest)?;
    let is_swapped =
        |stage: Stage| manifest.registry.reaches(last_asking, stage) && settings[stage.as_str()]["command"].is_array();
    if let Some(swapped) = statuses.iter().find(|status| is_swapped(status.stage)) {
        return Ok(format!(
            "\nThere is no estimate of the requests, since it would have to run {}.command.\n",
            swapped.stage
        ));
    }

    let mut costs = rehearse(manifest, &model, &asking).context("cannot estimate the requests")?;
    costs.retain(|&(stage, _)| is_pending(stage));
    let figures = |cost: &Cost| [cost.requests, cost.subwords_read, cost.subwords_written];
    let row = |name: &str, figures: [u64; 3]| [name.into()].into_iter().chain(figures.map(rounded)).collect();
    let mut rows = vec![["", "requests", "subwords read", "subwords written"].map(String::from).to_vec()];
    rows.extend(costs.iter().map(|(stage, cost)| row(stage.as_str(), figures(cost))));
    rows.push(row("in all", std::array::from_fn(|column| costs.iter().map(|(_, cost)| figures(cost)[column]).sum())));
    Ok(format!("\nWhat the server would be asked\n{}{CAVEAT}", table(rows, 1)))
}

/// The cost of each of the stages, scaled up to the whole study.
fn rehearse(manifest: &Manifest, model: &ServerModel, stages: &[Stage]) -> Result<Vec<(Stage, Cost)>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let run = Run::open(scratch.path().join("run"))?;
    let mut backend = Rehearsing(Rehearsal::new(model));
    let mut run_until = |manifest: &Manifest, stage: Stage| {
        execute(manifest, &run, Stages::Until(stage), &mut backend, &Silent)?;
        anyhow::Ok(backend.0.take_cost())
    };

    let mut smaller = manifest.clone();
    smaller.infer.reference = None;
    // Only the real model's labels could tell which samples these leave out.
    smaller.reduce.select = Default::default();
    smaller.reduce.predicted = None;
    smaller.reduce.not_predicted = None;
    smaller.reduce.limit = Some(manifest.reduce.limit.map_or(MOST_REDUCED, |limit| limit.min(MOST_REDUCED)));
    run_until(&smaller, Stage::INGEST)?;
    let samples = run.count_samples(&run.shards()) as f64;
    let sample_scale = (samples / MOST_SAMPLES.get() as f64).max(1.0);
    if sample_scale > 1.0 {
        smaller.ingest.sample = Some(MOST_SAMPLES);
    }

    let mut costs = Vec::new();
    for &stage in stages {
        let cost = run_until(&smaller, stage)?;
        let scale = match stage {
            Stage::INFER => sample_scale,
            Stage::REDUCE | Stage::CONFIRM => reduction_scale(manifest, &run, sample_scale)?,
            // Its own settings bound its work.
            _ => 1.0,
        };
        costs.push((stage, cost.times(scale)));
    }
    Ok(costs)
}

/// The samples that the study will reduce, for each that the rehearsal did.
fn reduction_scale(manifest: &Manifest, run: &Run, sample_scale: f64) -> Result<f64> {
    let outcomes: Vec<Outcome> = run.folder(Stage::REDUCE).read_table(Outcome::NAME)?;
    let reduced = outcomes.iter().filter(|outcome| outcome.status != Status::Skipped).count();
    let reasons = outcomes.iter().filter_map(|outcome| outcome.reason.as_deref());
    let past_limit = reasons.filter(|reason| reason.ends_with("reduce.limit")).count();
    let eligible = (reduced + past_limit) as f64 * sample_scale;
    let wanted = manifest.reduce.limit.map_or(eligible, |limit| eligible.min(limit.get() as f64));
    Ok(wanted / reduced.max(1) as f64)
}

/// To two significant digits, since more would claim too much.
fn rounded(count: u64) -> String {
    let unit = 10u64.pow(count.max(10).ilog10() - 1);
    HumanCount((count + unit / 2) / unit * unit).to_string()
}

struct Rehearsing(Rehearsal);

impl Backend for Rehearsing {
    fn identify(&mut self, _run: &Run, _fetch: bool) -> Result<Option<Identity>> {
        Ok(Some(Identity::default()))
    }

    fn model(&mut self, _run: &Run) -> Result<&mut dyn Model> {
        Ok(&mut self.0)
    }
}

/// Even a warning would be about the made-up model.
struct Silent;

impl Progress for Silent {
    fn start(&self, _done: u64, _total: Option<u64>) {}
    fn advance(&self, _samples: u64) {}
    fn note(&self, _message: &str) {}
    fn warn(&self, _message: &str) {}
}

impl Reporter for Silent {
    fn up_to_date(&self, _stage: Stage) {}
    fn begin(&self, _stage: Stage, _reason: Option<&str>) {}
    fn end(&self) {}
}
