//! The manifest, as a stage sees it.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// What a stage may know beyond its own section.
#[derive(Debug, Clone, Default)]
pub struct Experiment {
    /// The whole manifest, with its defaults filled in. It has an optional stage's section only if that is written.
    pub manifest: Value,
    /// The same, as a user would write it.
    pub as_toml: String,
    /// Whether there is a model that answers about any program. A replay knows only its traces.
    pub has_live_model: bool,
}

impl Experiment {
    /// A setting by its full key, such as `aggregate.fdr`. One that is not there reads as null.
    pub fn setting<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let value = key.split('.').fold(&self.manifest, |section, name| &section[name]);
        T::deserialize(value).with_context(|| format!("cannot read the setting {key}"))
    }
}
