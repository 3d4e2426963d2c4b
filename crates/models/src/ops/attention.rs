use candle_core::{CpuStorage, CustomOp2, Error, Layout, Result, Shape, Tensor};
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::Layout as _;
use rten_tensor::NdTensorView;
use rten_vecmath::Softmax;

use super::{gemm, matrix};

/// Query rows scored at a time, so that their scores stay in the cache.
const QUERY_BLOCK: usize = 48;

/// The rows of each sequence that are computed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Rows {
    All,
    First,
}

/// Bidirectional multi-head attention within each sequence of a packed batch.
pub(crate) struct Attention<'a> {
    pub(crate) heads: usize,
    pub(crate) lengths: &'a [usize],
    pub(crate) rows: Rows,
}

impl Attention<'_> {
    /// `queries` holds only the computed rows. Each row of `keys_values` is a key and then a value.
    pub(crate) fn forward(&self, queries: &Tensor, keys_values: &Tensor) -> Result<Tensor> {
        queries.apply_op2_no_bwd(keys_values, self)
    }

    fn sequence(&self, queries: &[f32], keys_values: &[f32], width: usize, output: &mut [f32]) -> Result<()> {
        let (size, rows, length) = (width / self.heads, queries.len() / width, keys_values.len() / (2 * width));
        let queries = NdTensorView::from_data([rows, self.heads, size], queries);
        let keys_values = NdTensorView::from_data([length, 2, self.heads, size], keys_values);
        let mut by_head = vec![0.0; output.len()];
        by_head.par_chunks_mut(rows * size).enumerate().try_for_each_init(
            || (gemm(), vec![0.0; rows.min(QUERY_BLOCK) * length]),
            |(gemm, scores), (head, output)| {
                let (keys, values) = (keys_values.slice((.., 0, head)), keys_values.slice((.., 1, head)));
                attend(gemm, queries.slice((.., head)), keys, values, scores, output)
            },
        )?;
        for (index, values) in by_head.chunks(size).enumerate() {
            output[index % rows * width + index / rows * size..][..size].copy_from_slice(values);
        }
        Ok(())
    }
}

type Matrix<'a> = NdTensorView<'a, f32, 2>;

fn attend(
    gemm: &GemmExecutor,
    queries: Matrix,
    keys: Matrix,
    values: Matrix,
    scores: &mut [f32],
    output: &mut [f32],
) -> Result<()> {
    let [length, size] = keys.shape();
    // Packing also keeps a single row off rten's vector path, whose rounding depends on the number of threads.
    let (keys, values) = (gemm.prepack_b(keys.transposed()), gemm.prepack_b(values));
    for (block, output) in output.chunks_mut(QUERY_BLOCK * size).enumerate() {
        let (start, rows) = (block * QUERY_BLOCK, output.len() / size);
        let scores = &mut scores[..rows * length];
        let scaled = GemmOptions { alpha: (size as f32).sqrt().recip(), ..GemmOptions::default() };
        gemm.gemm(scores, GemmInputA::Unpacked(queries.slice(start..start + rows)), GemmInputB::Packed(&keys), scaled)
            .map_err(Error::debug)?;
        for row in scores.chunks_mut(length) {
            Softmax::new_mut(row).dispatch();
        }
        let weights = GemmInputA::Unpacked(NdTensorView::from_data([rows, length], &*scores));
        gemm.gemm(output, weights, GemmInputB::Packed(&values), GemmOptions::default()).map_err(Error::debug)?;
    }
    Ok(())
}

impl CustomOp2 for Attention<'_> {
    fn name(&self) -> &'static str {
        "packed-attention"
    }

    fn cpu_fwd(
        &self,
        queries: &CpuStorage,
        layout: &Layout,
        keys_values: &CpuStorage,
        keys_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (mut queries, rows, width) = matrix(queries, layout)?;
        let (mut keys_values, ..) = matrix(keys_values, keys_layout)?;
        let mut output = vec![0.0; rows * width];
        let mut rest = output.as_mut_slice();
        let sequences = self.lengths.iter().map(|&length| {
            let computed = ..width * if self.rows == Rows::All { length } else { 1 };
            Some((
                queries.split_off(computed)?,
                keys_values.split_off(..2 * width * length)?,
                rest.split_off_mut(computed)?,
            ))
        });
        let sequences: Vec<_> =
            sequences.collect::<Option<_>>().ok_or_else(|| Error::msg("lengths exceed the batch"))?;
        sequences
            .into_par_iter()
            .try_for_each(|(queries, keys_values, output)| self.sequence(queries, keys_values, width, output))?;
        Ok((CpuStorage::F32(output), (rows, width).into()))
    }
}
