//! The layers of T5's encoder or decoder, which differ only in that the decoder's also attend to the prompt.

use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use rayon::prelude::*;

use crate::architectures::layers::{FeedForward, word};
use crate::architectures::past::{GrowingPasts, PastKeyValues};
use crate::config::Config;
use crate::engine::{Engine, select};
use crate::ops::{Activation, Attention, DistanceBias, Embedding, Heads, Linear, Norm, Scoring, Sequence};
use crate::weights::Scope;

pub(super) struct Sizes {
    pub(super) vocabulary: usize,
    pub(super) width: usize,
    inner_width: usize,
    encoder_layers: usize,
    decoder_layers: usize,
    heads: usize,
    head_size: usize,
    buckets: Buckets,
    activation: Activation,
    is_gated: bool,
    epsilon: f64,
}

/// Distances between a query and a key that share one learnt term of the score.
#[derive(Clone, Copy)]
struct Buckets {
    count: usize,
    /// All the distances from this one on are in the last bucket.
    reach: usize,
}

pub(super) struct Stack {
    pub(super) engine: Engine,
    heads: Heads,
    scoring: Scoring,
    words: Arc<Embedding>,
    layers: Vec<Layer>,
    norm: Norm,
}

struct Layer {
    attention: AttentionWeights,
    /// `None` in the encoder.
    prompt_attention: Option<AttentionWeights>,
    feed: FeedForward,
}

struct AttentionWeights {
    norm: Norm,
    query: Linear,
    key_value: Linear,
    output: Linear,
}

pub(super) struct DecoderInput {
    pub(super) ids: Vec<u32>,
    /// It has the prompt, and may have leading subwords of `ids`.
    pub(super) past: PastKeyValues,
    /// How many of the last subwords have their vectors read.
    pub(super) read: usize,
}

impl DecoderInput {
    pub(super) fn new_ids(&self) -> &[u32] {
        &self.ids[self.past.len()..]
    }
}

impl Sizes {
    pub(super) fn read(config: &Config) -> Result<Self> {
        let feed: String = config.get("feed_forward_proj")?.unwrap_or("relu".into());
        // Here alone, transformers takes "gelu" for the approximate one.
        let activation = if feed == "gated-gelu" { "gelu_new" } else { feed.trim_start_matches("gated-") };
        let buckets = Buckets {
            count: config.size_or("relative_attention_num_buckets", 32)?,
            reach: config.size_or("relative_attention_max_distance", 128)?,
        };
        ensure!(
            buckets.count >= 4 && (buckets.count / 2 + 1..=u16::MAX.into()).contains(&buckets.reach),
            "{}: relative_attention_max_distance does not fit relative_attention_num_buckets",
            config.path.display()
        );
        let encoder_layers = config.size("num_layers")?;
        Ok(Self {
            vocabulary: config.size("vocab_size")?,
            width: config.size("d_model")?,
            inner_width: config.size("d_ff")?,
            encoder_layers,
            decoder_layers: config.size_or("num_decoder_layers", encoder_layers)?,
            heads: config.size("num_heads")?,
            head_size: config.size("d_kv")?,
            buckets,
            activation: Activation::named(config.get::<String>("dense_act_fn")?.as_deref().unwrap_or(activation))?,
            is_gated: config.get("is_gated_act")?.unwrap_or(feed.starts_with("gated-")),
            epsilon: config.get("layer_norm_epsilon")?.unwrap_or(1e-6),
        })
    }
}

impl Buckets {
    /// `distance` is the key's position minus the query's. Half of the encoder's buckets are for later keys.
    fn of(self, distance: isize, is_decoder: bool) -> usize {
        let count = if is_decoder { self.count } else { self.count / 2 };
        let first = if distance > 0 && !is_decoder { count } else { 0 };
        let apart = distance.unsigned_abs();
        // Near distances have a bucket each, and from there the buckets widen.
        let exact = count / 2;
        if apart < exact {
            return first + apart;
        }
        // In f32, as in transformers, where the rounding decides the bucket of a distance that is on an edge.
        let share = (apart as f32 / exact as f32).ln() / (self.reach as f64 / exact as f64).ln() as f32;
        first + (exact + (share * (count - exact) as f32) as usize).min(count - 1)
    }
}

impl Stack {
    pub(super) fn load_encoder(scope: &Scope<'_>, sizes: &Sizes, shared: &Arc<Embedding>) -> Result<Self> {
        Self::load(scope, sizes, shared, false)
    }

    pub(super) fn load_decoder(scope: &Scope<'_>, sizes: &Sizes, shared: &Arc<Embedding>) -> Result<Self> {
        // The first T5 was published with this table, which nothing has ever read.
        scope.set_aside("block.0.layer.1.EncDecAttention.relative_attention_bias");
        Self::load(scope, sizes, shared, true)
    }

    fn load(scope: &Scope<'_>, sizes: &Sizes, shared: &Arc<Embedding>, is_decoder: bool) -> Result<Self> {
        let &Sizes { width, heads, buckets, .. } = sizes;
        // torch.save repeats the shared table for each stack.
        let table = scope.at("embed_tokens");
        let own = table.has("weight").then(|| Embedding::load(&table, sizes.vocabulary, width)).transpose()?;
        let words = own.filter(|own| own.values != shared.values).map_or_else(|| shared.clone(), Arc::new);

        // The first layer's terms serve them all.
        let terms =
            scope.get("block.0.layer.0.SelfAttention.relative_attention_bias.weight", &[buckets.count, heads])?;
        let term = |head: usize, distance: isize| terms[buckets.of(distance, is_decoder) * heads + head];
        let bias = Some(DistanceBias::new(heads, buckets.reach, term));

        let count = if is_decoder { sizes.decoder_layers } else { sizes.encoder_layers };
        let layer = |index| Layer::load(&scope.at("block").at(index).at("layer"), sizes, is_decoder);
        Ok(Self {
            engine: scope.engine().clone(),
            heads: Heads { queries: heads, keys: heads, size: sizes.head_size, causal: is_decoder },
            scoring: Scoring { bias, ..unscaled() },
            words,
            layers: (0..count).into_par_iter().map(layer).collect::<Result<_>>()?,
            norm: Norm::rms(&scope.at("final_layer_norm"), width, sizes.epsilon)?,
        })
    }

    pub(super) fn subword_bytes(&self) -> usize {
        self.layers.len() * 2 * self.heads.keys * self.heads.size * self.engine.dtype.size_in_bytes()
    }

    fn embed<'a>(&self, texts: impl Iterator<Item = &'a [u32]>) -> Result<Tensor> {
        let mut embedded = Vec::new();
        for &id in texts.flatten() {
            embedded.extend_from_slice(word(&self.words, id)?);
        }
        Ok(self.engine.matrix(embedded, self.words.width)?)
    }

    /// The encoder's rows for all the prompts, one after another.
    pub(super) fn encode(&self, prompts: &[&[u32]]) -> Result<Tensor> {
        let sequences = prompts.iter().map(|prompt| Sequence::whole(prompt.len()));
        let attention = Attention::with_scoring(&self.engine, self.heads, &self.scoring, sequences)?;
        let mut hidden = self.embed(prompts.iter().copied())?;
        for layer in &self.layers {
            let input = layer.attention.norm.forward(&hidden)?;
            let keys_values = layer.attention.key_value.forward(&input, Activation::Identity)?;
            hidden = layer.attention.add_to(&hidden, &input, &keys_values, &attention)?;
            hidden = layer.feed.add_to(&hidden)?;
        }
        Ok(self.norm.forward(&hidden)?)
    }

    /// The keys and values by which this decoder's layers see each prompt, from the encoder's rows.
    pub(super) fn pasts_of_prompts(&self, encoded: &Tensor, prompts: &[&[u32]]) -> Result<Vec<PastKeyValues>> {
        let mut by_prompt = vec![Vec::new(); prompts.len()];
        for weights in self.layers.iter().filter_map(|layer| layer.prompt_attention.as_ref()) {
            let keys_values = weights.key_value.forward(encoded, Activation::Identity)?;
            let mut start = 0;
            for (layers, prompt) in by_prompt.iter_mut().zip(prompts) {
                layers.push(keys_values.narrow(0, start, prompt.len())?);
                start += prompt.len();
            }
        }
        let past = |(layers, prompt): (Vec<Tensor>, &&[u32])| PastKeyValues::of_prompt(layers, prompt.len());
        Ok(by_prompt.into_iter().zip(prompts).map(past).collect())
    }

    /// The decoder's rows that are read, one input after another, and the past of each whole input.
    pub(super) fn decode(&self, inputs: &[&DecoderInput]) -> Result<(Tensor, Vec<PastKeyValues>)> {
        let mut hidden = self.embed(inputs.iter().map(|input| input.new_ids()))?;
        let mut pasts = GrowingPasts::new(inputs.iter().map(|input| (&input.past, input.new_ids().len())));
        let mut attentions = self.attentions(inputs, |input| input.new_ids().len())?;
        for (index, layer) in self.layers.iter().enumerate() {
            let mut input = layer.attention.norm.forward(&hidden)?;
            let keys_values = pasts.add_layer(&layer.attention.key_value.forward(&input, Activation::Identity)?)?;
            if index + 1 == self.layers.len() {
                let read = pasts.last_rows(inputs.iter().map(|input| input.read));
                hidden = select(&hidden, read.iter().copied())?;
                input = select(&input, read)?;
                attentions = self.attentions(inputs, |input| input.read)?;
            }
            hidden = layer.attention.add_to(&hidden, &input, &keys_values, &attentions.to_itself)?;
            if let Some(weights) = &layer.prompt_attention {
                let prompts: Vec<&Tensor> = inputs.iter().filter_map(|input| input.past.prompt_layer(index)).collect();
                let input = weights.norm.forward(&hidden)?;
                hidden = weights.add_to(&hidden, &input, &Tensor::cat(&prompts, 0)?, &attentions.to_prompt)?;
            }
            hidden = layer.feed.add_to(&hidden)?;
        }
        Ok((self.norm.forward(&hidden)?, pasts.finish()))
    }

    /// For so many of the last rows of each input.
    fn attentions(&self, inputs: &[&DecoderInput], rows: fn(&DecoderInput) -> usize) -> Result<DecoderAttentions> {
        let own = inputs.iter().map(|input| Sequence { queries: rows(input), keys: input.ids.len() });
        let prompts = inputs.iter().map(|input| Sequence { queries: rows(input), keys: input.past.prompt_length() });
        let sees_all = Heads { causal: false, ..self.heads };
        Ok(DecoderAttentions {
            to_itself: Attention::with_scoring(&self.engine, self.heads, &self.scoring, own)?,
            to_prompt: Attention::with_scoring(&self.engine, sees_all, &unscaled(), prompts)?,
        })
    }
}

struct DecoderAttentions {
    to_itself: Attention,
    to_prompt: Attention,
}

/// T5 does not divide its scores by the root of the head's size.
fn unscaled() -> Scoring {
    Scoring { scale: Some(1.0), ..Scoring::default() }
}

impl Layer {
    fn load(scope: &Scope<'_>, sizes: &Sizes, is_decoder: bool) -> Result<Self> {
        let &Sizes { width, inner_width, is_gated, .. } = sizes;
        let feed = scope.at(if is_decoder { 2 } else { 1 });
        let linear =
            |name: &str, inputs, outputs| Linear::load_unbiased(&feed.at("DenseReluDense").at(name), inputs, outputs);
        let load_prompt_attention = || AttentionWeights::load(&scope.at(1), "EncDecAttention", sizes);
        Ok(Self {
            attention: AttentionWeights::load(&scope.at(0), "SelfAttention", sizes)?,
            prompt_attention: is_decoder.then(load_prompt_attention).transpose()?,
            feed: FeedForward {
                norm: Norm::rms(&feed.at("layer_norm"), width, sizes.epsilon)?,
                activation: sizes.activation,
                gate: is_gated.then(|| linear("wi_0", width, inner_width)).transpose()?,
                up: linear(if is_gated { "wi_1" } else { "wi" }, width, inner_width)?,
                down: linear("wo", inner_width, width)?,
            },
        })
    }
}

impl AttentionWeights {
    fn load(part: &Scope<'_>, name: &str, sizes: &Sizes) -> Result<Self> {
        let scope = part.at(name);
        let width = sizes.width;
        let heads_width = sizes.heads * sizes.head_size;
        let mut key_value = scope.get("k.weight", &[heads_width, width])?;
        key_value.extend(scope.get("v.weight", &[heads_width, width])?);
        Ok(Self {
            norm: Norm::rms(&part.at("layer_norm"), width, sizes.epsilon)?,
            query: Linear::load_unbiased(&scope.at("q"), width, heads_width)?,
            key_value: Linear::new(scope.engine(), &key_value, vec![0.0; 2 * heads_width])?,
            output: Linear::load_unbiased(&scope.at("o"), heads_width, width)?,
        })
    }

    /// `input` is `hidden`, normed.
    fn add_to(&self, hidden: &Tensor, input: &Tensor, keys_values: &Tensor, attention: &Attention) -> Result<Tensor> {
        let queries = self.query.forward(input, Activation::Identity)?;
        Ok(self.output.add_to(hidden, &attention.forward(&queries, keys_values)?, None)?)
    }
}
