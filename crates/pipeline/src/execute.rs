//! Running the stages that are not up to date.

use anyhow::{Context, Result, ensure};
use distract_store::{Folder, Inputs, Job, Progress, Run, Stage, StageRecord};
use serde_json::json;

use crate::plan::Planner;
use crate::{Backend, Manifest, State, external};

/// Where a run tells users what it is doing.
pub trait Reporter: Progress {
    fn up_to_date(&self, stage: Stage);
    fn begin(&self, stage: Stage, reason: Option<&str>);
    fn end(&self);
}

#[derive(Debug, Clone, Copy)]
pub enum Stages {
    /// Whatever is needed, up to and including this one.
    Until(Stage),
    /// This one alone. Those before it must be up to date.
    Only(Stage),
}

pub fn execute(
    manifest: &Manifest,
    run: &Run,
    stages: Stages,
    backend: &mut dyn Backend,
    reporter: &dyn Reporter,
) -> Result<()> {
    let (Stages::Until(last) | Stages::Only(last)) = stages;
    let mut planner = Planner::new(manifest, run, true);
    // A missing dataset is reported before any folder is made.
    let mut first_inputs = planner.inputs(Stage::Ingest, backend)?;
    let _lock = run.lock()?;
    for &stage in Stage::ALL.iter().filter(|&&stage| stage <= last) {
        let inputs = match first_inputs.take() {
            Some(inputs) => inputs,
            None => planner.inputs(stage, backend)?.context("the data or the model could not be fetched")?,
        };
        let (state, reason) = planner.state(stage, &run.folder(stage), &inputs)?;
        let is_wanted = stage == last || matches!(stages, Stages::Until(_));
        if state != State::UpToDate {
            ensure!(
                is_wanted,
                "{last} needs {stage}, which is {state}; run `distract {stage}` first, or `distract run`"
            );
            reporter.begin(stage, reason.as_deref());
            let work = Work { manifest, run, planner: &planner, reporter, stage, inputs };
            work.bring_up_to_date(state, backend).with_context(|| stage.to_string())?;
            reporter.end();
        } else if is_wanted {
            reporter.up_to_date(stage);
        }
        planner.pass(stage);
        if stage == Stage::Infer
            && let Some(agreement) = distract_infer::check_reference(run, &manifest.infer)?
        {
            reporter.note(&agreement);
        }
        if stage == Stage::Infer
            && let Some(report) = distract_infer::Report::of(&run.folder(stage))?
        {
            report.noise.warning(manifest.aggregate.threshold).inspect(|warning| reporter.warn(warning));
        }
    }
    Ok(())
}

/// One stage that has work to do.
struct Work<'a> {
    manifest: &'a Manifest,
    run: &'a Run,
    planner: &'a Planner<'a>,
    reporter: &'a dyn Reporter,
    stage: Stage,
    inputs: Inputs,
}

impl Work<'_> {
    /// Results for other inputs stay published until the new ones are whole, so a failure loses nothing, and the
    /// tables never mix two settings.
    fn bring_up_to_date(&self, state: State, backend: &mut dyn Backend) -> Result<()> {
        let (published, shelf) = (self.run.folder(self.stage), self.run.shelf(self.stage, &self.inputs)?);
        let before = StageRecord::of(&published);
        if state == State::Missing {
            published.remove()?;
            if shelf.path().exists() {
                shelf.move_to(&published)?;
            }
        }
        let out = if state == State::Stale { &shelf } else { &published };
        let record = match (self.planner.state(self.stage, out, &self.inputs)?.0, StageRecord::of(out)) {
            (State::UpToDate, Some(record)) => record,
            (state, record) => self.fill(out, record.filter(|_| state == State::Partial), backend)?,
        };
        if before.as_ref().map(StageRecord::output).transpose()? != Some(record.output()?) {
            for &later in Stage::ALL.iter().rev().filter(|&&later| later > self.stage) {
                self.withdraw(later)?;
            }
        }
        if state == State::Stale {
            self.withdraw(self.stage)?;
            shelf.move_to(&published)?;
        }
        let model = self.planner.identity.iter().map(|identity| ("model", identity.provenance.clone()));
        self.run.note(
            [
                ("version", json!(env!("CARGO_PKG_VERSION"))),
                ("manifest", json!(self.manifest)),
                ("manifest_folder", json!(self.manifest.folder.to_string_lossy())),
            ]
            .into_iter()
            .chain(model),
        )
    }

    /// Takes a stage's results out of sight. Model work is shelved, and comes back if its settings do.
    fn withdraw(&self, stage: Stage) -> Result<()> {
        let published = self.run.folder(stage);
        match StageRecord::of(&published).filter(|_| matches!(stage, Stage::Infer | Stage::Reduce | Stage::Confirm)) {
            Some(record) => published.move_to(&self.run.shelf(stage, &record.inputs)?),
            None => published.remove(),
        }
    }

    /// Runs the stage into a folder, keeping what is sound of an earlier attempt.
    fn fill(&self, out: &Folder, earlier: Option<StageRecord>, backend: &mut dyn Backend) -> Result<StageRecord> {
        let Self { manifest, run, stage, .. } = *self;
        let command = manifest.command(stage);
        let resumes = command.is_none() && !matches!(stage, Stage::Ingest | Stage::Aggregate | Stage::Report);
        match earlier.filter(|_| resumes) {
            Some(record) => record.repair(out).and_then(|()| out.sweep())?,
            None => out.remove()?,
        }
        StageRecord::begin(out, &self.inputs)?;
        let job = Job { run, out, seed: manifest.seed, progress: self.reporter };
        let result = match (command, stage) {
            (Some(command), _) => external::run(job, manifest, stage, command, self.planner.dataset.as_ref()),
            (None, Stage::Ingest) => {
                distract_ingest::run(job, self.planner.dataset.as_ref().context("there is no dataset")?)
            }
            (None, Stage::Tokenize) => distract_tokenize::run(job, &manifest.tokenize),
            (None, Stage::Infer) => {
                distract_infer::run(job, &manifest.infer, manifest.model.overlong, backend.model(run)?)
            }
            (None, Stage::Reduce) => {
                if manifest.infer.command.is_some() {
                    distract_infer::check_predictions(job, &manifest.infer, backend.model(run)?)?;
                }
                distract_reduce::run(job, &manifest.reduce, backend.model(run)?)
            }
            (None, Stage::Confirm) => {
                let model = if manifest.asks_model(stage) { Some(backend.model(run)?) } else { None };
                distract_confirm::run(job, &manifest.confirm, manifest.reduce.gate, model)
            }
            (None, Stage::Aggregate) => distract_aggregate::run(job, &manifest.aggregate),
            (None, Stage::Report) => {
                let model = self.planner.identity.as_ref().map(|identity| identity.provenance.clone());
                let provenance = distract_report::Provenance {
                    name: &manifest.name,
                    threshold: manifest.aggregate.threshold,
                    manifest: toml::to_string(manifest)?,
                    model: model.unwrap_or_default(),
                };
                distract_report::run(job, &manifest.report, &provenance)
            }
        };
        if result.is_err() && !resumes {
            // Half a table that no rerun will use could only be mistaken for a whole one.
            out.remove()?;
        }
        result?;
        StageRecord::finish(out, &self.inputs)
    }
}
