//! `metrics.json`: how far the predictions can be trusted.

use anyhow::Result;
use distract_core::Labels;
use distract_store::Folder;
use serde::{Deserialize, Serialize};

use crate::{Metrics, Noise};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub metrics: Metrics,
    pub noise: Noise,
    /// What the model says its labels are.
    pub labels: Labels,
}

impl Report {
    pub(crate) const FILE: &str = "metrics.json";

    pub fn of(folder: &Folder) -> Result<Option<Self>> {
        folder.read_json(Self::FILE)
    }
}
