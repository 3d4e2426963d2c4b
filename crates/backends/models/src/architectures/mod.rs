//! The architectures, each with the families of checkpoints that it loads.

mod bert;
mod causal;
mod deberta;
mod decoder;
mod gpt2;
mod layers;
mod llama;
mod modernbert;
mod network;
mod past;
mod rope;
mod stock;
mod t5;

use anyhow::{Context, Result, bail, ensure};
use distract_core::{CheckpointModel, Input, TaskDescription, excerpt};
use serde_json::{Value, json};

pub(crate) use self::decoder::{Decoder, Output, Pass};
pub(crate) use self::network::{Head, Network, Readout};
pub(crate) use self::past::{PastKeyValues, Reuse};
use crate::advice::{self, OWN_SCRIPT};
use crate::config::Config;
use crate::weights::Scope;

pub(crate) const WORDS: &str = "embeddings.word_embeddings.weight";
pub(crate) const T5_WORDS: &str = "shared.weight";

pub(crate) const BERT: TensorNames = TensorNames::new(WORDS, &["embeddings", "encoder"]).wrapped_as("encoder.roberta");
const DISTILBERT: TensorNames = TensorNames::new(WORDS, &["embeddings", "transformer"]);
const MODERNBERT: TensorNames = TensorNames::new("embeddings.tok_embeddings.weight", &["embeddings", "layers"]);
const LLAMA: TensorNames = TensorNames::new("embed_tokens.weight", &["embed_tokens", "layers"]);
const GPT2: TensorNames = TensorNames::new("wte.weight", &["wte", "wpe", "h"]);
const T5: TensorNames = TensorNames::new(T5_WORDS, &["shared", "encoder", "decoder"]).wrapped_as("encoder");

/// A model type that can both write and be read by a head has a line for each.
static ARCHITECTURES: &[Architecture] = &[
    Architecture { model_type: "bert", names: BERT, load: Load::Encoder(bert::load_bert) },
    Architecture { model_type: "roberta", names: BERT, load: Load::Encoder(bert::load_roberta) },
    Architecture { model_type: "xlm-roberta", names: BERT, load: Load::Encoder(bert::load_roberta) },
    Architecture { model_type: "distilbert", names: DISTILBERT, load: Load::Encoder(bert::load_distilbert) },
    Architecture { model_type: "modernbert", names: MODERNBERT, load: Load::Encoder(modernbert::load) },
    Architecture { model_type: "deberta-v2", names: BERT, load: Load::Encoder(deberta::load) },
    Architecture { model_type: "llama", names: LLAMA, load: Load::Decoder(llama::load_llama) },
    Architecture { model_type: "mistral", names: LLAMA, load: Load::Decoder(llama::load_mistral) },
    Architecture { model_type: "qwen2", names: LLAMA, load: Load::Decoder(llama::load_qwen2) },
    Architecture { model_type: "qwen3", names: LLAMA, load: Load::Decoder(llama::load_qwen3) },
    Architecture { model_type: "starcoder2", names: LLAMA, load: Load::Decoder(llama::load_starcoder2) },
    Architecture { model_type: "gpt2", names: GPT2, load: Load::Decoder(gpt2::load_gpt2) },
    Architecture { model_type: "gpt_bigcode", names: GPT2, load: Load::Decoder(gpt2::load_bigcode) },
    Architecture { model_type: "t5", names: T5, load: Load::Encoder(t5::load_reader) },
    Architecture { model_type: "t5", names: T5, load: Load::Decoder(t5::load_writer) },
];

/// How a network is recognised among a file's tensors.
#[derive(Clone, Copy)]
pub(crate) struct TensorNames {
    /// The tensor by which it is found.
    pub(crate) embeddings: &'static str,
    /// How the names of its layers start, after its prefix.
    pub(crate) parts: &'static [&'static str],
    /// The prefix that a well-known training script's class gives it. Such a script has its own form of input.
    pub(crate) wrapped: Option<&'static str>,
}

impl TensorNames {
    const fn new(embeddings: &'static str, parts: &'static [&'static str]) -> Self {
        Self { embeddings, parts, wrapped: None }
    }

    const fn wrapped_as(self, prefix: &'static str) -> Self {
        Self { wrapped: Some(prefix), ..self }
    }
}

pub(crate) type LoadEncoder = fn(&Config, &Scope<'_>, Readout<'_>) -> Result<Box<dyn Network>>;
/// Without a head, the logits are those of the next subword.
pub(crate) type LoadDecoder = fn(&Config, &Scope<'_>, Option<Head<'_>>) -> Result<Box<dyn Decoder>>;

#[derive(Clone, Copy)]
pub(crate) enum Load {
    Encoder(LoadEncoder),
    Decoder(LoadDecoder),
}

pub(crate) struct Architecture {
    model_type: &'static str,
    pub(crate) names: TensorNames,
    pub(crate) load: Load,
}

impl Architecture {
    pub(crate) fn is_generative(&self) -> bool {
        matches!(self.load, Load::Decoder(_))
    }

    /// Whether its model type has both kinds of line.
    pub(crate) fn is_encoder_decoder(&self) -> bool {
        ARCHITECTURES.iter().filter(|other| other.model_type == self.model_type).count() > 1
    }

    /// Refuses settings that are for the other kind of architecture.
    fn check(&self, model: &CheckpointModel) -> Result<()> {
        let name = self.model_type;
        let foreign = if self.is_generative() { setting_for_encoders(model) } else { setting_for_decoders(model) };
        let Some(setting) = foreign else { return Ok(()) };
        ensure!(!self.is_encoder_decoder(), "{setting} does not go with a \"{name}\" in this task; remove it");
        let kind = if self.is_generative() { "an encoder" } else { "a generative model" };
        bail!("{setting} is for {kind}, and a \"{name}\" is not one; remove it, or check model.source")
    }
}

fn setting_for_encoders(model: &CheckpointModel) -> Option<&'static str> {
    match model.task {
        _ if model.preset.is_some() => Some("model.preset"),
        _ if model.format.max_query_length.is_some() => Some("model.max_query_length"),
        TaskDescription::Search(_) => Some("model.task = \"search\""),
        TaskDescription::Classification { pooling: Some(_), .. } => Some("model.pooling"),
        TaskDescription::Classification { input: Some(Input::TwoPrograms), .. } => Some("this model.input"),
        _ => None,
    }
}

fn setting_for_decoders(model: &CheckpointModel) -> Option<&'static str> {
    match model.task {
        TaskDescription::Completion { .. } => Some("completion (model.task or model.max_new_tokens)"),
        TaskDescription::Prompt { .. } => Some("a prompt (model.task or model.labels; a head's are model.classes)"),
        _ if model.format.chat.is_some() => Some("model.chat"),
        _ if model.reuse_megabytes.is_some() => Some("model.reuse_megabytes"),
        _ => None,
    }
}

/// The config's architecture, if we compute it and it can do what the manifest asks.
pub(crate) fn named(config: &Config, model: &CheckpointModel) -> Result<&'static Architecture> {
    config.check_no_own_code(&model.training)?;
    let shown = config.path.display();
    let mut known: Vec<&str> = ARCHITECTURES.iter().map(|architecture| architecture.model_type).collect();
    known.dedup();
    let known = known.join(", ");
    let model_type = config.model_type()?.with_context(|| format!("{shown} has no model_type; add one of: {known}"))?;
    let writes = matches!(model.task, TaskDescription::Completion { .. } | TaskDescription::Prompt { .. });
    let lines = ARCHITECTURES.iter().filter(|architecture| architecture.model_type == model_type);
    let Some(architecture) = lines.max_by_key(|architecture| architecture.is_generative() == writes) else {
        // The adapter runs nothing but a sequence classifier with a trained head.
        let advice = if config.is_sequence_classifier()? { advice::adapter(model) } else { OWN_SCRIPT.into() };
        let model_type = excerpt(&model_type, 80);
        bail!("{shown}: the architecture \"{model_type}\" is not supported (supported: {known}); {advice}");
    };
    architecture.check(model)?;
    config.require("quantization_config", Value::Null)?;
    config.require("pruned_heads", json!({}))?;
    config.require("is_causal", architecture.is_generative())?;
    Ok(architecture)
}
