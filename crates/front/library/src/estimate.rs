//! What a study will ask of its model, for `distract run --dry-run`.
//!
//! For a server, the real stages are run in a temporary folder, on a share of the samples, with a made-up model. So the estimate
//! follows every setting without knowing any, and the server is sent nothing.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use distract_core::{Model, ModelDescription, ServerModel};
use distract_findings::interventions::STAGE;
use distract_infer::Infer;
use distract_ingest::Ingest;
use distract_models::NotCached;
use distract_pipeline::{Backend, Identity, Manifest, StageStatus, Stages, State, execute};
use distract_reduce::{Reduce, count_eligible};
use distract_server::{Cost, Rehearsal};
use distract_store::{Outcome, Run, Stage, Status, Table};

use crate::backend::tokenizer;
use crate::experiment::model_stages;
use crate::quiet::Quiet;
use crate::running::status;

/// Enough to fill the held-out part of `intervene`.
const MOST_SAMPLES: NonZeroUsize = NonZeroUsize::new(2_000).unwrap();
const MOST_REDUCED: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// The edits that a search usually hands on to the test, and the programs after which an edit's test usually stops.
const USUAL_EDITS: RangeInclusive<usize> = 12..=40;
const USUAL_PROGRAMS: RangeInclusive<usize> = 72..=160;

/// The model calls of `intervene`, by its settings alone.
pub struct InterveneCalls {
    /// The most that the search takes. 0 where there is none.
    pub search: usize,
    /// What the test usually takes, if the dataset fills the held-out part.
    pub test: RangeInclusive<usize>,
}

/// `None` unless `stages` show that it will run, as our own program.
pub fn intervene_calls(manifest: &Manifest, stages: &[StageStatus]) -> Result<Option<InterveneCalls>> {
    let section = serde_json::to_value(manifest)?[STAGE.as_str()].take();
    if section["command"].is_array() || !stages.iter().any(|status| status.stage == STAGE && !status.up_to_date) {
        return Ok(None);
    }
    let number = |key: &str| section[key].as_u64().unwrap_or(0) as usize;
    let length = |key: &str| section[key].as_array().map_or(0, Vec::len);
    let searches = number("tokens") > 0;
    // Each program is asked about with the edit, and with its control.
    let calls = |edits: usize, programs: usize| 2 * edits * programs.min(number("samples"));
    let found = |edits: usize, programs: usize| if searches { calls(edits, programs) } else { 0 };
    let least = found(*USUAL_EDITS.start(), *USUAL_PROGRAMS.start()) + calls(length("also"), *USUAL_PROGRAMS.end());
    let most = found(*USUAL_EDITS.end(), *USUAL_PROGRAMS.end()) + calls(length("also") * length("edits"), usize::MAX);
    Ok(Some(InterveneCalls { search: if searches { number("budget") } else { 0 }, test: least..=most }))
}

pub enum Estimate {
    /// Those of the stages that are not up to date.
    Costs(Vec<StageCost>),
    /// There is none until the dataset has been fetched.
    NeedsDataset,
    /// There is none, since it would have to run the program that takes this stage's place.
    NeedsCommand(Stage),
}

pub struct StageCost {
    pub stage: Stage,
    pub cost: Cost,
}

/// For all stages, or those up to `until`. `None` for any other kind of model, and for a run that will ask nothing.
pub fn estimate(manifest: &Manifest, run: &Run, until: Option<Stage>) -> Result<Option<Estimate>> {
    let Ok(ModelDescription::Server(model)) = manifest.model.describe() else { return Ok(None) };
    let statuses = status(manifest, run, until, &Quiet(None))?;
    let is_pending = |stage: Stage| statuses.iter().any(|status| status.stage == stage && !status.up_to_date);
    let mut asking = model_stages(manifest);
    asking.retain(|&stage| statuses.iter().any(|status| status.stage == stage));
    let Some(&last_asking) = asking.last().filter(|_| asking.iter().any(|&stage| is_pending(stage))) else {
        return Ok(None);
    };
    if statuses[0].state == State::Waiting {
        return Ok(Some(Estimate::NeedsDataset));
    }
    let settings = serde_json::to_value(manifest)?;
    let is_swapped =
        |stage: Stage| manifest.registry.reaches(last_asking, stage) && settings[stage.as_str()]["command"].is_array();
    if let Some(swapped) = statuses.iter().find(|status| is_swapped(status.stage)) {
        return Ok(Some(Estimate::NeedsCommand(swapped.stage)));
    }

    let mut costs = rehearse(manifest, &model, &asking).context("cannot estimate the requests")?;
    costs.retain(|cost| is_pending(cost.stage));
    Ok(Some(Estimate::Costs(costs)))
}

/// The cost of each of the stages, scaled up to the whole study.
fn rehearse(manifest: &Manifest, model: &ServerModel, stages: &[Stage]) -> Result<Vec<StageCost>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let run = Run::open(scratch.path().join("run"))?;
    // One that has yet to be downloaded is done without, since a dry run fetches nothing.
    let splitter = match tokenizer::find(manifest, false) {
        Err(error) if error.is::<NotCached>() => None,
        found => found?.map(|tokenizer| tokenizer.load()).transpose()?,
    };
    let mut backend = Rehearsing(Rehearsal::new(model, splitter));
    let mut run_until = |manifest: &Manifest, stage: Stage| {
        // Even a warning would be about the made-up model.
        execute(manifest, &run, Stages::Until(stage), &mut backend, &Quiet(None))?;
        anyhow::Ok(backend.0.take_cost())
    };

    let mut smaller = manifest.clone();
    smaller.settings_mut::<Infer>().reference = None;
    // Only the real model's labels could tell which samples these leave out.
    let reduce = smaller.settings_mut::<Reduce>();
    reduce.select = Default::default();
    reduce.predicted = None;
    reduce.not_predicted = None;
    reduce.limit = Some(reduce.limit.map_or(MOST_REDUCED, |limit| limit.min(MOST_REDUCED)));
    run_until(&smaller, Stage::INGEST)?;
    let samples = run.count_samples(&run.shards()) as f64;
    let sample_scale = (samples / MOST_SAMPLES.get() as f64).max(1.0);
    if sample_scale > 1.0 {
        smaller.settings_mut::<Ingest>().sample = Some(MOST_SAMPLES);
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
        costs.push(StageCost { stage, cost: cost.times(scale) });
    }
    Ok(costs)
}

/// The samples that the study will reduce, for each that the rehearsal did.
fn reduction_scale(manifest: &Manifest, run: &Run, sample_scale: f64) -> Result<f64> {
    let outcomes: Vec<Outcome> = run.folder(Stage::REDUCE).read_table(Outcome::NAME)?;
    let reduced = outcomes.iter().filter(|outcome| outcome.status != Status::Skipped).count();
    let eligible = count_eligible(&outcomes) as f64 * sample_scale;
    let wanted = manifest.settings::<Reduce>().limit.map_or(eligible, |limit| eligible.min(limit.get() as f64));
    Ok(wanted / reduced.max(1) as f64)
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
