//! Which stages are up to date, and why the others are not.

use anyhow::Result;
use distract_core::{choices, listed};
use distract_ingest::{Dataset, Report};
use distract_store::{Folder, Inputs, Run, Stage, StageRecord};
use serde::Serialize;

use crate::{Backend, Identity, Manifest, inputs};

choices! {
    State {
        UpToDate = "up to date",
        /// It has never run.
        Missing = "missing",
        /// It was interrupted, or some of its files are damaged. Only what is missing will run.
        Partial = "partial",
        /// Its results are for other settings, inputs or another model.
        Stale = "stale",
        /// It depends on a stage or a download that has yet to happen.
        Waiting = "waiting",
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct StageStatus {
    pub stage: Stage,
    pub state: State,
    pub up_to_date: bool,
    pub reason: Option<String>,
}

/// The state of every stage. It writes nothing, downloads nothing and loads no model.
pub fn status(manifest: &Manifest, run: &Run, backend: &mut dyn Backend) -> Result<Vec<StageStatus>> {
    let mut planner = Planner::new(manifest, run, false);
    let mut statuses: Vec<StageStatus> = Vec::new();
    for &stage in Stage::ALL {
        let (state, reason) = match statuses.iter().find(|status| !status.up_to_date) {
            Some(_) if StageRecord::of(&run.folder(stage)).is_none() => (State::Missing, None),
            Some(earlier) => (State::Waiting, Some(format!("runs again if the output of {} changes", earlier.stage))),
            None => match planner.inputs(stage, backend)? {
                Some(inputs) => planner.state(stage, &run.folder(stage), &inputs)?,
                None => (State::Waiting, Some("its data or model is not downloaded, or not started, yet".into())),
            },
        };
        if state == State::UpToDate {
            planner.pass(stage);
        }
        statuses.push(StageStatus { stage, state, up_to_date: state == State::UpToDate, reason });
    }
    Ok(statuses)
}

/// Goes through the stages in order, since each one's inputs include the output of those before it.
pub(crate) struct Planner<'a> {
    manifest: &'a Manifest,
    run: &'a Run,
    fetch: bool,
    earlier: Vec<StageRecord>,
    pub(crate) dataset: Option<Dataset>,
    pub(crate) identity: Option<Identity>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(manifest: &'a Manifest, run: &'a Run, fetch: bool) -> Self {
        Self { manifest, run, fetch, earlier: Vec::new(), dataset: None, identity: None }
    }

    /// `None` if they cannot be known without fetching something.
    pub(crate) fn inputs(&mut self, stage: Stage, backend: &mut dyn Backend) -> Result<Option<Inputs>> {
        let reads_data = stage == Stage::Ingest && !self.manifest.ingest.path.is_empty();
        let asks_model = self.manifest.asks_model(stage);
        if reads_data && self.dataset.is_none() {
            self.dataset = Dataset::find(&self.manifest.ingest, self.fetch)?;
        }
        if asks_model && self.identity.is_none() {
            self.identity = backend.identify(self.run, self.fetch)?;
        }
        let (dataset, model) =
            (self.dataset.as_ref().filter(|_| reads_data), self.identity.as_ref().filter(|_| asks_model));
        if dataset.is_some() != reads_data || model.is_some() != asks_model {
            return Ok(None);
        }
        inputs::of_stage(self.manifest, stage, &self.earlier, dataset, model).map(Some)
    }

    pub(crate) fn state(&self, stage: Stage, folder: &Folder, inputs: &Inputs) -> Result<(State, Option<String>)> {
        let Some(record) = StageRecord::of(folder) else { return Ok((State::Missing, None)) };
        if record.inputs != *inputs {
            let keys: std::collections::BTreeSet<_> = inputs.keys().chain(record.inputs.keys()).collect();
            let changed = keys.into_iter().filter(|key| inputs.get(*key) != record.inputs.get(*key));
            return Ok((State::Stale, Some(format!("changed: {}", listed(changed)))));
        }
        if record.files.is_none() {
            return Ok((State::Partial, Some("it was interrupted".into())));
        }
        let damaged = record.damaged(folder)?;
        if !damaged.is_empty() {
            return Ok((State::Partial, Some(format!("missing or damaged: {}", listed(damaged)))));
        }
        if let Some(dataset) = self.dataset.as_ref().filter(|_| stage == Stage::Ingest)
            && let Some(names) = Report::of(folder)?.and_then(|report| report.file_names)
            && names != dataset.file_names()?
        {
            return Ok((State::Stale, Some("changed: the names of the files, from which the ids are made".into())));
        }
        Ok((State::UpToDate, None))
    }

    /// Moves past a stage that is up to date.
    pub(crate) fn pass(&mut self, stage: Stage) {
        self.earlier.extend(StageRecord::of(&self.run.folder(stage)));
    }
}
