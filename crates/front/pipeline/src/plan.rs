//! Which stages are up to date, and why the others are not.

use std::path::PathBuf;

use anyhow::Result;
use distract_core::{Digest, choices, listed};
use distract_stage::DATASET;
use distract_store::{Folder, Inputs, Run, Stage, StageRecord};
use serde::Serialize;
use serde_json::Value;

use crate::inputs::{self, PassedStage};
use crate::planned::PlannedStage;
use crate::{Backend, Identity, Manifest, external};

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

const NEVER_RUN: &str = "it has no results";

impl StageStatus {
    fn new(stage: Stage, state: State, reason: impl Into<String>) -> Self {
        Self { stage, state, up_to_date: false, reason: Some(reason.into()) }
    }
}

/// The state of every stage that the manifest runs. It writes nothing, downloads nothing and loads no model.
pub fn status(manifest: &Manifest, run: &Run, backend: &mut dyn Backend) -> Result<Vec<StageStatus>> {
    let mut planner = Planner::new(manifest, run, Fetching::Nothing);
    let mut statuses: Vec<StageStatus> = Vec::new();
    for mut planned in PlannedStage::all_of(manifest)? {
        let stage = planned.stage();
        let folder = run.folder(stage);
        let first_pending =
            statuses.iter().find(|status| !status.up_to_date && manifest.registry.reads(stage, status.stage));
        let status = match (first_pending, StageRecord::of(&folder)) {
            (Some(_), None) => StageStatus::new(stage, State::Missing, NEVER_RUN),
            (Some(pending), Some(record)) => {
                let is_own = |key: &str| !inputs::is_about_earlier(key);
                let now = planner.inputs(&mut planned, backend)?;
                let defaults = inputs::new_defaults(&planned.section);
                match now.and_then(|now| inputs::changes(planned.outline(), &defaults, &now, &record.inputs, is_own)) {
                    Some(reason) => StageStatus::new(stage, State::Stale, reason),
                    None => {
                        let reason = format!("runs again if the output of {} changes", pending.stage);
                        StageStatus::new(stage, State::Waiting, reason)
                    }
                }
            }
            (None, _) => match planner.inputs(&mut planned, backend)? {
                Some(inputs) => status_of(&planned, &folder, &inputs)?,
                None => {
                    let reason = "its data or model is not downloaded, or not started, yet";
                    StageStatus::new(stage, State::Waiting, reason)
                }
            },
        };
        if status.up_to_date {
            planner.pass(stage);
        }
        statuses.push(status);
    }
    Ok(statuses)
}

/// How the results in a folder stand to the inputs that the stage has now.
pub(crate) fn status_of(planned: &PlannedStage, folder: &Folder, inputs: &Inputs) -> Result<StageStatus> {
    let stage = planned.stage();
    let Some(record) = StageRecord::of(folder) else { return Ok(StageStatus::new(stage, State::Missing, NEVER_RUN)) };
    let defaults = inputs::new_defaults(&planned.section);
    if let Some(reason) = inputs::changes(planned.outline(), &defaults, inputs, &record.inputs, |_| true) {
        return Ok(StageStatus::new(stage, State::Stale, reason));
    }
    if record.files.is_none() {
        return Ok(StageStatus::new(stage, State::Partial, "it was interrupted, or is still running"));
    }
    let damaged = record.damaged(folder)?;
    if !damaged.is_empty() {
        return Ok(StageStatus::new(stage, State::Partial, format!("missing or damaged: {}", listed(damaged))));
    }
    if let Some(reason) = planned.definition.outdated(folder)? {
        return Ok(StageStatus::new(stage, State::Stale, reason));
    }
    if let Some(reason) = external::changed_files(planned, folder)? {
        return Ok(StageStatus::new(stage, State::Stale, reason));
    }
    Ok(StageStatus { stage, state: State::UpToDate, up_to_date: true, reason: None })
}

/// What may be downloaded, or started, to learn a stage's inputs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fetching {
    Nothing,
    Data,
    DataAndModel,
}

/// Goes through the stages in order, since each one's inputs include the output of those that it reads.
pub(crate) struct Planner<'a> {
    manifest: &'a Manifest,
    run: &'a Run,
    fetching: Fetching,
    earlier: Vec<PassedStage>,
    pub(crate) dataset_digest: Option<Value>,
    pub(crate) identity: Option<Identity>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(manifest: &'a Manifest, run: &'a Run, fetching: Fetching) -> Self {
        Self { manifest, run, fetching, earlier: Vec::new(), dataset_digest: None, identity: None }
    }

    /// `None` if they cannot be known without fetching something.
    pub(crate) fn inputs(&mut self, planned: &mut PlannedStage, backend: &mut dyn Backend) -> Result<Option<Inputs>> {
        if !planned.definition.locate(self.fetching != Fetching::Nothing)? {
            return Ok(None);
        }
        if planned.asks_model && self.identity.is_none() {
            self.identity = backend.identify(self.run, self.fetching == Fetching::DataAndModel)?;
            let Some(identity) = &mut self.identity else { return Ok(None) };
            identity.inputs.extend(self.manifest.remedy_inputs(self.run)?);
        }
        let model = self.identity.as_ref().filter(|_| planned.asks_model);
        let mut inputs = inputs::of_stage(self.manifest, planned, &self.earlier, model)?;
        if planned.asks_model && planned.outline().uses_subwords {
            let Some(own) = backend.subword_inputs(self.fetching != Fetching::Nothing)? else { return Ok(None) };
            inputs.extend(own);
        }
        if let Some(digest) = inputs.get(DATASET) {
            self.dataset_digest = Some(digest.clone());
        }
        Ok(Some(inputs))
    }

    /// Where the model's answers are kept. A replay's are in the tables already.
    pub(crate) fn answers_folder(&self) -> Result<Option<PathBuf>> {
        let Some(identity) = self.identity.as_ref().filter(|_| !self.manifest.is_replay()) else { return Ok(None) };
        let ingested = self.earlier.first().filter(|_| identity.reads_dataset);
        let samples = ingested.map(|passed| passed.record.output()).transpose()?;
        let model = Digest::of(&(inputs::of_model(self.manifest, identity), samples))?;
        Ok(Some(self.run.answers().path().join(model.short())))
    }

    /// Whether the stages that were passed are still as they were.
    pub(crate) fn is_current(&self) -> bool {
        let is_same =
            |passed: &PassedStage| StageRecord::of(&self.run.folder(passed.stage)).as_ref() == Some(&passed.record);
        self.earlier.iter().all(is_same)
    }

    /// Moves past a stage that is up to date.
    pub(crate) fn pass(&mut self, stage: Stage) {
        self.earlier.extend(StageRecord::of(&self.run.folder(stage)).map(|record| PassedStage { stage, record }));
    }
}
