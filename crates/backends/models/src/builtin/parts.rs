//! What the built-in architectures are put together from.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroUsize};

use anyhow::{Context, Result};
use distract_core::{Answer, Query};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::engine::Engine;
use crate::features::{Refusal, Table, Vocabulary};
use crate::ops::Embedding;
use crate::weights::Scope;

/// These networks are narrow, so this many times the usual rows fit in the cache, and recurrent steps need them.
const BATCH_FACTOR: usize = 4;

#[derive(Deserialize)]
pub(super) struct Config {
    features: Value,
    sizes: BTreeMap<String, NonZeroU16>,
}

pub(super) struct Parts<'a> {
    pub(super) config: Config,
    pub(super) vocabulary: Vocabulary,
    pub(super) weights: Scope<'a>,
    pub(super) softmax_top: Option<NonZeroUsize>,
}

impl Parts<'_> {
    pub(super) fn features<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.config.features).context("config.json: features")
    }

    pub(super) fn size(&self, name: &str) -> Result<usize> {
        let size = self.config.sizes.get(name).with_context(|| format!("config.json lacks sizes.{name}"))?;
        Ok(size.get().into())
    }

    pub(super) fn embedding(&self, name: &str, table: Table, width: usize) -> Result<Embedding> {
        Embedding::load(&self.weights.at(name), self.vocabulary.rows(table), width)
    }
}

/// Splits packed rows into those of each sequence.
pub(super) fn unpack<'a>(mut values: &'a [f32], lengths: &'a [usize], width: usize) -> impl Iterator<Item = &'a [f32]> {
    lengths.iter().map_while(move |length| values.split_off(..length * width))
}

/// The average of `rows`, weighted by the softmax of their products with `query`.
pub(super) fn attend(rows: &[f32], query: &[f32]) -> Vec<f32> {
    let rows = || rows.chunks(query.len());
    let mut weights: Vec<f32> = rows().map(|row| dot(row, query)).collect();
    distract_kernels::elementwise::softmax(&mut weights);
    let mut average = vec![0.0; query.len()];
    for (row, weight) in rows().zip(weights) {
        average.iter_mut().zip(row).for_each(|(average, value)| *average += weight * value);
    }
    average
}

/// In several running sums, which the compiler turns into vector instructions.
fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left, left_rest) = left.as_chunks::<16>();
    let (right, right_rest) = right.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    let last_products = left_rest.iter().zip(right_rest).map(|(left, right)| left * right);
    sums.into_iter().chain(last_products).sum()
}

/// A query, with what the featuriser made of it.
pub(super) struct Encoded<'a, I> {
    pub(super) input: I,
    pub(super) target: Option<&'a str>,
}

/// Encodes the queries, and runs `forward` over batches of those that the model can read.
pub(super) fn answer_all<'a, I: Send + Sync>(
    engine: &Engine,
    queries: &[Query<'a>],
    encode: impl Fn(&Query<'a>) -> Result<I, Refusal> + Sync,
    rows: impl Fn(&I) -> usize,
    forward: impl Fn(&[&Encoded<'a, I>]) -> Result<Vec<Answer>> + Sync,
) -> Result<Vec<Answer>> {
    let encoded: Vec<Result<_, Refusal>> =
        queries.par_iter().map(|query| Ok(Encoded { input: encode(query)?, target: query.target })).collect();
    let readable: Vec<_> = encoded.iter().flatten().collect();
    let mut answers =
        engine.in_batches(&readable, |each| rows(&each.input).div_ceil(BATCH_FACTOR), forward)?.into_iter();
    let answer = |each: Result<_, Refusal>| match each {
        Ok(_) => answers.next().context("a forward pass gave too few answers"),
        Err(refusal) => Ok(refusal.into()),
    };
    encoded.into_iter().map(answer).collect()
}
