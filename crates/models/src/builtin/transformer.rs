//! The encoder of the variable-misuse Transformer: sinusoidal positions, and layer norm before each block.

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};

use super::parts::Parts;
use crate::ops::{Activation, Attention, LayerNorm, Linear, Rows};
use crate::weights::Scope;

const EPSILON: f64 = 1e-5;

struct Layer {
    attention_norm: LayerNorm,
    query: Linear,
    key_value: Linear,
    mix: Linear,
    feed_norm: LayerNorm,
    up: Linear,
    down: Linear,
}

impl Layer {
    fn load(scope: &Scope<'_>, width: usize, inner: usize) -> Result<Self> {
        let (weight, bias) = (scope.get("qkv.weight", &[3 * width, width])?, scope.get("qkv.bias", &[3 * width])?);
        Ok(Self {
            attention_norm: LayerNorm::load(&scope.at("attention_norm"), width, EPSILON)?,
            query: Linear::new(&weight[..width * width], bias[..width].into()),
            key_value: Linear::new(&weight[width * width..], bias[width..].into()),
            mix: Linear::load(&scope.at("mix"), width, width)?,
            feed_norm: LayerNorm::load(&scope.at("feed_norm"), width, EPSILON)?,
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
    norm: LayerNorm,
}

impl Transformer {
    pub(super) fn load(parts: &Parts<'_>, max_length: usize) -> Result<Self> {
        let (width, heads, inner) = (parts.size("hidden")?, parts.size("heads")?, parts.size("inner")?);
        ensure!(width.is_multiple_of(heads), "config.json: sizes.heads must divide sizes.hidden");
        ensure!(max_length <= u16::MAX.into(), "config.json: features.max_length must be at most {}", u16::MAX);
        let scope = parts.weights.at("encoder");
        let layers = (0..parts.size("layers")?).map(|index| Layer::load(&scope.at("layers").at(index), width, inner));
        let layers = layers.collect::<Result<_>>()?;
        let sinusoid = |index: usize| {
            let (position, column) = (index / width, index % width);
            let angle = position as f64 * 10_000f64.powf(-((column - column % 2) as f64) / width as f64);
            (if column % 2 == 0 { angle.sin() } else { angle.cos() }) as f32
        };
        let positions = (0..max_length * width).map(sinusoid).collect();
        Ok(Self { width, heads, positions, layers, norm: LayerNorm::load(&scope.at("norm"), width, EPSILON)? })
    }

    pub(super) fn forward(&self, mut states: Vec<f32>, lengths: &[usize]) -> Result<Vec<f32>> {
        let mut start = 0;
        for length in lengths {
            add(&mut states[start..start + length * self.width], &self.positions);
            start += length * self.width;
        }
        let attention = Attention { heads: self.heads, lengths, rows: Rows::All };
        let normed = |norm: &LayerNorm, states: &[f32]| {
            let mut rows = states.to_vec();
            norm.apply(&mut rows);
            Tensor::from_vec(rows, (states.len() / self.width, self.width), &Device::Cpu)
        };
        for layer in &self.layers {
            let input = normed(&layer.attention_norm, &states)?;
            let queries = layer.query.forward(&input, Activation::Identity)?;
            let mixed = attention.forward(&queries, &layer.key_value.forward(&input, Activation::Identity)?)?;
            add(&mut states, &layer.mix.forward(&mixed, Activation::Identity)?.flatten_all()?.to_vec1()?);
            let inner = layer.up.forward(&normed(&layer.feed_norm, &states)?, Activation::Relu)?;
            add(&mut states, &layer.down.forward(&inner, Activation::Identity)?.flatten_all()?.to_vec1()?);
        }
        self.norm.apply(&mut states);
        Ok(states)
    }
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}
