//! A model as code reads it: only the settings that its kind has, in combinations that are known to be valid.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::{ArchitectureSettings, Device, Dtype, Input, Pooling, Preset, ServerKind, Whitespace};

/// What [`ModelSettings::describe`](crate::ModelSettings::describe) makes of a manifest's `[model]` section.
#[derive(Debug, Clone, PartialEq)]
pub enum ModelDescription {
    /// The scores that the dataset's own traces record.
    Replay,
    Command(CommandModel),
    Server(Box<ServerModel>),
    Builtin(BuiltinModel),
    Function(FunctionModel),
    Checkpoint(Box<CheckpointModel>),
}

/// A program that speaks the model protocol.
#[derive(Debug, Clone, PartialEq)]
pub struct CommandModel {
    /// Never empty.
    pub words: Vec<String>,
    pub watch: Vec<PathBuf>,
    pub timeout: Duration,
    /// The program learns it from its environment.
    pub max_length: Option<NonZeroUsize>,
    pub classes: Option<Vec<String>>,
    pub tokenizer: Option<ToldTokenizer>,
}

/// A generative model behind a server.
#[derive(Debug, Clone, PartialEq)]
pub struct ServerModel {
    /// With no slash at its end, and no part that could hold a key.
    pub url: String,
    /// The model's name at the server.
    pub name: String,
    pub revision: Option<String>,
    pub api_key_variable: Option<String>,
    /// `None` leaves it to be recognised.
    pub kind: Option<ServerKind>,
    pub concurrency: usize,
    pub retries: u32,
    /// The user's own fields for the body of each request.
    pub request: serde_json::Map<String, serde_json::Value>,
    pub timeout: Duration,
    /// It has `{code}` once.
    pub template: String,
    pub chat: Option<Chat>,
    pub max_length: Option<NonZeroUsize>,
    /// Whether a sample that is too long will be clipped, for which the server must count subwords.
    pub clips: bool,
    pub task: ServerTask,
    pub tokenizer: Option<ToldTokenizer>,
}

/// How a label is read from a server.
#[derive(Debug, Clone, PartialEq)]
pub enum ServerTask {
    Completion {
        /// In subwords.
        length: NonZeroUsize,
    },
    Prompt {
        /// At least two, which differ in more than the spaces around them.
        words: Vec<String>,
        classes: Option<Vec<String>>,
        /// How many of the likeliest subwords the server is to list.
        alternatives: usize,
    },
}

/// A function that the Python package supplies. Its source is `python:NAME`.
#[derive(Debug, Clone, PartialEq)]
pub struct FunctionModel {
    /// Only for showing.
    pub name: String,
    pub max_length: Option<NonZeroUsize>,
    pub classes: Option<Vec<String>>,
    pub tokenizer: Option<ToldTokenizer>,
}

/// One of the paper's small architectures.
#[derive(Debug, Clone, PartialEq)]
pub struct BuiltinModel {
    /// `builtin:NAME`, or a folder with other weights for one.
    pub source: String,
    pub softmax_top: Option<NonZeroUsize>,
    pub classes: Option<Vec<String>>,
    pub compute: Compute,
}

/// A transformers model, or the `state_dict` of one. What is `None` is left to its preset, and then to its files.
#[derive(Debug, Clone, PartialEq)]
pub struct CheckpointModel {
    pub places: CheckpointPlaces,
    pub preset: Option<Preset>,
    pub architecture: ArchitectureSettings,
    /// The name under which the network's tensors lie.
    pub prefix: Option<String>,
    /// Above 0.
    pub lora_alpha: Option<f64>,
    pub training: TrainingFacts,
    pub format: InputFormat,
    pub task: TaskDescription,
    pub reuse_megabytes: Option<usize>,
    pub compute: Compute,
}

/// Where a checkpoint's files are.
#[derive(Debug, Clone, PartialEq)]
pub struct CheckpointPlaces {
    pub source: String,
    pub revision: Option<String>,
    pub sha256: Option<String>,
    pub config: Option<String>,
    pub tokenizer: Option<String>,
    pub tokenizer_sha256: Option<String>,
    /// The model that a LoRA adapter was trained on.
    pub base: Option<String>,
}

/// The tokenizer of a model that is no checkpoint. It tells the model's subwords, and has no part in an answer.
#[derive(Debug, Clone, PartialEq)]
pub struct ToldTokenizer {
    pub place: String,
    pub sha256: Option<String>,
    pub lower_case: Option<bool>,
}

impl ModelDescription {
    pub fn told_tokenizer(&self) -> Option<&ToldTokenizer> {
        match self {
            Self::Command(model) => model.tokenizer.as_ref(),
            Self::Server(model) => model.tokenizer.as_ref(),
            Self::Function(model) => model.tokenizer.as_ref(),
            Self::Replay | Self::Builtin(_) | Self::Checkpoint(_) => None,
        }
    }
}

/// What the user states about a checkpoint's training, where its files leave that in doubt.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TrainingFacts {
    pub lora_merged: Option<bool>,
    /// Names of layers, each of which stands for all the tensors under it.
    pub unused: Vec<String>,
    pub as_transformers: bool,
    pub spare_subwords: Option<usize>,
    pub lower_case: Option<bool>,
    /// 4 or 5.
    pub transformers_version: Option<u8>,
}

/// How code becomes a checkpoint's input.
#[derive(Debug, Clone, PartialEq)]
pub struct InputFormat {
    pub template: Option<String>,
    pub max_length: Option<NonZeroUsize>,
    pub max_query_length: Option<NonZeroUsize>,
    pub whitespace: Option<Whitespace>,
    pub chat: Option<Chat>,
}

/// The input is a user's message, which goes through the checkpoint's chat template.
#[derive(Debug, Clone, PartialEq)]
pub struct Chat {
    pub system: Option<String>,
}

/// How a label is read from a checkpoint.
#[derive(Debug, Clone, PartialEq)]
pub enum TaskDescription {
    Classification {
        /// The name under which the head's tensors lie.
        head: Option<String>,
        input: Option<Input>,
        /// The vector that a head of the user's own reads.
        pooling: Option<Pooling>,
        classes: Option<Vec<String>>,
    },
    Search(SearchTask),
    Completion {
        /// In subwords.
        length: NonZeroUsize,
        /// Whether the user has chosen to disregard the checkpoint's own way of decoding.
        is_greedy: bool,
    },
    Prompt {
        /// At least two.
        words: Vec<String>,
        classes: Option<Vec<String>>,
    },
}

/// A bi-encoder, whose label is the query that the code matches best.
#[derive(Debug, Clone, PartialEq)]
pub struct SearchTask {
    pub competitors: Competitors,
    pub pooling: Option<Pooling>,
    /// Above 0.
    pub scale: f64,
    pub query_prompt: Option<String>,
    pub code_prompt: Option<String>,
}

/// The queries that a bi-encoder sets against a sample's own.
#[derive(Debug, Clone, PartialEq)]
pub enum Competitors {
    Listed(Vec<String>),
    /// So many of the dataset's, by the seed.
    Drawn(usize),
}

/// Where, and in which numbers, a network is computed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Compute {
    pub device: Device,
    pub dtype: Dtype,
    pub batch_subwords: Option<NonZeroUsize>,
}
