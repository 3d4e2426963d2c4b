use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use distract_core::listed;
use distract_findings::interventions::Edit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The manifest's `[intervene]` section. The stage runs only if the section is there. `docs/manifest.md` describes
/// each key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "intervene")]
pub struct Settings {
    /// The share of groups that is set aside, by the seed, before reduce.select and reduce.limit.
    pub holdout: f64,
    /// The most held-out samples to edit.
    pub samples: NonZeroUsize,
    /// The most tokens to screen, beside those of `also`.
    pub tokens: usize,
    /// Your own suspects, which are always tested.
    pub also: Vec<String>,
    /// The kinds of edit to try.
    pub edits: Vec<Edit>,
}

impl Default for Settings {
    fn default() -> Self {
        let samples = NonZeroUsize::new(400).expect("it is not zero");
        Self { holdout: 0.5, samples, tokens: 100, also: Vec::new(), edits: Edit::ALL.into() }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<()> {
        ensure!(self.holdout > 0.0 && self.holdout < 1.0, "intervene.holdout must be above 0 and below 1");
        ensure!(!self.edits.is_empty(), "intervene.edits is empty; list some of {}", listed(Edit::ALL));
        ensure!(
            self.also.iter().all(|token| !token.trim().is_empty()),
            "intervene.also holds an empty token; remove it"
        );
        ensure!(
            self.tokens > 0 || !self.also.is_empty(),
            "intervene.tokens is 0, so name your suspects in intervene.also"
        );
        Ok(())
    }

    /// Each once, in one order however they were listed.
    pub(crate) fn edits(&self) -> impl Iterator<Item = Edit> {
        Edit::ALL.iter().copied().filter(|edit| self.edits.contains(edit))
    }
}
