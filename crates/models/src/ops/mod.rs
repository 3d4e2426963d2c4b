//! The few operations that tuned architectures are written over, as candle custom ops.
//!
//! Activations are `[rows, width]` tensors with the rows of all sequences one after another and no padding. Each
//! output row is computed by the same instructions wherever it stands, which is what makes scores independent of
//! the batch. SIMD kernels are chosen at run time by rten.

mod attention;
mod batches;
mod linear;
mod norm;
mod recurrent;

use candle_core::{CpuStorage, Layout, Result, bail};
use rten_gemm::GemmExecutor;

pub(crate) use attention::{Attention, Rows};
pub(crate) use batches::in_packed_batches;
pub(crate) use linear::{Activation, Linear};
pub(crate) use norm::LayerNorm;
pub(crate) use recurrent::{Cell, Direction, Recurrent};

/// Rows in one task of element-wise work: enough to be worth another thread's stealing.
const ROWS_PER_TASK: usize = 32;

fn gemm() -> GemmExecutor {
    GemmExecutor::new()
}

/// The values of a contiguous matrix, its rows, and its width.
fn matrix<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<(&'a [f32], usize, usize)> {
    let (rows, width) = layout.shape().dims2()?;
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("a tuned op needs a contiguous input") };
    Ok((&storage.as_slice()?[start..end], rows, width))
}
