//! Another program in a stage's place. `docs/extending.md` says what it receives and must write.

use std::process::Stdio;

use anyhow::{Context, Result, anyhow, ensure};
use distract_core::listed;
use distract_external::{Supervised, Watched};
use distract_store::{Folder, Job};
use serde::de::IgnoredAny;

use crate::Manifest;
use crate::planned::PlannedStage;

/// In the stage's folder: the files that the command named when it ran.
const WATCHED: &str = ".watched.json";

/// Says which of the files that the stage's command reads have changed since it ran, if any have.
pub(crate) fn changed_files(planned: &PlannedStage, results: &Folder) -> Result<Option<String>> {
    let Some(words) = planned.command() else { return Ok(None) };
    let Some(watched) = results.read_json::<Watched>(WATCHED)? else { return Ok(None) };
    let changed = watched.changed(words, &planned.command_folder);
    Ok((!changed.is_empty()).then(|| format!("changed: {}", listed(changed))))
}

pub(crate) fn run(job: Job<'_>, manifest: &Manifest, planned: &PlannedStage, words: &[String]) -> Result<()> {
    let stage = planned.stage();
    let scratch = Folder::at(std::path::absolute(job.out.path().join(".command"))?);
    let table_folders = planned.outline().tables.iter().map(|table| scratch.path().join(table));
    for folder in table_folders.chain([scratch.path().into()]) {
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let mut shown = serde_json::to_value(manifest)?;
    shown[stage.as_str()] = planned.settings()?;
    let mut command = distract_external::command(words, &manifest.folder)?;
    command
        .env("DISTRACT_STAGE", stage.as_str())
        .env("DISTRACT_RUN", std::path::absolute(job.run.path())?)
        .env("DISTRACT_OUT", scratch.path())
        .env("DISTRACT_MANIFEST", shown.to_string())
        .stdin(Stdio::null())
        .stdout(std::io::stderr());
    let mut watched = Watched::of(words, &manifest.folder);
    let mut process = Supervised::spawn(&mut command).map_err(|error| anyhow!("{error:#}; check {stage}.command"))?;
    let status = process.child.wait()?;
    ensure!(status.success(), "{stage}.command failed ({status})");
    drop(process);
    import(job, planned, &scratch).with_context(|| format!("the output of {stage}.command is not valid"))?;
    watched.note_writes(words, &manifest.folder, &watched.stamps());
    job.out.write_json(WATCHED, &watched)?;
    scratch.remove()
}

fn import(job: Job<'_>, planned: &PlannedStage, written: &Folder) -> Result<()> {
    for table in planned.outline().tables {
        written.read_table::<IgnoredAny>(table)?;
    }
    planned.definition.import(job, written)
}
