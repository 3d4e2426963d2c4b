//! Which model is behind `model.url`, as far as a run can tell.

use anyhow::Result;
use distract_core::{Model, ServerModel, ServerTask, with_classes};
use distract_pipeline::Identity;
use distract_server::{Fingerprint, Server};
use distract_store::{Inputs, Progress, Run};
use serde_json::{Value, json};

use super::recorded::last_inputs;

const DESCRIPTION: &str = "what the server says of its model and window";
const FINGERPRINT: &str = "the model's answers to fixed prompts";
/// Raised when a release changes what is made of a server's replies.
const REVISION: u32 = 2;
/// What a run that an earlier revision made is told has changed.
const REVISION_NAME: &str = "the checks that a server's scores are the model's answer to the whole prompt";
/// Beside the stored answers: the fingerprint of each model that has some.
const FINGERPRINTS_FILE: &str = "fingerprints.json";

pub(crate) fn connect(model: &ServerModel, run: &Run, progress: &dyn Progress) -> Result<(Identity, Box<dyn Model>)> {
    // Parts that start together must agree on one fingerprint.
    let _alone = run.wait_for("server")?;
    let last = last_inputs(run).and_then(|mut inputs| serde_json::from_value(inputs.remove(FINGERPRINT)?).ok());
    let mut stored: Vec<Fingerprint> = run.answers().read_json(FINGERPRINTS_FILE)?.unwrap_or_default();
    let known: Vec<Fingerprint> = last.into_iter().chain(stored.clone()).collect();

    let server = Server::connect(model, &known, &|warning| progress.warn(warning))?;
    if !stored.contains(server.fingerprint()) {
        stored.push(server.fingerprint().clone());
        run.answers().write_json(FINGERPRINTS_FILE, &stored)?;
    }
    let identity = identity(model, server.description(), json!(server.fingerprint()));
    let classes = match &model.task {
        ServerTask::Prompt { classes, .. } => classes.as_deref(),
        ServerTask::Completion { .. } => None,
    };
    Ok((identity, with_classes(Box::new(server), classes)?))
}

/// Without asking the server, we go by what it last said.
pub(crate) fn last_identity(model: &ServerModel, run: &Run) -> Option<Identity> {
    let mut inputs = last_inputs(run)?;
    let mut take = |key: &str| inputs.remove(key).unwrap_or_default();
    Some(identity(model, take(DESCRIPTION), take(FINGERPRINT)))
}

/// The address is no part of it, so a server may move.
fn identity(model: &ServerModel, description: Value, fingerprint: Value) -> Identity {
    let provenance = json!({ "source": model.name, "url": model.url, "server": description });
    let inputs = Inputs::from([
        ("model.source".into(), json!(model.name)),
        ("model.revision".into(), json!(model.revision)),
        (REVISION_NAME.into(), REVISION.into()),
        (DESCRIPTION.into(), description),
        (FINGERPRINT.into(), fingerprint),
    ]);
    Identity::new(inputs, provenance)
}
