//! One stage's section of a manifest, with the stage's types erased.

use std::any::Any;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use distract_stage::{Experiment, Outline, StageDefinition};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};
use toml::de::ValueDeserializer;

/// An error in a section, with the key and the place at which it lies.
pub(crate) type SectionError = serde_path_to_error::Error<toml::de::Error>;

pub(crate) struct Section {
    pub(crate) outline: Outline,
    pub(crate) settings: Box<dyn Settings>,
    /// Another program in the stage's place.
    pub(crate) command: Option<Vec<String>>,
    /// Whether the manifest has it. That of a stage which is not optional is there even if it is not written.
    pub(crate) is_present: bool,
}

impl Section {
    /// With the stage's defaults.
    pub(crate) fn of<Definition: StageDefinition + 'static>() -> Self {
        let outline = Definition::outline();
        let settings = Box::new(SettingsOf::<Definition>(Default::default()));
        Self { outline, settings, command: None, is_present: !outline.is_optional }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.outline.stage.as_str()
    }

    pub(crate) fn to_json(&self) -> Value {
        self.with_command(self.settings.to_json())
    }

    pub(crate) fn with_command(&self, mut settings: Value) -> Value {
        settings["command"] = json!(self.command);
        settings
    }

    pub(crate) fn schema(&self) -> Value {
        let mut schema = self.settings.schema().to_value();
        schema["properties"]["command"] = json!({
            "type": ["array", "null"],
            "items": { "type": "string" },
            "description": "Another program to run in the stage's place.",
        });
        schema
    }
}

impl Clone for Section {
    fn clone(&self) -> Self {
        Self { settings: self.settings.copy(), command: self.command.clone(), ..*self }
    }
}

/// A JSON Schema with no references in it, in the draft that editors know best.
pub(crate) fn schema_of<T: JsonSchema>() -> Schema {
    T::json_schema(&mut SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator())
}

/// What can be done with the settings of any stage.
pub(crate) trait Settings: Any + Send + Sync {
    fn copy(&self) -> Box<dyn Settings>;
    fn read_toml(&mut self, keys: ValueDeserializer<'_>) -> Result<(), SectionError>;
    fn read_json(&mut self, keys: Value) -> serde_json::Result<()>;
    fn to_json(&self) -> Value;
    fn defaults(&self) -> Value;
    fn schema(&self) -> Schema;
    fn paths(&mut self) -> BTreeMap<&'static str, &mut PathBuf>;
    fn set_up(&self, experiment: &Experiment) -> Result<Box<dyn StageDefinition>>;
}

pub(crate) struct SettingsOf<Definition: StageDefinition>(pub(crate) Definition::Settings);

impl<Definition: StageDefinition + 'static> Settings for SettingsOf<Definition> {
    fn copy(&self) -> Box<dyn Settings> {
        Box::new(Self(self.0.clone()))
    }

    fn read_toml(&mut self, keys: ValueDeserializer<'_>) -> Result<(), SectionError> {
        serde_path_to_error::deserialize(keys).map(|settings| self.0 = settings)
    }

    fn read_json(&mut self, keys: Value) -> serde_json::Result<()> {
        serde_json::from_value(keys).map(|settings| self.0 = settings)
    }

    fn to_json(&self) -> Value {
        json!(self.0)
    }

    fn defaults(&self) -> Value {
        json!(Definition::Settings::default())
    }

    fn schema(&self) -> Schema {
        schema_of::<Definition::Settings>()
    }

    fn paths(&mut self) -> BTreeMap<&'static str, &mut PathBuf> {
        Definition::paths(&mut self.0)
    }

    fn set_up(&self, experiment: &Experiment) -> Result<Box<dyn StageDefinition>> {
        Ok(Box::new(Definition::new(self.0.clone(), experiment)?))
    }
}
