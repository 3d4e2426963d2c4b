//! GPT-2, and GPTBigCode, which is the first StarCoder's architecture and names its tensors alike.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::causal::{Causal, Layer, Positions, Projection};
use super::decoder::Decoder;
use super::layers::{FeedForward, Logits};
use super::network::Head;
use crate::config::Config;
use crate::ops::{Activation, Embedding, Heads, Linear, Norm, Scoring};
use crate::weights::Scope;

/// How one of the two differs from the other.
struct Variant {
    /// GPT-2 saves a layer's weight as `[inputs, outputs]`, which is the other way round from everything else.
    is_transposed: bool,
    order: HeadOrder,
    /// Whether the scores of the first layer are divided by 1, those of the second by 2, and so on.
    scales_by_layer: bool,
}

/// How the queries, keys and values lie in the outputs of `c_attn`, which gives all three.
#[derive(Clone, Copy, PartialEq)]
enum HeadOrder {
    /// Every head's query, then every key, and then every value.
    ByKind,
    /// The same, with one key and one value for all the heads.
    MultiQuery,
    /// The first head's query, key and value, and then the second's.
    ByHead,
}

pub(super) fn load_gpt2(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>) -> Result<Box<dyn Decoder>> {
    let scales_by_layer = config.get("scale_attn_by_inverse_layer_idx")?.unwrap_or(false);
    load(config, scope, head, Variant { is_transposed: true, order: HeadOrder::ByKind, scales_by_layer })
}

pub(super) fn load_bigcode(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>) -> Result<Box<dyn Decoder>> {
    let order = if config.get("multi_query")?.unwrap_or(true) { HeadOrder::MultiQuery } else { HeadOrder::ByHead };
    load(config, scope, head, Variant { is_transposed: false, order, scales_by_layer: false })
}

fn load(config: &Config, scope: &Scope<'_>, head: Option<Head<'_>>, variant: Variant) -> Result<Box<dyn Decoder>> {
    config.require("add_cross_attention", false)?;
    let width = config.size("n_embd")?;
    let inner = config.size_or("n_inner", 4 * width)?;
    let queries = config.size("n_head")?;
    ensure!(width % queries == 0, "{}: n_embd is not a multiple of n_head", config.path.display());
    let keys = if variant.order == HeadOrder::MultiQuery { 1 } else { queries };
    let heads = Heads { queries, keys, size: width / queries, causal: true };
    let activation = Activation::named(config.get::<String>("activation_function")?.as_deref().unwrap_or("gelu_new"))?;
    let epsilon = config.get("layer_norm_epsilon")?.unwrap_or(1e-5);
    let scale = if config.get("scale_attn_weights")?.unwrap_or(true) { (heads.size as f64).powf(-0.5) } else { 1.0 };
    let window = config.size("n_positions")?;

    let table = scope.at("wte");
    let words = Embedding::load(&table, config.size("vocab_size")?, width)?;
    let is_tied = config.get("tie_word_embeddings")?.unwrap_or(true);
    let logits = Logits { head, own: scope.parent().at("lm_head"), tied_to: is_tied.then_some(table) }.load(&words)?;
    let layer = |index: usize| {
        let scope = scope.at("h").at(index);
        // Older files hold the causal mask.
        scope.set_aside("attn.bias");
        scope.set_aside("attn.masked_bias");
        let linear = |name: &str, inputs, outputs| {
            let dense = Dense::read(&scope.at(name), inputs, outputs, &variant)?;
            anyhow::Ok(Linear::new(scope.engine(), &dense.weight, dense.bias)?)
        };
        let joined = Dense::read(&scope.at("attn.c_attn"), width, (queries + 2 * keys) * heads.size, &variant)?;
        let [query, key, value] = variant.order.places(heads).map(|places| {
            let dense = joined.of_heads(&places, heads.size);
            Linear::new(scope.engine(), &dense.weight, dense.bias)
        });
        let divisor = if variant.scales_by_layer { index + 1 } else { 1 };
        Ok(Layer {
            scoring: Scoring { scale: Some((scale / divisor as f64) as f32), ..Scoring::default() },
            attention_norm: Norm::layer(&scope.at("ln_1"), width, epsilon)?,
            query: Projection { linear: query?, head_norm: None },
            key: Projection { linear: key?, head_norm: None },
            value: value?,
            attention_output: linear("attn.c_proj", width, width)?,
            feed: FeedForward {
                norm: Norm::layer(&scope.at("ln_2"), width, epsilon)?,
                activation,
                gate: None,
                up: linear("mlp.c_fc", width, inner)?,
                down: linear("mlp.c_proj", inner, width)?,
            },
        })
    };
    Ok(Box::new(Causal {
        engine: scope.engine().clone(),
        window,
        heads,
        positions: Positions::Learnt(Embedding::load(&scope.at("wpe"), window, width)?),
        layers: (0..config.size("n_layer")?).into_par_iter().map(layer).collect::<Result<_>>()?,
        norm: Norm::layer(&scope.at("ln_f"), width, epsilon)?,
        words,
        logits,
    }))
}

impl HeadOrder {
    /// The places of the queries, of the keys and of the values, counted in heads.
    fn places(self, heads: Heads) -> [Vec<usize>; 3] {
        let first_value = heads.queries + heads.keys;
        match self {
            Self::ByKind | Self::MultiQuery => {
                [0..heads.queries, heads.queries..first_value, first_value..first_value + heads.keys]
                    .map(Iterator::collect)
            }
            Self::ByHead => [0, 1, 2].map(|kind| (0..heads.queries).map(|head| 3 * head + kind).collect()),
        }
    }
}

/// A layer's numbers, before they are packed.
struct Dense {
    /// `[outputs, inputs]`.
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl Dense {
    fn read(scope: &Scope<'_>, inputs: usize, outputs: usize, variant: &Variant) -> Result<Self> {
        let weight = match variant.is_transposed {
            true => scope.get_transposed("weight", outputs, inputs)?,
            false => scope.get("weight", &[outputs, inputs])?,
        };
        Ok(Self { weight, bias: scope.get("bias", &[outputs])? })
    }

    /// Only the outputs of the heads at these places.
    fn of_heads(&self, places: &[usize], head_size: usize) -> Self {
        let inputs = self.weight.len() / self.bias.len();
        let gather = |values: &[f32], count: usize| {
            places.iter().map(|place| &values[place * count..][..count]).collect::<Vec<_>>().concat()
        };
        Self { weight: gather(&self.weight, head_size * inputs), bias: gather(&self.bias, head_size) }
    }
}
