//! Making and opening a run's folder.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use distract_cli::library::{self, Manifest, Registry};
use distract_findings::interventions::{self, Interventions};
use distract_store::{Folder, Run, StageRecord};
use serde_json::{Map, Value, json};

use crate::link::Link;
use crate::notebook;
use crate::tasks::Setup;

/// The folder, in a run's, that holds what the command line needs to take the run over.
const INPUTS: &str = "from-python";
const TABLE: &str = "data.parquet";
const MANIFEST: &str = "manifest.toml";

pub(crate) fn run(mut setup: Setup, out: &Path, intervene: bool, table: Option<&Path>, link: &Arc<Link>) -> Result<()> {
    if table.is_some() {
        setup.set("ingest.path", json!(out.join(INPUTS).join(TABLE)));
    }
    // A section that the settings have made already is left as it is.
    if intervene != setup.manifest()?.runs(interventions::STAGE) {
        setup.set(interventions::STAGE.as_str(), if intervene { json!({}) } else { Value::Null });
    }
    let manifest = setup.manifest()?;
    let run = Run::open(out)?;
    keep_inputs(&run, manifest.clone(), table)?;
    library::run(&manifest, &run, setup.function(link), link.as_ref())
}

fn keep_inputs(run: &Run, mut manifest: Manifest, table: Option<&Path>) -> Result<()> {
    // Another process's run, or a folder that is no run's, must be left alone.
    let _lock = run.lock()?;
    let folder = Folder::at(run.path().join(INPUTS));
    if let Some(table) = table {
        let kept = folder.path().join(TABLE);
        fs::create_dir_all(folder.path())
            .and_then(|()| fs::copy(table, &kept))
            .with_context(|| format!("cannot write {}", kept.display()))?;
        // Relative to the manifest, so that the run can be moved.
        manifest.ingest.path = TABLE.into();
    }
    folder.write_text(MANIFEST, &manifest.to_toml()?)
}

/// All that a `Study` shows, and the files of each finished stage, by which it notices that the run has changed.
pub(crate) fn open(folder: &Path) -> Result<Value> {
    let read = || {
        let run = Run::open_existing(folder)?;
        let description = library::describe(&run)?;
        let manifest = &description.manifest;
        let found = if manifest.runs(interventions::STAGE) { Interventions::of(&run)? } else { None };
        let mut files = Map::new();
        for outline in manifest.registry.outlines().filter(|outline| manifest.runs(outline.stage)) {
            let finished = StageRecord::of(&run.folder(outline.stage)).and_then(|record| record.files);
            files.extend(finished.map(|own| (outline.stage.to_string(), json!(own))));
        }
        anyhow::Ok(json!({
            "files": files,
            "label_names": manifest.report.label_names,
            "text": description.text,
            "warnings": description.warnings.iter().map(|warning| library::harmless(warning)).collect::<Value>(),
            "html": notebook::study(&run, &description, found.as_ref())?,
        }))
    };
    read().with_context(|| format!("cannot open {}", folder.display()))
}

pub(crate) fn files(folder: &Path, stage: &str) -> Result<Value> {
    let stage = Registry::default().named(stage).with_context(|| format!("there is no stage \"{stage}\""))?;
    let run = Run::open_existing(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    run.check_whole(&[stage])?;
    Ok(json!(StageRecord::of(&run.folder(stage)).and_then(|record| record.files)))
}
