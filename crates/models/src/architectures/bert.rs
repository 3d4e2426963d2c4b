//! BERT and RoBERTa on the tuned path.

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use distract_core::Pooling;
use rayon::prelude::*;

use super::{Network, Readout, mean};
use crate::config::Config;
use crate::ops::{Activation, Attention, LayerNorm, Linear, Rows, in_packed_batches};
use crate::subwords::Encoded;
use crate::weights::Scope;

struct Bert {
    embeddings: Embeddings,
    layers: Vec<Layer>,
    output: Output,
}

struct Embeddings {
    width: usize,
    words: Vec<f32>,
    positions: Vec<f32>,
    segments: Vec<f32>,
    norm: LayerNorm,
    /// RoBERTa counts positions from one past its padding id, and does not count that subword. BERT counts from 0.
    padding: Option<usize>,
}

struct Layer {
    heads: usize,
    activation: Activation,
    query: Linear,
    key_value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

enum Output {
    /// Both families' heads: a dense layer and tanh on the first row, then the logits.
    Head {
        dense: Box<Linear>,
        logits: Box<Linear>,
    },
    Pooled(Pooling),
}

pub(super) fn load_bert(config: &Config, encoder: &Scope<'_>, readout: Readout<'_>) -> Result<Box<dyn Network>> {
    load(config, encoder, readout, None)
}

pub(super) fn load_roberta(config: &Config, encoder: &Scope<'_>, readout: Readout<'_>) -> Result<Box<dyn Network>> {
    if let Readout::Head { head, .. } = &readout {
        ensure!(
            head.has("out_proj.weight"),
            "the head is one layer, not RoBERTa's own, and the file does not say what it reads; run it through model.command"
        );
    }
    load(config, encoder, readout, Some(config.get::<u16>("pad_token_id")?.unwrap_or(1).into()))
}

fn load(
    config: &Config,
    encoder: &Scope<'_>,
    readout: Readout<'_>,
    padding: Option<usize>,
) -> Result<Box<dyn Network>> {
    config.require("position_embedding_type", "absolute")?;
    config.require("is_decoder", false)?;
    let (width, heads) = (config.size("hidden_size")?, config.size("num_attention_heads")?);
    ensure!(width % heads == 0, "{}: hidden_size is not a multiple of num_attention_heads", config.path.display());
    let inner = config.size("intermediate_size")?;
    let activation = Activation::named(config.get::<String>("hidden_act")?.as_deref().unwrap_or("gelu"))?;
    let epsilon = config.get("layer_norm_eps")?.unwrap_or(1e-12);

    let scope = encoder.at("embeddings");
    let table = |name: &str, size: &str| scope.at(name).get("weight", &[config.size(size)?, width]);
    let embeddings = Embeddings {
        width,
        words: table("word_embeddings", "vocab_size")?,
        positions: table("position_embeddings", "max_position_embeddings")?,
        segments: table("token_type_embeddings", "type_vocab_size")?,
        norm: LayerNorm::load(&scope.at("LayerNorm"), width, epsilon)?,
        padding,
    };
    let layer = |index| {
        let scope = encoder.at("encoder.layer").at(index);
        let attention = scope.at("attention.self");
        Ok(Layer {
            heads,
            activation,
            query: Linear::load(&attention.at("query"), width, width)?,
            key_value: Linear::load_joined(&[&attention.at("key"), &attention.at("value")], width, width)?,
            attention_output: Linear::load(&scope.at("attention.output.dense"), width, width)?,
            attention_norm: LayerNorm::load(&scope.at("attention.output.LayerNorm"), width, epsilon)?,
            intermediate: Linear::load(&scope.at("intermediate.dense"), width, inner)?,
            output: Linear::load(&scope.at("output.dense"), inner, width)?,
            output_norm: LayerNorm::load(&scope.at("output.LayerNorm"), width, epsilon)?,
        })
    };
    let layers = (0..config.size("num_hidden_layers")?).into_par_iter().map(layer).collect::<Result<_>>()?;
    let output = match readout {
        Readout::Pooled(pooling) => Output::Pooled(pooling),
        Readout::Head { head, logits } => {
            let (dense, last) = if head.has("out_proj.weight") {
                (head.at("dense"), head.at("out_proj"))
            } else {
                (encoder.at("pooler.dense"), head)
            };
            Output::Head {
                dense: Linear::load(&dense, width, width)?.into(),
                logits: Linear::load(&last, width, logits)?.into(),
            }
        }
    };
    Ok(Box::new(Bert { embeddings, layers, output }))
}

impl Network for Bert {
    fn window(&self) -> usize {
        let Embeddings { positions, width, padding, .. } = &self.embeddings;
        (positions.len() / width).saturating_sub(padding.map_or(0, |padding| padding + 1))
    }

    fn forward(&self, inputs: &[&Encoded]) -> Result<Vec<Vec<f32>>> {
        in_packed_batches(inputs, |input| input.ids.len(), |batch| self.forward_packed(batch))
    }
}

impl Bert {
    fn forward_packed(&self, inputs: &[&Encoded]) -> Result<Vec<Vec<f32>>> {
        let lengths: Vec<usize> = inputs.iter().map(|input| input.ids.len()).collect();
        let reads_all_rows = matches!(self.output, Output::Pooled(Pooling::Mean));
        let mut hidden = self.embeddings.forward(inputs)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let rows = if reads_all_rows || index + 1 < self.layers.len() { Rows::All } else { Rows::First };
            hidden = layer.forward(&hidden, &lengths, rows)?;
        }
        Ok(match &self.output {
            Output::Head { dense, logits } => {
                logits.forward(&dense.forward(&hidden, Activation::Tanh)?, Activation::Identity)?.to_vec2()?
            }
            Output::Pooled(Pooling::Cls) => hidden.to_vec2()?,
            Output::Pooled(Pooling::Mean) => {
                let rows = hidden.to_vec2()?;
                starts(&lengths).zip(&lengths).map(|(start, length)| mean(&rows[start..start + length])).collect()
            }
        })
    }
}

fn starts(lengths: &[usize]) -> impl Iterator<Item = usize> {
    lengths.iter().scan(0, |start, length| Some(std::mem::replace(start, *start + length)))
}

impl Embeddings {
    fn forward(&self, inputs: &[&Encoded]) -> Result<Tensor> {
        let rows: usize = inputs.iter().map(|input| input.ids.len()).sum();
        let mut hidden = Vec::with_capacity(rows * self.width);
        for input in inputs {
            let mut counted = self.padding.map_or(0, |padding| padding + 1)..;
            for (&id, &segment) in input.ids.iter().zip(&input.segments) {
                let position = self.padding.filter(|&padding| padding == id as usize).or_else(|| counted.next());
                // RoBERTa's tokenizers give transformers no segments, whatever their template says.
                let segment = if self.padding.is_some() { 0 } else { segment as usize };
                let word = self
                    .row(&self.words, id as usize)
                    .context("a subword is not in the model; check model.tokenizer")?;
                let segment =
                    self.row(&self.segments, segment).context("the model has no second segment; set model.template")?;
                let position = position
                    .and_then(|position| self.row(&self.positions, position))
                    .context("the input is too long")?;
                hidden.extend(
                    word.iter().zip(segment).zip(position).map(|((word, segment), position)| word + segment + position),
                );
            }
        }
        self.norm.apply(&mut hidden);
        Ok(Tensor::from_vec(hidden, (rows, self.width), &Device::Cpu)?)
    }

    fn row<'a>(&self, table: &'a [f32], index: usize) -> Option<&'a [f32]> {
        table.chunks_exact(self.width).nth(index)
    }
}

impl Layer {
    fn forward(&self, hidden: &Tensor, lengths: &[usize], rows: Rows) -> Result<Tensor> {
        let keys_values = self.key_value.forward(hidden, Activation::Identity)?;
        let hidden = match rows {
            Rows::All => hidden.clone(),
            Rows::First => {
                hidden.index_select(&Tensor::from_iter(starts(lengths).map(|start| start as u32), &Device::Cpu)?, 0)?
            }
        };
        let queries = self.query.forward(&hidden, Activation::Identity)?;
        let context = Attention { heads: self.heads, lengths, rows }.forward(&queries, &keys_values)?;
        let hidden = self.attention_output.add_and_norm(&context, &hidden, &self.attention_norm)?;
        let inner = self.intermediate.forward(&hidden, self.activation)?;
        Ok(self.output.add_and_norm(&inner, &hidden, &self.output_norm)?)
    }
}
