//! The stages that there are, in the order in which they run.

use anyhow::Result;
use distract_stage::{Experiment, Outline, StageDefinition};
use distract_store::Stage;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;
use toml::de::ValueDeserializer;

/// An error in a section, with the key and the place at which it lies.
pub(crate) type SectionError = serde_path_to_error::Error<toml::de::Error>;

/// A list of stages. The default holds ours.
#[derive(Debug, Clone)]
pub struct Registry {
    entries: Vec<Entry>,
}

impl Default for Registry {
    fn default() -> Self {
        let entries = vec![
            Entry::of::<distract_ingest::Ingest>(),
            Entry::of::<distract_tokenize::Tokenize>(),
            Entry::of::<distract_infer::Infer>(),
            Entry::of::<distract_reduce::Reduce>(),
            Entry::of::<distract_confirm::Confirm>(),
            Entry::of::<distract_aggregate::Aggregate>(),
            Entry::of::<distract_intervene::Intervene>(),
            Entry::of::<distract_report::Report>(),
        ];
        Self { entries }
    }
}

impl Registry {
    /// With one more stage, which runs just before `later`, or last if there is no such stage.
    pub fn with<Definition: StageDefinition + 'static>(mut self, later: Stage) -> Self {
        let position = self.position(later).unwrap_or(self.entries.len());
        self.entries.insert(position, Entry::of::<Definition>());
        self
    }

    pub fn outlines(&self) -> impl DoubleEndedIterator<Item = Outline> {
        self.entries.iter().map(|entry| entry.outline)
    }

    pub fn named(&self, name: &str) -> Option<Stage> {
        self.outlines().map(|outline| outline.stage).find(|stage| stage.as_str() == name)
    }

    /// Whether `stage` is `last`, or runs before it.
    pub fn reaches(&self, last: Stage, stage: Stage) -> bool {
        self.position(stage).is_some_and(|position| Some(position) <= self.position(last))
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn position(&self, stage: Stage) -> Option<usize> {
        self.outlines().position(|outline| outline.stage == stage)
    }
}

/// What is known of a stage before there is a manifest, with its types erased.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) outline: Outline,
    /// Checks a section that has no `command`, and fills in its defaults.
    pub(crate) read_section: fn(ValueDeserializer<'_>) -> Result<toml::Table, SectionError>,
    pub(crate) defaults: fn() -> serde_json::Result<Value>,
    pub(crate) schema: fn(&mut SchemaGenerator) -> Schema,
    pub(crate) set_up: fn(Value, &Experiment) -> Result<Box<dyn StageDefinition>>,
}

impl Entry {
    fn of<Definition: StageDefinition + 'static>() -> Self {
        Self {
            outline: Definition::outline(),
            read_section: |section| {
                let settings: Definition::Settings = serde_path_to_error::deserialize(section)?;
                Ok(toml::Table::try_from(settings).expect("settings that were read from TOML can be written as it"))
            },
            defaults: || serde_json::to_value(Definition::Settings::default()),
            schema: <Definition::Settings as schemars::JsonSchema>::json_schema,
            set_up: |section, experiment| Ok(Box::new(Definition::new(serde_json::from_value(section)?, experiment)?)),
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.outline.stage.as_str()
    }

    /// Whether its section is a field of [`Manifest`](crate::Manifest), and not among its `sections`.
    pub(crate) fn has_field(&self) -> bool {
        Stage::ALL.contains(&self.outline.stage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_reaches_itself_and_those_before_it() {
        let registry = Registry::default();
        assert!(registry.reaches(Stage::REDUCE, Stage::INFER) && registry.reaches(Stage::REDUCE, Stage::REDUCE));
        assert!(!registry.reaches(Stage::REDUCE, Stage::CONFIRM));
        assert!(!registry.reaches(Stage::REPORT, Stage::new("absent")));
    }

    #[test]
    fn each_name_is_registered_once() {
        let names: Vec<&str> = Registry::default().entries().iter().map(Entry::name).collect();
        assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
    }
}
