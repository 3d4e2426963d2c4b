use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::choices;

choices! {
    /// What becomes of a sample that is longer than the model's window.
    #[derive(Default)]
    Overlong {
        #[default]
        Skip = "skip",
        /// Freeze its tail: hidden from the model, but still seen by the gate.
        Clip = "clip",
    }
}

choices! {
    /// The settings of a well-known training script.
    Preset {
        CodeBertSearch = "codebert-search",
        CodeXGlueDefect = "codexglue-defect",
        LineVul = "linevul",
        UniXcoder = "unixcoder",
    }
}

choices! {
    Task {
        Classification = "classification",
        /// A bi-encoder: the label is the query that the code matches best.
        Search = "search",
    }
}

choices! {
    /// What a classifier reads.
    Input { Code = "code", Pair = "pair" }
}

choices! {
    Whitespace { Keep = "keep", Collapse = "collapse" }
}

choices! {
    /// How a bi-encoder makes one vector of a text.
    Pooling { Mean = "mean", Cls = "cls" }
}

/// The manifest's `[model]` section. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ModelSettings {
    pub source: Option<String>,
    pub revision: Option<String>,
    pub config: Option<String>,
    pub tokenizer: Option<String>,
    pub overlong: Overlong,

    pub command: Option<Vec<String>>,
    pub watch: Vec<PathBuf>,
    /// Seconds.
    pub timeout: Option<NonZeroU64>,

    pub preset: Option<Preset>,
    pub task: Option<Task>,
    pub prefix: Option<String>,
    pub head: Option<String>,
    pub input: Option<Input>,
    pub template: Option<String>,
    pub max_length: Option<NonZeroUsize>,
    pub max_query_length: Option<NonZeroUsize>,
    pub whitespace: Option<Whitespace>,

    pub queries: Option<Vec<String>>,
    pub alternatives: Option<NonZeroUsize>,
    pub pooling: Option<Pooling>,
    pub scale: Option<f64>,

    /// Take a built-in model's softmax over only this many of its largest logits.
    pub softmax_top: Option<NonZeroUsize>,
}
