use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The manifest's `[confirm]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// The smallest change that is examined.
    pub floor: f64,
    /// Model calls for each step.
    pub budget: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { floor: 0.1, budget: 12 }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<()> {
        ensure!(self.floor > 0.0 && self.floor <= 1.0, "confirm.floor must be above 0 and at most 1");
        Ok(())
    }
}
