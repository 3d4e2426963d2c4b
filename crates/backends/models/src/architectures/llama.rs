//! Llama and the families that name their tensors as it does: Mistral, Qwen2, Qwen3 and StarCoder2.

use anyhow::{Result, bail, ensure};
use distract_core::excerpt;
use rayon::prelude::*;

use super::causal::{Causal, Layer, Positions, Projection};
use super::decoder::Decoder;
use super::layers::{FeedForward, Logits};
use super::network::Head;
use super::rope::Rope;
use crate::advice::OWN_SCRIPT;
use crate::config::Config;
use crate::ops::{Activation, Embedding, Heads, Linear, Norm, Scoring};
use crate::weights::Scope;

/// How a family differs from Llama, which is the default.
#[derive(Default)]
struct Variant {
    biases: Biases,
    norms_heads: bool,
    /// StarCoder2's layers are GPT-2's: layer norms, and a feed-forward part with no gate.
    has_gpt2_layers: bool,
    windows: Windows,
}

#[derive(Default)]
struct Biases {
    query_key_value: bool,
    attention_output: bool,
    feed: bool,
}

/// In a sliding layer, a subword sees only itself and those just before it.
#[derive(Default)]
struct Windows {
    /// How many it sees. `None` if no layer slides.
    size: Option<usize>,
    first_sliding_layer: usize,
    /// The config's `layer_types`, which overrides `first_sliding_layer`.
    kinds: Option<Vec<String>>,
}

pub(super) fn load_llama(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>) -> Result<Box<dyn Decoder>> {
    let attention = config.get("attention_bias")?.unwrap_or(false);
    let feed = config.get("mlp_bias")?.unwrap_or(false);
    let biases = Biases { query_key_value: attention, attention_output: attention, feed };
    load(config, scope, head, Variant { biases, ..Variant::default() })
}

pub(super) fn load_mistral(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>) -> Result<Box<dyn Decoder>> {
    let size = sliding_window(config, Some(USUAL_WINDOW))?;
    let windows = Windows { size, first_sliding_layer: 0, kinds: config.get("layer_types")? };
    load(config, scope, head, Variant { windows, ..Variant::default() })
}

pub(super) fn load_qwen2(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>) -> Result<Box<dyn Decoder>> {
    let biases = Biases { query_key_value: true, ..Biases::default() };
    load(config, scope, head, Variant { biases, windows: Windows::of_qwen(config)?, ..Variant::default() })
}

pub(super) fn load_qwen3(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>) -> Result<Box<dyn Decoder>> {
    let attention = config.get("attention_bias")?.unwrap_or(false);
    let biases = Biases { query_key_value: attention, attention_output: attention, feed: false };
    let windows = Windows::of_qwen(config)?;
    load(config, scope, head, Variant { biases, norms_heads: true, windows, ..Variant::default() })
}

pub(super) fn load_starcoder2(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>) -> Result<Box<dyn Decoder>> {
    let all = config.get("use_bias")?.unwrap_or(true);
    let biases = Biases { query_key_value: all, attention_output: all, feed: all };
    let windows = Windows { size: sliding_window(config, None)?, ..Windows::default() };
    load(config, scope, head, Variant { biases, has_gpt2_layers: true, windows, ..Variant::default() })
}

/// What transformers gives a Mistral or a Qwen whose config names none.
const USUAL_WINDOW: usize = 4_096;

/// A null is no window, whatever the default.
fn sliding_window(config: &Config, default: Option<usize>) -> Result<Option<usize>> {
    match config.fields.get("sliding_window") {
        None => Ok(default),
        Some(size) if size.is_null() => Ok(None),
        Some(_) => config.size("sliding_window").map(Some),
    }
}

impl Windows {
    fn of_qwen(config: &Config) -> Result<Self> {
        let slides = config.get("use_sliding_window")?.unwrap_or(false);
        Ok(Self {
            size: if slides { sliding_window(config, Some(USUAL_WINDOW))? } else { None },
            first_sliding_layer: config.get("max_window_layers")?.unwrap_or(28),
            kinds: config.get("layer_types")?,
        })
    }

    fn of_layer(&self, index: usize, config: &Config) -> Result<Option<usize>> {
        let Some(kinds) = &self.kinds else { return Ok(self.size.filter(|_| index >= self.first_sliding_layer)) };
        let shown = config.path.display();
        match (kinds.get(index).map(String::as_str), self.size) {
            (Some("full_attention"), _) => Ok(None),
            (Some("sliding_attention"), Some(size)) => Ok(Some(size)),
            (Some("sliding_attention"), None) => bail!("{shown} has a sliding layer in layer_types, and no window"),
            (Some(kind), _) => {
                bail!("{shown} has \"{}\" in layer_types, which is not supported; {OWN_SCRIPT}", excerpt(kind, 80))
            }
            (None, _) => bail!("{shown} has fewer layer_types than layers"),
        }
    }
}

fn load(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>, variant: Variant) -> Result<Box<dyn Decoder>> {
    let Variant { biases, norms_heads, has_gpt2_layers, windows } = variant;
    let width = config.size("hidden_size")?;
    let inner = config.size("intermediate_size")?;
    let queries = config.size("num_attention_heads")?;
    let keys = config.size_or("num_key_value_heads", queries)?;
    let size = config.size_or("head_dim", width / queries)?;
    ensure!(
        queries % keys == 0 && size > 0 && size % 2 == 0,
        "{}: its attention heads do not split into groups and pairs",
        config.path.display()
    );
    let rope = Rope::read(config, size)?;
    let usual_activation = if has_gpt2_layers { "gelu_pytorch_tanh" } else { "silu" };
    let activation = Activation::named(config.get::<String>("hidden_act")?.as_deref().unwrap_or(usual_activation))?;
    let norm = |scope: Scope<'_>, width| match has_gpt2_layers {
        true => Norm::layer(&scope, width, config.get("norm_epsilon")?.unwrap_or(1e-5)),
        false => Norm::rms(&scope, width, config.get("rms_norm_eps")?.unwrap_or(1e-6)),
    };

    // The largest tensors come first, while there is most room for their two copies.
    let table = scope.at("embed_tokens");
    let words = Embedding::load(&table, config.size("vocab_size")?, width)?;
    let is_tied = config.get("tie_word_embeddings")?.unwrap_or(has_gpt2_layers);
    let logits = Logits { head, own: scope.parent().at("lm_head"), tied_to: is_tied.then_some(table) }.load(&words)?;
    let layer = |index| {
        let scope = scope.at("layers").at(index);
        let linear = |name: &str, inputs, outputs, has_bias| match has_bias {
            true => Linear::load(&scope.at(name), inputs, outputs),
            false => Linear::load_unbiased(&scope.at(name), inputs, outputs),
        };
        let projection = |name: &str, norm_name: &str, heads: usize| {
            let head_norm = norms_heads.then(|| norm(scope.at(norm_name), size)).transpose()?;
            anyhow::Ok(Projection { linear: linear(name, width, heads * size, biases.query_key_value)?, head_norm })
        };
        let [up, down] = if has_gpt2_layers { ["mlp.c_fc", "mlp.c_proj"] } else { ["mlp.up_proj", "mlp.down_proj"] };
        Ok(Layer {
            scoring: Scoring { window: windows.of_layer(index, config)?, ..Scoring::default() },
            attention_norm: norm(scope.at("input_layernorm"), width)?,
            query: projection("self_attn.q_proj", "self_attn.q_norm", queries)?,
            key: projection("self_attn.k_proj", "self_attn.k_norm", keys)?,
            value: linear("self_attn.v_proj", width, keys * size, biases.query_key_value)?,
            attention_output: linear("self_attn.o_proj", queries * size, width, biases.attention_output)?,
            feed: FeedForward {
                norm: norm(scope.at("post_attention_layernorm"), width)?,
                activation,
                gate: (!has_gpt2_layers).then(|| linear("mlp.gate_proj", width, inner, biases.feed)).transpose()?,
                up: linear(up, width, inner, biases.feed)?,
                down: linear(down, inner, width, biases.feed)?,
            },
        })
    };
    Ok(Box::new(Causal {
        engine: scope.engine().clone(),
        window: config.size("max_position_embeddings")?,
        heads: Heads { queries, keys, size, causal: true },
        layers: (0..config.size("num_hidden_layers")?).into_par_iter().map(layer).collect::<Result<_>>()?,
        norm: norm(scope.at("norm"), width)?,
        positions: Positions::Rotary(rope),
        words,
        logits,
    }))
}
