use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The manifest's `[infer]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// Hides from the model what follows the last unit that is one of these.
    pub cut_after: Vec<String>,
    /// Inputs that are asked about again, for the noise floor.
    pub recheck: Option<usize>,
    /// A file of predictions that ours must match.
    #[schemars(extend("x-affects-results" = false))]
    pub reference: Option<PathBuf>,
    /// How far a score may be from the reference.
    #[schemars(extend("x-affects-results" = false))]
    pub tolerance: Option<f64>,
}

impl Settings {
    pub fn rechecked(&self) -> usize {
        self.recheck.unwrap_or(8)
    }

    /// The default allows for scores that were rounded to four places, or computed on a GPU.
    pub(crate) fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(1e-3)
    }
}
