use anyhow::{Context, Result};
use distract_core::{Scheme, choices};
use distract_syntax::Language;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

choices! {
    /// Units to pin beyond those that the dataset marks.
    Pin {
        None = "none",
        /// A Python function's parameters and local variables, in samples that bring no candidates.
        Variables = "variables",
    }
}

/// The manifest's `[tokenize]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// java, c, python, cpp, javascript, go or rust.
    pub language: Option<String>,
    /// The smallest removable pieces.
    pub units: Option<Scheme>,
    /// Units that no candidate may lack.
    pub pin: Option<Pin>,
}

impl Settings {
    pub fn validate(&self) -> Result<()> {
        self.language.as_deref().map(Language::named).transpose().map(drop).context("tokenize.language")
    }
}
