//! What `infer` has noted about the model. A stage's crate is out of reach here, so its file is read.

use anyhow::Result;
use distract_core::Labels;
use distract_store::{Run, Stage};
use serde::Deserialize;

/// The parts of `infer/metrics.json` that findings depend on.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Inference {
    /// What the model says its labels are.
    pub labels: Labels,
    pub(crate) predicted: u64,
    /// The commonest predicted label, and how many samples were given it.
    pub(crate) commonest: Option<(String, u64)>,
}

impl Inference {
    /// Empty where another program took the place of `infer`, and wrote no such file.
    pub fn of(run: &Run) -> Result<Self> {
        Ok(run.folder(Stage::Infer).read_json("metrics.json")?.unwrap_or_default())
    }
}
