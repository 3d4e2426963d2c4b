//! The stages that one manifest runs.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use distract_stage::{Experiment, Outline, StageDefinition};
use distract_store::Stage;
use serde::Deserialize;
use serde_json::Value;

use crate::Manifest;
use crate::registry::Entry;

/// A stage with its settings.
pub(crate) struct PlannedStage {
    pub(crate) entry: Entry,
    pub(crate) definition: Box<dyn StageDefinition>,
    /// Its section of the manifest.
    section: Value,
    /// Another program in its place.
    pub(crate) command: Option<Vec<String>>,
    /// Where that runs.
    pub(crate) command_folder: PathBuf,
    pub(crate) asks_model: bool,
}

impl PlannedStage {
    /// In order. An error means that a setting is wrong.
    pub(crate) fn all_of(manifest: &Manifest) -> Result<Vec<Self>> {
        let experiment = Experiment {
            manifest: serde_json::to_value(manifest)?,
            as_toml: manifest.to_toml()?,
            has_live_model: manifest.has_model() && !manifest.is_replay(),
        };
        let entries = manifest.registry.entries().iter().filter(|entry| manifest.runs(entry.outline.stage));
        entries.map(|entry| Self::new(entry, &experiment, manifest)).collect()
    }

    fn new(entry: &Entry, experiment: &Experiment, manifest: &Manifest) -> Result<Self> {
        let section = experiment.manifest.get(entry.name()).cloned().map_or_else(entry.defaults, Ok)?;
        let command = Option::<Vec<String>>::deserialize(&section["command"])?;
        ensure!(command.as_ref().is_none_or(|words| !words.is_empty()), "{}.command is empty", entry.name());
        let mut own_keys = section.clone();
        if let Some(keys) = own_keys.as_object_mut().filter(|_| !entry.has_field()) {
            keys.remove("command");
        }
        let definition = (entry.set_up)(own_keys, experiment)?;
        let asks_model = manifest.has_model() && entry.outline.uses_model && definition.asks_model();
        Ok(Self {
            entry: entry.clone(),
            definition,
            section,
            command,
            command_folder: manifest.folder.clone(),
            asks_model,
        })
    }

    pub(crate) fn outline(&self) -> &Outline {
        &self.entry.outline
    }

    pub(crate) fn stage(&self) -> Stage {
        self.outline().stage
    }

    /// Whether it commits shard by shard. Another program never does.
    pub(crate) fn splits(&self) -> bool {
        self.outline().splits && self.command.is_none()
    }

    /// Its section, with whatever it has located filled in.
    pub(crate) fn settings(&self) -> Result<Value> {
        Ok(self.definition.located_settings()?.unwrap_or_else(|| self.section.clone()))
    }
}
