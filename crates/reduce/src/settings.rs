use std::num::{NonZeroU64, NonZeroUsize};

use distract_core::{Gate, UnitIndex, choices, deserialize_label};
use distract_ddmin::{Ddmin, Reducer};
use serde::{Deserialize, Serialize};

choices! {
    #[derive(Default)]
    Select {
        #[default]
        All = "all",
        Correct = "correct",
        Wrong = "wrong",
    }
}

choices! {
    #[derive(Default)]
    Algorithm {
        #[default]
        Ddmin = "ddmin",
    }
}

impl Algorithm {
    pub(crate) fn start(self, units: Vec<UnitIndex>) -> Box<dyn Reducer> {
        match self {
            Self::Ddmin => Box::new(Ddmin::new(units)),
        }
    }
}

/// The manifest's `[reduce]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub select: Select,
    #[serde(deserialize_with = "deserialize_label")]
    pub predicted: Option<String>,
    #[serde(deserialize_with = "deserialize_label")]
    pub not_predicted: Option<String>,
    pub limit: Option<NonZeroUsize>,
    pub algorithm: Algorithm,
    pub gate: Option<Gate>,
    pub max_tests: Option<NonZeroU64>,
    pub max_model_calls: Option<NonZeroU64>,
    pub command: Option<Vec<String>>,
}
