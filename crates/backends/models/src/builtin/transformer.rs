//! The encoder of the variable-misuse Transformer: sinusoidal positions, and layer norm before each block.

use anyhow::{Result, ensure};

use super::parts::Parts;
use crate::engine::{Engine, to_values};
use crate::ops::{Activation, Attention, Heads, Linear, Norm, Sequence};
use crate::weights::Scope;

const EPSILON: f64 = 1e-5;

struct Layer {
    attention_norm: Norm,
    query: Linear,
    key_value: Linear,
    mix: Linear,
    feed_norm: Norm,
    up: Linear,
    down: Linear,
}

impl Layer {
    fn load(scope: &Scope<'_>, width: usize, inner: usize) -> Result<Self> {
        let weight = scope.get("qkv.weight", &[3 * width, width])?;
        let bias = scope.get("qkv.bias", &[3 * width])?;
        Ok(Self {
            attention_norm: Norm::layer(&scope.at("attention_norm"), width, EPSILON)?,
            query: Linear::new(scope.engine(), &weight[..width * width], bias[..width].into())?,
            key_value: Linear::new(scope.engine(), &weight[width * width..], bias[width..].into())?,
            mix: Linear::load(&scope.at("mix"), width, width)?,
            feed_norm: Norm::layer(&scope.at("feed_norm"), width, EPSILON)?,
            up: Linear::load(&scope.at("up"), width, inner)?,
            down: Linear::load(&scope.at("down"), inner, width)?,
        })
    }
}

pub(super) struct Transformer {
    width: usize,
    heads: usize,
    positions: Vec<f32>,
    layers: Vec<Layer>,
    norm: Norm,
}

impl Transformer {
    pub(super) fn load(parts: &Parts<'_>, max_length: usize) -> Result<Self> {
        let width = parts.size("hidden")?;
        let heads = parts.size("heads")?;
        let inner = parts.size("inner")?;
        ensure!(width.is_multiple_of(heads), "config.json: sizes.heads must divide sizes.hidden");
        ensure!(max_length <= u16::MAX.into(), "config.json: features.max_length must be at most {}", u16::MAX);
        let scope = parts.weights.at("encoder");
        let layers = (0..parts.size("layers")?).map(|index| Layer::load(&scope.at("layers").at(index), width, inner));
        let layers = layers.collect::<Result<_>>()?;
        let sinusoid = |index: usize| {
            let position = index / width;
            let column = index % width;
            let angle = position as f64 * 10_000f64.powf(-((column - column % 2) as f64) / width as f64);
            (if column.is_multiple_of(2) { angle.sin() } else { angle.cos() }) as f32
        };
        let positions = (0..max_length * width).map(sinusoid).collect();
        Ok(Self { width, heads, positions, layers, norm: Norm::layer(&scope.at("norm"), width, EPSILON)? })
    }

    pub(super) fn forward(&self, engine: &Engine, mut embedded: Vec<f32>, lengths: &[usize]) -> Result<Vec<f32>> {
        let positions = lengths.iter().flat_map(|&length| self.positions.chunks(self.width).take(length));
        for (row, position) in embedded.chunks_mut(self.width).zip(positions) {
            row.iter_mut().zip(position).for_each(|(sum, value)| *sum += value);
        }
        let heads = Heads::bidirectional(self.heads, self.width);
        let attention = Attention::new(engine, heads, lengths.iter().copied().map(Sequence::whole))?;
        let mut states = engine.matrix(embedded, self.width)?;
        for layer in &self.layers {
            let input = layer.attention_norm.forward(&states)?;
            let queries = layer.query.forward(&input, Activation::Identity)?;
            let mixed = attention.forward(&queries, &layer.key_value.forward(&input, Activation::Identity)?)?;
            states = layer.mix.add_to(&states, &mixed, None)?;
            let inner = layer.up.forward(&layer.feed_norm.forward(&states)?, Activation::Relu)?;
            states = layer.down.add_to(&states, &inner, None)?;
        }
        Ok(to_values(&self.norm.forward(&states)?)?)
    }
}
