use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use anyhow::{Result, ensure};
use distract_core::{Gate, UnitIndex, choices, deserialize_label};
use distract_ddmin::{Cdd, Ddmin, Occlusion, Reducer, Tree};
use distract_syntax::Program;
use schemars::JsonSchema;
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
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// Which predictions to reduce.
    pub select: Select,
    /// Only samples that were given this label.
    #[serde(deserialize_with = "deserialize_label")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub predicted: Option<String>,
    /// Only samples that were given any other label.
    #[serde(deserialize_with = "deserialize_label")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub not_predicted: Option<String>,
    /// Only samples whose input has at most this many of the model's subwords.
    pub max_subwords: Option<NonZeroUsize>,
    /// Only samples with at most this many units.
    pub max_units: Option<NonZeroUsize>,
    /// The first so many selected samples, in seeded order.
    pub limit: Option<NonZeroUsize>,
    pub algorithm: Algorithm,
    /// How many orders to reduce each sample in.
    pub orders: Option<NonZeroU32>,
    /// The check that a candidate passes before the model sees it.
    pub gate: Option<Gate>,
    /// A budget for each sample.
    pub max_tests: Option<NonZeroU64>,
    /// A budget for each sample.
    pub max_model_calls: Option<NonZeroU64>,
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
