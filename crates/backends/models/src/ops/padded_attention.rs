//! Attention in plain candle. Sequences are padded here and nowhere else, so that many of them share two products.

use std::ops::Range;

use candle_core::{DType, Result, Tensor};
use distract_kernels::{DistanceBias, Heads, Scoring, Sequence};

use crate::engine::Engine;

/// Scores that are held at a time. candle's softmax on a GPU indexes them with a signed 32-bit number, and gives wrong
/// numbers if that overflows. This is an eighth of its range, and 1 GiB in f32.
pub(super) const MOST_SCORES: usize = 1 << 28;

pub(super) struct PaddedAttention {
    heads: Heads,
    scale: f64,
    /// In the order of the packed rows.
    blocks: Vec<Block>,
}

/// Neighbouring queries of one sequence: all of them, unless they alone have too many scores.
#[derive(Clone)]
struct Span {
    sequence: Sequence,
    queries: Range<usize>,
    /// Where the sequence starts among the packed rows of queries.
    first_query: usize,
    /// The same, for keys and values.
    first_key: usize,
}

/// Spans that are padded to one size and scored together.
struct Block {
    count: usize,
    /// For each padded row of queries, the packed one that fills it.
    query_rows: Tensor,
    /// The same, for keys and values.
    key_rows: Tensor,
    /// For each packed row of queries, its padded one.
    output_rows: Tensor,
    /// `[spans, heads or 1, queries, keys]`: the bias or 0 where a query sees a key, and otherwise minus infinity.
    /// `None` if it would be all zeros.
    mask: Option<Tensor>,
}

impl PaddedAttention {
    pub(super) fn new(
        engine: &Engine,
        heads: Heads,
        scoring: &Scoring,
        sequences: &[Sequence],
        most_scores: usize,
    ) -> Result<Self> {
        let groups = group(sequences, most_scores / heads.queries);
        let blocks = groups.iter().map(|spans| Block::new(engine, heads, scoring, spans)).collect::<Result<_>>()?;
        Ok(Self { heads, scale: scoring.scale(heads).into(), blocks })
    }

    /// It computes in f32, as PyTorch's does. In bf16 a score of 20 would be off by up to 0.06, and its weight by 6%.
    pub(super) fn forward(&self, queries: &Tensor, keys_values: &Tensor) -> Result<Tensor> {
        let scaled = (queries.to_dtype(DType::F32)? * self.scale)?;
        let keys_values = keys_values.to_dtype(DType::F32)?;
        let outputs = self.blocks.iter().map(|block| block.forward(self.heads, &scaled, &keys_values));
        Tensor::cat(&outputs.collect::<Result<Vec<_>>>()?, 0)?.to_dtype(queries.dtype())
    }
}

/// Cuts and gathers the sequences so that no group, once padded, has more than `most_pairs` of a query and a key.
fn group(sequences: &[Sequence], most_pairs: usize) -> Vec<Vec<Span>> {
    let mut groups: Vec<Vec<Span>> = Vec::new();
    // The size to which the last group is padded.
    let mut padded = Sequence::whole(0);
    let mut first_query = 0;
    let mut first_key = 0;
    for &sequence in sequences {
        let most_queries = (most_pairs / sequence.keys.max(1)).max(1);
        for start in (0..sequence.queries).step_by(most_queries) {
            let queries = start..sequence.queries.min(start + most_queries);
            let own = Sequence { queries: queries.len(), keys: sequence.keys };
            let joined = Sequence { queries: padded.queries.max(own.queries), keys: padded.keys.max(own.keys) };
            let span = Span { sequence, queries, first_query, first_key };
            match groups.last_mut() {
                Some(last) if (last.len() + 1) * joined.queries * joined.keys <= most_pairs => {
                    last.push(span);
                    padded = joined;
                }
                _ => {
                    groups.push(vec![span]);
                    padded = own;
                }
            }
        }
        first_query += sequence.queries;
        first_key += sequence.keys;
    }
    groups
}

impl Block {
    fn new(engine: &Engine, heads: Heads, scoring: &Scoring, spans: &[Span]) -> Result<Self> {
        let queries = spans.iter().map(|span| span.queries.len()).max().unwrap_or(0);
        let keys = spans.iter().map(|span| span.sequence.keys).max().unwrap_or(0);
        let mut query_rows = Vec::new();
        let mut key_rows = Vec::new();
        let mut output_rows = Vec::new();
        // For each padded row of queries.
        let mut visible = Vec::new();
        let mut positions = Vec::new();
        for Span { sequence, queries: own, first_query, first_key } in spans {
            output_rows.extend(query_rows.len()..query_rows.len() + own.len());
            // Padding repeats the last row, so that no softmax is over nothing.
            for query in (own.start..own.start + queries).map(|query| query.min(own.end - 1)) {
                query_rows.push(first_query + query);
                visible.push(scoring.visible(heads, *sequence, query));
                positions.push(sequence.position(query, heads));
            }
            key_rows.extend((0..keys).map(|row| first_key + row.min(sequence.keys - 1)));
        }
        let mask = if scoring.bias.is_none() && visible.iter().all(|seen| seen.len() == keys) {
            None
        } else {
            let mask = mask(engine, &visible, keys)?.reshape((spans.len(), 1, queries, keys))?;
            Some(match &scoring.bias {
                Some(bias) => {
                    let terms = bias_terms(engine, bias, &positions, keys)?;
                    terms.reshape((heads.queries, spans.len(), queries, keys))?.transpose(0, 1)?.broadcast_add(&mask)?
                }
                None => mask,
            })
        };
        Ok(Self {
            count: spans.len(),
            query_rows: indices(engine, query_rows)?,
            key_rows: indices(engine, key_rows)?,
            output_rows: indices(engine, output_rows)?,
            mask,
        })
    }

    /// `queries` are already scaled.
    fn forward(&self, heads: Heads, queries: &Tensor, keys_values: &Tensor) -> Result<Tensor> {
        let count = self.count;
        let rows = self.query_rows.elem_count() / count;
        let length = self.key_rows.elem_count() / count;
        let Heads { queries: heads, keys: groups, size, .. } = heads;
        // A group's query heads stand one after another against their shared keys.
        let grouped = |columns: usize| (count, groups, heads / groups * rows, columns);
        let queries = queries.index_select(&self.query_rows, 0)?;
        let queries = queries.reshape((count, rows, heads, size))?.transpose(1, 2)?.reshape(grouped(size))?;
        let keys_values = keys_values.index_select(&self.key_rows, 0)?.reshape((count, length, 2, groups, size))?;
        let keys_values = keys_values.permute((2, 0, 3, 1, 4))?.contiguous()?;
        let keys = keys_values.get(0)?;
        let values = keys_values.get(1)?;

        let mut scores = queries.matmul(&keys.t()?)?.reshape((count, heads, rows, length))?;
        if let Some(mask) = &self.mask {
            scores = scores.broadcast_add(mask)?;
        }
        let weights = candle_nn::ops::softmax_last_dim(&scores)?.reshape(grouped(length))?;
        let mixed = weights.matmul(&values)?.reshape((count, heads, rows, size))?.transpose(1, 2)?;
        mixed.reshape((count * rows, heads * size))?.index_select(&self.output_rows, 0)
    }
}

fn indices(engine: &Engine, values: impl IntoIterator<Item = usize>) -> Result<Tensor> {
    Tensor::from_iter(values.into_iter().map(|value| value as u32), &engine.device)
}

/// `[rows, keys]`: 0 where a row sees a key, and otherwise minus infinity.
fn mask(engine: &Engine, visible: &[Range<usize>], keys: usize) -> Result<Tensor> {
    let keys = indices(engine, 0..keys)?;
    let starts = indices(engine, visible.iter().map(|seen| seen.start))?.unsqueeze(1)?;
    let ends = indices(engine, visible.iter().map(|seen| seen.end))?.unsqueeze(1)?;
    let seen = (starts.broadcast_le(&keys)? * ends.broadcast_gt(&keys)?)?;
    // The logarithm turns 1 into 0, and 0 into minus infinity.
    seen.to_dtype(DType::F32)?.log()
}

/// `[heads, rows * keys]`, for rows of queries at these positions.
fn bias_terms(engine: &Engine, bias: &DistanceBias, positions: &[usize], keys: usize) -> Result<Tensor> {
    let reach = bias.reach();
    let positions = indices(engine, positions.iter().copied())?.to_dtype(DType::F32)?.unsqueeze(1)?;
    let shifted_keys = indices(engine, reach..reach + keys)?.to_dtype(DType::F32)?;
    let columns = shifted_keys.broadcast_sub(&positions)?.clamp(0f32, (2 * reach) as f32)?;
    let table = Tensor::from_slice(bias.table(), ((), 2 * reach + 1), &engine.device)?;
    table.index_select(&columns.to_dtype(DType::U32)?.flatten_all()?, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_group_has_more_scores_than_a_32_bit_index_reaches() {
        const HEADS: usize = 32;
        for lengths in [vec![8192; 2], vec![40_000, 3], vec![512; 1000]] {
            let sequences: Vec<Sequence> = lengths.iter().copied().map(Sequence::whole).collect();
            let groups = group(&sequences, MOST_SCORES / HEADS);
            for spans in &groups {
                let queries = spans.iter().map(|span| span.queries.len()).max().unwrap();
                let keys = spans.iter().map(|span| span.sequence.keys).max().unwrap();
                assert!(i32::try_from(spans.len() * HEADS * queries * keys).is_ok());
            }
            let rows = groups.iter().flatten().flat_map(|span| span.queries.clone().map(|row| span.first_query + row));
            assert!(rows.eq(0..lengths.iter().sum()));
        }
    }
}
