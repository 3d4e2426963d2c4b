//! What a run's folder may make this machine do.
//!
//! Anyone can write a `run.json`, so the program that it names is started, and the variable that it names is sent,
//! only if the user has done the same from a manifest or has allowed it. That is remembered among the user's own data:
//! not in the folder, and not in the cache, which several people may share.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use distract_core::Digest;
use distract_pipeline::{Manifest, command_inputs};
use serde_json::{Value, json};

/// What asking a manifest's model would do, in full and with every hidden character spelt out. `None` if it is harmless.
fn deed(manifest: &Manifest) -> Option<String> {
    let model = &manifest.model;
    let folder = manifest.folder.canonicalize().unwrap_or_else(|_| manifest.folder.clone());
    let start = model.command.as_ref().map(|words| format!("start the command {words:?} in {folder:?}"));
    let send = (model.api_key_variable.as_ref().zip(model.url.as_ref()))
        .map(|(variable, url)| format!("send your environment variable {variable:?} to {url:?}"));
    [start, send].into_iter().flatten().reduce(|first, second| format!("{first}, and {second}"))
}

/// The file whose presence allows a deed, with any scripts if `scripts` is null, or else with those alone.
fn permit(deed: &str, scripts: &Value) -> Result<PathBuf> {
    let folder = dirs::data_local_dir().context("there is no home folder")?;
    Ok(folder.join("distract/trusted").join(Digest::of(&(deed, scripts))?.to_string()))
}

/// A home that cannot be written to only means that the user is asked.
fn remember(deed: &str, scripts: &Value) {
    if let Ok(path) = permit(deed, scripts) {
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, format!("{deed}\n"))).ok();
    }
}

/// Notes what the user's own manifest does. They may go on to edit its scripts.
pub(crate) fn remember_own(manifest: &Manifest) {
    if let Some(deed) = deed(manifest) {
        remember(&deed, &Value::Null);
    }
}

/// Fails unless the user allows what a manifest from a run's folder does: earlier, or through `allows`.
pub(crate) fn require(manifest: &Manifest, allows: &dyn Fn(&str) -> Result<bool>) -> Result<()> {
    let Some(deed) = deed(manifest) else { return Ok(()) };
    // Other scripts may arrive under the same names.
    let scripts = json!([command_inputs(manifest.model.command.as_deref().unwrap_or_default(), &manifest.folder)?]);
    if [&Value::Null, &scripts].into_iter().any(|scripts| permit(&deed, scripts).is_ok_and(|path| path.exists())) {
        return Ok(());
    }
    let statement = format!("to ask its model, this run would {deed}");
    ensure!(
        allows(&statement)?,
        "{statement}, which you have not allowed; if you trust whoever made the run, add --trust"
    );
    remember(&deed, &scripts);
    Ok(())
}
