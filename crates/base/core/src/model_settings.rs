use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::choices;
use crate::label::deserialize_labels;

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
    /// A remedy that changes each program before the model reads it.
    Preprocessing {
        /// Gives the findings of another run neutral names.
        Neutralise = "neutralise",
        /// Drops comments and unused locals, and names locals by their order.
        Normalise = "normalise",
    }
}

choices! {
    /// The settings of a well-known training script.
    Preset {
        CodeBertSearch = "codebert-search",
        CodeXGlueDefect = "codexglue-defect",
        LineVul = "linevul",
        UniXcoder = "unixcoder",
        CompressorDefect = "compressor-defect",
        CompressorClone = "compressor-clone",
        CodeXGlueClone = "codexglue-clone",
        CodeT5Defect = "codet5-defect",
    }
}

choices! {
    Task {
        Classification = "classification",
        /// A bi-encoder: the label is the query that the code matches best.
        Search = "search",
        /// A generative model: the label is its greedy continuation of the code.
        Completion = "completion",
        /// A generative model: the label is the word that it prefers after a prompt.
        Prompt = "prompt",
    }
}

choices! {
    #[derive(Default)]
    Device {
        #[default]
        Cpu = "cpu",
        /// The first NVIDIA GPU that the process may see.
        Cuda = "cuda",
    }
}

choices! {
    /// The numbers that a model computes with, whatever its weights are stored as.
    #[derive(Default)]
    Dtype { #[default] F32 = "f32", F16 = "f16", Bf16 = "bf16" }
}

choices! {
    /// What a classifier reads.
    Input {
        Code = "code",
        /// The query and the code, as one text.
        Pair = "pair",
        /// The code and the query, each a program that is encoded alone. The head reads their vectors in that order.
        TwoPrograms = "two-programs",
    }
}

choices! {
    Whitespace {
        Keep = "keep",
        /// Each run of whitespace becomes one space, and none is left at the ends.
        Collapse = "collapse",
        /// Each line end becomes a space, and no whitespace is left at the end.
        OneLine = "one-line",
    }
}

choices! {
    /// How an encoder makes one vector of a text.
    Pooling {
        Mean = "mean",
        /// The first row of the last layer.
        Cls = "cls",
        /// That row after BERT's own dense layer and tanh, which transformers calls `pooler_output`. For a T5, the
        /// decoder's vector for the subword that closes the text.
        Pooler = "pooler",
    }
}

choices! {
    /// The program behind `model.url`, which decides what it can be asked.
    ServerKind {
        Vllm = "vllm",
        LlamaCpp = "llama.cpp",
        Ollama = "ollama",
        /// Any other, of which nothing is asked beyond the OpenAI API.
        OpenAi = "openai",
    }
}

/// The manifest's `model.architecture`: the keys of a config.json that a network's tensors cannot tell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(inline)]
pub struct ArchitectureSettings {
    pub model_type: Option<String>,
    pub num_attention_heads: Option<NonZeroUsize>,
    pub hidden_act: Option<String>,
    pub layer_norm_eps: Option<f64>,
    pub pad_token_id: Option<u32>,
}

/// The manifest's `[model]` section. `docs/manifest.md` describes each key.
///
/// This is the form in which users write it. [`describe`](Self::describe) gives the form that code should read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "model")]
pub struct ModelSettings {
    /// A hub id, a folder, a weight file or its URL, `builtin:NAME` or `replay`.
    #[schemars(extend("x-affects-results" = false))]
    pub source: Option<String>,
    /// A branch, tag or commit of a hub source. For a server, your own name for the weights that it has now.
    #[schemars(extend("x-affects-results" = false))]
    pub revision: Option<String>,
    /// Another place for config.json.
    #[schemars(extend("x-affects-results" = false))]
    pub config: Option<String>,
    /// A file, folder, hub id or URL for the tokenizer. With a command, a server or a function, it tells the subwords.
    #[schemars(extend("x-affects-results" = false))]
    pub tokenizer: Option<String>,
    /// What becomes of a sample that is longer than the model's window.
    #[schemars(extend("x-affects-results" = false))]
    pub overlong: Overlong,
    /// Changes each program before the model reads it.
    pub remedy: Option<Preprocessing>,
    /// For the remedy neutralise: the folder of the run whose findings get neutral names.
    #[schemars(extend("x-affects-results" = false))]
    pub findings: Option<PathBuf>,

    /// Instead of a source: a program that speaks the model protocol.
    #[schemars(extend("x-affects-results" = false))]
    pub command: Option<Vec<String>>,
    /// Further files whose change makes a command's results stale.
    #[schemars(extend("x-affects-results" = false))]
    pub watch: Vec<PathBuf>,
    /// Seconds that a command has to start and to answer each batch, or a server to answer a request.
    #[schemars(extend("x-affects-results" = false))]
    pub timeout: Option<NonZeroU64>,

    /// A server with the OpenAI API, such as `http://127.0.0.1:8080/v1`. `source` is then the model's name there.
    #[schemars(extend("x-affects-results" = false))]
    pub url: Option<String>,
    /// The name of the environment variable that holds the server's key.
    #[schemars(extend("x-affects-results" = false))]
    pub api_key_variable: Option<String>,
    /// The program behind the URL, if it is not to be recognised from its replies.
    #[schemars(extend("x-affects-results" = false))]
    pub server: Option<ServerKind>,
    /// The most requests that a server is sent at once.
    #[schemars(extend("x-affects-results" = false))]
    pub concurrency: Option<NonZeroUsize>,
    /// How often a request is sent again while a server is busy or away.
    #[schemars(extend("x-affects-results" = false))]
    pub retries: Option<u32>,
    /// Further fields for the body of each request to a server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<serde_json::Map<String, serde_json::Value>>,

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
    /// Without queries: how many to draw from the dataset. For a server, how many likely subwords it is to list.
    pub alternatives: Option<NonZeroUsize>,
    pub pooling: Option<Pooling>,
    /// Multiplies a bi-encoder's cosines.
    pub scale: Option<f64>,

    /// The length of a completion, in subwords.
    pub max_new_tokens: Option<NonZeroUsize>,
    /// The words that may follow a prompt, in the order of their class indices.
    pub labels: Option<Vec<String>>,
    /// Sends the template as a user's message, through the checkpoint's chat template.
    pub chat: bool,
    /// With chat: the system message.
    pub system: Option<String>,
    /// The memory in which a generative model keeps the keys and values of earlier inputs.
    #[schemars(extend("x-affects-results" = false))]
    pub reuse_megabytes: Option<usize>,

    pub device: Device,
    pub dtype: Dtype,
    /// The most subwords in one forward pass.
    #[schemars(extend("x-affects-results" = false))]
    pub batch_subwords: Option<NonZeroUsize>,

    /// Take a built-in model's softmax over only this many of its largest logits.
    pub softmax_top: Option<NonZeroUsize>,

    /// The checksum of the weight file.
    #[schemars(extend("x-affects-results" = false))]
    pub sha256: Option<String>,
    /// The checksum of the tokenizer's file.
    #[schemars(extend("x-affects-results" = false))]
    pub tokenizer_sha256: Option<String>,
    /// The dataset's label for each of the model's classes, in the model's order.
    #[serde(deserialize_with = "deserialize_labels")]
    pub classes: Option<Vec<String>>,
    /// For weights with no config.json: what their tensors cannot tell.
    pub architecture: Option<ArchitectureSettings>,
    /// The text that a bi-encoder reads before a query.
    pub query_prompt: Option<String>,
    /// The text that a bi-encoder reads before the code.
    pub code_prompt: Option<String>,
    /// Completes with the likeliest subwords, though generation_config.json asks for penalties or a search.
    pub greedy: bool,
    /// For a LoRA adapter: the folder, hub id, weight file or URL of the model that it was trained on.
    #[schemars(extend("x-affects-results" = false))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// For a LoRA with no adapter_config.json: the `lora_alpha` that it was trained with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lora_alpha: Option<f64>,

    /// Whether a LoRA's changes are already in the weights that it is saved with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lora_merged: Option<bool>,
    /// The names of layers in the weights that have no part in a prediction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unused: Option<Vec<String>>,
    /// That the model computes what transformers' own class does, though its files suggest code of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_transformers: Option<bool>,
    /// How many of the model's subword vectors belong to no subword.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spare_subwords: Option<usize>,
    /// Whether the model was trained on text in lower case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower_case: Option<bool>,
    /// The release of transformers that the model was trained with: 4 or 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transformers_version: Option<u8>,
}

impl ModelSettings {
    /// Whether the query is a second program, as it is for a clone detector.
    pub fn reads_two_programs(&self) -> bool {
        let is_clone_preset = matches!(self.preset, Some(Preset::CompressorClone | Preset::CodeXGlueClone));
        self.input.map_or(is_clone_preset, |input| input == Input::TwoPrograms)
    }

    /// The task that is set, or else the one that the other settings imply.
    pub fn task(&self) -> Task {
        self.task.unwrap_or(match self {
            Self { preset: Some(Preset::UniXcoder), .. } => Task::Search,
            Self { labels: Some(_), .. } => Task::Prompt,
            Self { max_new_tokens: Some(_), .. } => Task::Completion,
            _ => Task::Classification,
        })
    }
}
