//! The few operations that architectures are written over. Each has a tuned form for the CPU, as a candle custom op,
//! and a plain candle form for GPUs.
//!
//! Activations are `[rows, width]` tensors with the rows of all sequences one after another and no padding. Each tuned
//! output row is computed by the same instructions wherever it stands, which is what makes scores independent of
//! the batch. Their inner loops are in `distract-kernels`.

mod activation;
mod attention;
#[cfg(test)]
mod attention_tests;
mod batches;
mod embedding;
mod engine;
mod linear;
mod norm;
mod padded_attention;
mod recurrent;
mod softmax;

use candle_core::{CpuStorage, Layout, Result, bail};

pub(crate) use activation::Activation;
pub(crate) use attention::Attention;
pub(crate) use distract_kernels::{DistanceBias, Heads, Scoring, Sequence};
pub(crate) use embedding::Embedding;
pub(crate) use engine::{Engine, plainly, select, to_rows, to_values};
pub(crate) use linear::Linear;
pub(crate) use norm::Norm;
pub(crate) use recurrent::{Cell, Direction, Recurrent};
pub(crate) use softmax::Softmax;

/// A matrix's values, row after row, as a tuned op reads them.
fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    layout.shape().dims2()?;
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("a tuned op needs a contiguous input") };
    Ok(&storage.as_slice::<f32>()?[start..end])
}
