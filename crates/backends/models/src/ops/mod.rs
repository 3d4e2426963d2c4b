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
mod embedding;
mod linear;
mod norm;
mod padded_attention;
mod recurrent;
mod softmax;

pub(crate) use activation::Activation;
pub(crate) use attention::Attention;
pub(crate) use distract_kernels::{DistanceBias, Heads, Scoring, Sequence};
pub(crate) use embedding::Embedding;
pub(crate) use linear::Linear;
pub(crate) use norm::Norm;
pub(crate) use recurrent::{Cell, Direction, Recurrent};
pub(crate) use softmax::Softmax;
