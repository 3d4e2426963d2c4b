use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use schemars::JsonSchema;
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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "model")]
pub struct ModelSettings {
    /// A hub id, a folder, a weight file, `builtin:NAME` or `replay`.
    pub source: Option<String>,
    /// A branch, tag or commit of a hub source.
    pub revision: Option<String>,
    /// Another place for config.json.
    pub config: Option<String>,
    /// Another folder or hub id for the tokenizer.
    pub tokenizer: Option<String>,
    /// What becomes of a sample that is longer than the model's window.
    pub overlong: Overlong,

    /// Instead of a source: a program that speaks the model protocol.
    pub command: Option<Vec<String>>,
    /// Further files whose change makes a command's results stale.
    pub watch: Vec<PathBuf>,
    /// Seconds that a command has to start, and to answer each batch.
    pub timeout: Option<NonZeroU64>,

    /// The settings of a well-known training script.
    pub preset: Option<Preset>,
    pub task: Option<Task>,
    /// The name under which the network's tensors lie.
    pub prefix: Option<String>,
    /// The name under which the head's tensors lie.
    pub head: Option<String>,
    pub input: Option<Input>,
    /// What surrounds `{code}` and `{query}`.
    pub template: Option<String>,
    /// In subwords.
    pub max_length: Option<NonZeroUsize>,
    pub max_query_length: Option<NonZeroUsize>,
    pub whitespace: Option<Whitespace>,

    /// The queries that a bi-encoder sets against a sample's own.
    pub queries: Option<Vec<String>>,
    /// Without queries: how many to draw from the dataset.
    pub alternatives: Option<NonZeroUsize>,
    pub pooling: Option<Pooling>,
    /// Multiplies a bi-encoder's cosines.
    pub scale: Option<f64>,

    /// Take a built-in model's softmax over only this many of its largest logits.
    pub softmax_top: Option<NonZeroUsize>,
}
