use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use anyhow::{Result, ensure};
use distract_core::{Gate, UnitIndex, choices, deserialize_label};
use distract_ddmin::{Cdd, Ddmin, Occlusion, Reducer, Tree};
use distract_syntax::Program;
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
        Cdd = "cdd",
        Tree = "tree",
        Occlusion = "occlusion",
    }
}

impl Algorithm {
    pub(crate) fn start(self, units: Vec<UnitIndex>, program: &Program) -> Box<dyn Reducer> {
        match self {
            Self::Ddmin => Box::new(Ddmin::new(units)),
            Self::Cdd => Box::new(Cdd::new(units)),
            Self::Tree => Box::new(Tree::new(units, program.nodes())),
            Self::Occlusion => Box::new(Occlusion::new(units)),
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
    pub orders: Option<NonZeroU32>,
    pub gate: Option<Gate>,
    pub max_tests: Option<NonZeroU64>,
    pub max_model_calls: Option<NonZeroU64>,
    pub command: Option<Vec<String>>,
}

impl Settings {
    /// The default order counts as one.
    pub fn orders(&self) -> u32 {
        self.orders.map_or(1, NonZeroU32::get)
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(
            self.orders() == 1 || self.algorithm != Algorithm::Occlusion,
            "occlusion finds the same in every order; remove reduce.orders"
        );
        Ok(())
    }
}
