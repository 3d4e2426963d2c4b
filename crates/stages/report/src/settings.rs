//! The settings of the stage.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The manifest's `[report]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// The room that the page has for samples.
    pub megabytes: u32,
    /// What to call labels in the findings, as in { 0 = "safe", 1 = "vulnerable" }.
    pub label_names: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { megabytes: 7, label_names: BTreeMap::new() }
    }
}
