//! The network of every decoder that has no encoder. `llama.rs` and `gpt2.rs` fill it from their families' files.

use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::Tensor;

use super::decoder::{Decoder, Output, Pass};
use super::layers::{FeedForward, word};
use super::past::GrowingPasts;
use super::rope::{Rope, Rotation};
use crate::engine::{Engine, select, to_rows};
use crate::ops::{Activation, Attention, Embedding, Heads, Linear, Norm, Scoring, Sequence};

pub(super) struct Causal {
    pub(super) engine: Engine,
    pub(super) window: usize,
    pub(super) heads: Heads,
    pub(super) words: Embedding,
    pub(super) positions: Positions,
    pub(super) layers: Vec<Layer>,
    pub(super) norm: Norm,
    pub(super) logits: Linear,
}

/// How the network is told where a subword stands.
pub(super) enum Positions {
    /// Its queries and keys are turned by an angle.
    Rotary(Rope),
    /// A vector is added to its own.
    Learnt(Embedding),
}

pub(super) struct Layer {
    pub(super) scoring: Scoring,
    pub(super) attention_norm: Norm,
    pub(super) query: Projection,
    pub(super) key: Projection,
    pub(super) value: Linear,
    pub(super) attention_output: Linear,
    pub(super) feed: FeedForward,
}

/// What gives a layer's queries, or its keys.
pub(super) struct Projection {
    pub(super) linear: Linear,
    /// Qwen3 norms each head by itself.
    pub(super) head_norm: Option<Norm>,
}

impl Decoder for Causal {
    fn window(&self) -> usize {
        self.window
    }

    fn subword_bytes(&self) -> usize {
        self.layers.len() * 2 * self.heads.keys * self.heads.size * self.engine.dtype.size_in_bytes()
    }

    fn forward(&self, passes: &[Pass]) -> Result<Vec<Output>> {
        // Padded attention takes memory for the past too.
        let rows = |pass: &Pass| if self.engine.is_tuned { pass.new_positions().len() } else { pass.ids.len() };
        self.engine.in_batches(&passes.iter().collect::<Vec<_>>(), rows, |batch| self.forward_packed(batch))
    }
}

/// Which of an input's positions a layer computes.
type Wanted = fn(&Pass) -> Range<usize>;

impl Causal {
    fn forward_packed(&self, passes: &[&Pass]) -> Result<Vec<Output>> {
        let mut hidden = self.embed(passes)?;
        let mut pasts = GrowingPasts::new(passes.iter().map(|pass| (&pass.past, pass.new_positions().len())));
        let mut rotation = self.rotation(passes, Pass::new_positions)?;
        let mut scoring = &self.layers[0].scoring;
        let mut attention = self.attention(passes, Pass::new_positions, scoring)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let mut input = layer.attention_norm.forward(&hidden)?;
            let keys = layer.key.forward(&input, self.heads, rotation.as_ref())?;
            let values = layer.value.forward(&input, Activation::Identity)?;
            let keys_values = pasts.add_layer(&Tensor::cat(&[keys, values], 1)?)?;
            if index + 1 == self.layers.len() {
                let read = pasts.last_rows(passes.iter().map(|pass| pass.read));
                hidden = select(&hidden, read.iter().copied())?;
                input = select(&input, read)?;
                rotation = self.rotation(passes, Pass::read_positions)?;
                attention = self.attention(passes, Pass::read_positions, &layer.scoring)?;
            } else if layer.scoring.window != scoring.window || layer.scoring.scale != scoring.scale {
                scoring = &layer.scoring;
                attention = self.attention(passes, Pass::new_positions, scoring)?;
            }
            let queries = layer.query.forward(&input, self.heads, rotation.as_ref())?;
            hidden = layer.attention_output.add_to(&hidden, &attention.forward(&queries, &keys_values)?, None)?;
            hidden = layer.feed.add_to(&hidden)?;
        }
        let logits = to_rows(&self.logits.forward(&self.norm.forward(&hidden)?, Activation::Identity)?)?;
        Ok(Output::share_out(logits, passes.iter().map(|pass| pass.read), pasts.finish()))
    }

    fn embed(&self, passes: &[&Pass]) -> Result<Tensor> {
        let mut embedded = Vec::new();
        for pass in passes {
            for position in pass.new_positions() {
                let word = word(&self.words, pass.ids[position])?;
                match &self.positions {
                    Positions::Rotary(_) => embedded.extend_from_slice(word),
                    Positions::Learnt(table) => {
                        let place = table.get(position).context("the input is too long")?;
                        embedded.extend(word.iter().zip(place).map(|(word, place)| word + place));
                    }
                }
            }
        }
        Ok(self.engine.matrix(embedded, self.words.width)?)
    }

    fn attention(&self, passes: &[&Pass], wanted: Wanted, scoring: &Scoring) -> Result<Attention> {
        let sequences = passes.iter().map(|pass| Sequence { queries: wanted(pass).len(), keys: pass.ids.len() });
        Ok(Attention::with_scoring(&self.engine, self.heads, scoring, sequences)?)
    }

    fn rotation(&self, passes: &[&Pass], wanted: Wanted) -> Result<Option<Rotation>> {
        let Positions::Rotary(rope) = &self.positions else { return Ok(None) };
        rope.at(&self.engine, passes.iter().flat_map(|pass| wanted(pass))).map(Some)
    }
}

impl Projection {
    fn forward(&self, input: &Tensor, heads: Heads, rotation: Option<&Rotation>) -> candle_core::Result<Tensor> {
        let mut output = self.linear.forward(input, Activation::Identity)?;
        if let Some(norm) = &self.head_norm {
            output = norm.forward(&output.reshape(((), heads.size))?)?.reshape(output.shape())?;
        }
        match rotation {
            Some(rotation) => rotation.apply(&output),
            None => Ok(output),
        }
    }
}
