//! A config for a bare `state_dict`: the sizes from its tensors, and the rest from a preset or `model.architecture`.

use anyhow::{Context, Result, anyhow};
use distract_core::{ArchitectureSettings, CheckpointModel, TaskDescription};
use serde_json::json;

use super::head::HeadShape;
use super::layout::{Inventory, plain_name};
use super::presets;
use crate::advice::toml_text;
use crate::architectures::{BERT, WORDS};
use crate::config::Config;
use crate::weights::{Scope, Weights};

/// What is known of the tokenizer when the config is found to be missing.
pub(super) enum TokenizerState {
    /// It puts special subwords around a text.
    Complete,
    NeedsTemplate,
    /// With a file beside the weights that could be it.
    Missing(Option<String>),
}

/// The sizes of a BERT or RoBERTa that its tensors give.
struct Sizes {
    vocabulary: usize,
    width: usize,
    inner_width: usize,
    layers: usize,
    positions: usize,
    segments: usize,
}

impl Sizes {
    fn of(encoder: &Scope<'_>) -> Option<Self> {
        let rows = |name: &str| encoder.shape(name).ok()?.first().copied();
        let has_layer = |index: &usize| encoder.at("encoder.layer").at(index).has("attention.self.query.weight");
        let sizes = Self {
            vocabulary: rows(WORDS)?,
            width: rows("encoder.layer.0.attention.self.query.weight")?,
            inner_width: rows("encoder.layer.0.intermediate.dense.weight")?,
            layers: (0..).take_while(has_layer).count(),
            positions: rows("embeddings.position_embeddings.weight")?,
            segments: rows("embeddings.token_type_embeddings.weight")?,
        };
        Some(sizes)
    }

    /// The usual values for a network of these sizes.
    fn guess(&self) -> ArchitectureSettings {
        // RoBERTa has two positions more than it reads.
        let is_roberta = self.segments == 1 || self.positions % 8 == 2;
        let heads = if self.width.is_multiple_of(64) {
            self.width / 64
        } else {
            (1..=8).rfind(|heads| self.width.is_multiple_of(*heads)).unwrap_or(1)
        };
        ArchitectureSettings {
            model_type: Some(if is_roberta { "roberta" } else { "bert" }.into()),
            num_attention_heads: heads.try_into().ok(),
            hidden_act: Some("gelu".into()),
            layer_norm_eps: Some(if is_roberta { 1e-5 } else { 1e-12 }),
            pad_token_id: None,
        }
    }
}

/// Fails with one message that asks for everything that is still unknown.
pub(super) fn config(weights: &Weights, model: &CheckpointModel, tokenizer: &TokenizerState) -> Result<Config> {
    let inventory = Inventory::of(weights, BERT);
    let chosen = model.prefix.as_deref().map(plain_name);
    let prefix =
        inventory.encoders.iter().find(|name| Some(**name) == chosen.as_deref()).or(inventory.encoders.first());
    let sizes = prefix.and_then(|prefix| Sizes::of(&weights.scope(prefix))).with_context(|| {
        format!(
            "found no config.json for {}, and only a BERT or a RoBERTa can do without; {}set model.config to the \
             file, or to a folder or hub id that has it",
            model.places.source,
            presets::offer(weights)
        )
    })?;
    let of_preset = model.preset.map(|preset| presets::script(preset).architecture(sizes.width));
    let known = either(&model.architecture, &of_preset.unwrap_or_default());
    let guessed = either(&known, &sizes.guess());
    if known != guessed {
        let lines = lines_to_add(weights, &inventory, model, tokenizer, &guessed, sizes.width);
        return Err(request(weights, model, &lines));
    }
    let is_roberta = known.model_type.as_ref().is_some_and(|name| name.ends_with("roberta"));
    let measured = json!({
        "vocab_size": sizes.vocabulary,
        "hidden_size": sizes.width,
        "intermediate_size": sizes.inner_width,
        "num_hidden_layers": sizes.layers,
        "max_position_embeddings": sizes.positions,
        "type_vocab_size": sizes.segments,
        "pad_token_id": is_roberta.then_some(1),
    });
    Config { path: "model.architecture".into(), fields: serde_json::from_value(measured)? }.overridden(&known)
}

/// Each value from `first`, or else from `second`.
fn either(first: &ArchitectureSettings, second: &ArchitectureSettings) -> ArchitectureSettings {
    ArchitectureSettings {
        model_type: first.model_type.clone().or(second.model_type.clone()),
        num_attention_heads: first.num_attention_heads.or(second.num_attention_heads),
        hidden_act: first.hidden_act.clone().or(second.hidden_act.clone()),
        layer_norm_eps: first.layer_norm_eps.or(second.layer_norm_eps),
        pad_token_id: first.pad_token_id.or(second.pad_token_id),
    }
}

/// Lines of a manifest with which the weights load.
fn lines_to_add(
    weights: &Weights,
    inventory: &Inventory<'_>,
    model: &CheckpointModel,
    tokenizer: &TokenizerState,
    architecture: &ArchitectureSettings,
    width: usize,
) -> Vec<String> {
    let values = json!(architecture);
    let values = values.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let values: Vec<String> = values.map(|(key, value)| format!("{key} = {value}")).collect();
    let mut lines = vec![format!("architecture = {{ {} }}", values.join(", "))];
    let mut add = |key: &str, value: &str| lines.push(format!("{key} = {}", toml_text(value)));

    if let TokenizerState::Missing(beside) = tokenizer {
        add("tokenizer", beside.as_deref().unwrap_or("A_FILE_FOLDER_OR_HUB_ID"));
    }
    if model.format.template.is_none() && !matches!(tokenizer, TokenizerState::Complete) {
        let is_bert = architecture.model_type.as_deref() == Some("bert");
        add("template", if is_bert { "[CLS] {code} [SEP]" } else { "<s> {code} </s>" });
    }
    if model.prefix.is_none() && inventory.needs_prefix() {
        add("prefix", inventory.encoders[0]);
    }
    let TaskDescription::Classification { head, input, pooling, .. } = &model.task else { return lines };
    let likeliest = inventory.heads.first().or(inventory.other_layers.first()).map(|name| name.to_string());
    let Some(name) = head.as_deref().map(plain_name).or(likeliest) else {
        add("task", "search");
        add("pooling", "mean");
        return lines;
    };
    if head.is_none() && inventory.heads.len() != 1 {
        add("head", &name);
    }
    let Ok(shape) = HeadShape::of(&weights.scope(&name)) else { return lines };
    let reads_two_programs = shape.inputs == 2 * width;
    if input.is_none() && reads_two_programs {
        add("input", "two-programs");
    }
    let is_stock = if reads_two_programs { HeadShape::is_stock_for_two_programs } else { HeadShape::is_stock };
    if pooling.is_none() && !is_stock(shape, &weights.scope(&name), &Config::default()).unwrap_or(false) {
        let has_pooler = weights.names().any(|name| name.ends_with("pooler.dense.weight"));
        add("pooling", if has_pooler && !shape.has_dense_layer { "pooler" } else { "cls" });
    }
    lines
}

fn request(weights: &Weights, model: &CheckpointModel, lines: &[String]) -> anyhow::Error {
    let mut preset = String::new();
    if let Some(fitting) = presets::fitting(weights).filter(|_| model.preset.is_none()) {
        let script = presets::script(fitting);
        preset = format!("If {} saved them, add to [model]:\n  preset = \"{fitting}\"\n", script.author);
        let needs = |key: &str| lines.iter().find(|line| line.starts_with(key)).map(|line| format!("  {line}\n"));
        // A network of another size than the published one has another vocabulary too.
        let is_published_size = script.knows_architecture_of(weights);
        if script.tokenizer.is_none() || !is_published_size {
            preset.extend(needs("tokenizer"));
        }
        if !is_published_size {
            preset.extend(needs("architecture"));
        }
    }
    anyhow!(
        "{} has no config.json, and its tensors give only the sizes.\n{preset}{} to [model]. The values are \
         guesses, and a wrong one gives wrong scores, so correct each from the training script:\n  {}\nSet max_length, \
         whitespace and classes too if that script cut the code, collapsed its whitespace or ordered the classes \
         otherwise, and prove the load with infer.reference",
        model.places.source,
        if preset.is_empty() { "Add these lines" } else { "Otherwise add these lines" },
        lines.join("\n  ")
    )
}
