//! The three inner loops of attention. Each works on `VECTORS` vectors of queries, one query in each lane, so their
//! arrays have a row of that many lanes for each key, or for each column of the head.

#![allow(clippy::needless_range_loop, reason = "the indices name registers")]

use std::ops::Range;

use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::exp::exp;
use crate::processor::{LINE, add_products};

/// Keys that are scored together, and columns of the values that are mixed together. Their sums fill the registers.
pub(super) const STRIP: usize = 12;
/// Keys whose values are summed before they are added to the output.
const DEPTH: usize = 256;
/// Keys whose weights are computed together. It divides [`STRIP`].
const KEYS_TOGETHER: usize = 3;
pub(super) const MOST_QUERIES: usize = 2 * LINE;

/// A number for each query.
pub(super) type PerQuery = [f32; MOST_QUERIES];

/// The keys that each query sees.
pub(super) struct Visible {
    pub(super) starts: PerQuery,
    pub(super) ends: PerQuery,
    pub(super) to_any: Range<usize>,
    pub(super) to_all: Range<usize>,
}

/// Writes the scores, with minus infinity for a key that is not seen, and returns each query's largest.
pub(super) struct Score<'a, const VECTORS: usize> {
    pub(super) queries: &'a [f32],
    /// Strip after strip.
    pub(super) keys: &'a [[f32; STRIP]],
    /// The rows in a strip.
    pub(super) padded_keys: usize,
    pub(super) scale: f32,
    /// The terms for a key start at `padded_keys - key`.
    pub(super) bias: Option<&'a [f32]>,
    pub(super) visible: &'a Visible,
    pub(super) scores: &'a mut [f32],
}

impl<const VECTORS: usize> SimdOp for Score<'_, VECTORS> {
    type Output = PerQuery;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> PerQuery {
        let Self { queries, keys, padded_keys, scale, bias, visible, scores } = self;
        let ops = isa.f32();
        let lanes = ops.len();
        let width = VECTORS * lanes;
        let mut largest = [f32::MIN; MOST_QUERIES];
        for first in (visible.to_any.start / STRIP * STRIP..visible.to_any.end).step_by(STRIP) {
            let mut sums = [[ops.zero(); VECTORS]; STRIP];
            let mut strips = queries.chunks_exact(STRIP * width);
            let mut start = first;
            for queries in &mut strips {
                let keys = &keys[start..][..STRIP];
                for column in 0..STRIP {
                    add_products(isa, &mut sums, |key| keys[key][column], &queries[column * width..]);
                }
                start += padded_keys;
            }
            if !strips.remainder().is_empty() {
                let keys = &keys[start..][..STRIP];
                for (column, queries) in (0..STRIP).zip(strips.remainder().chunks_exact(width)) {
                    add_products(isa, &mut sums, |key| keys[key][column], queries);
                }
            }
            let scores = &mut scores[first * width..][..STRIP * width];
            for key in 0..STRIP {
                for vector in 0..VECTORS {
                    sums[key][vector] = ops.mul(sums[key][vector], ops.splat(scale));
                    ops.store(sums[key][vector], &mut scores[key * width + vector * lanes..]);
                }
            }
            let is_at_edge = first < visible.to_all.start || first + STRIP > visible.to_all.end;
            if is_at_edge || bias.is_some() {
                if let Some(bias) = bias {
                    for (key, scores) in (first..).zip(scores.chunks_exact_mut(width)) {
                        let terms = &bias[padded_keys - key..][..width];
                        for lane in (0..width).step_by(lanes) {
                            let score = ops.add(ops.load(&scores[lane..]), ops.load(&terms[lane..]));
                            ops.store(score, &mut scores[lane..]);
                        }
                    }
                }
                if is_at_edge {
                    hide(isa, scores, width, first, visible);
                }
                for (index, score) in sums.as_flattened_mut().iter_mut().enumerate() {
                    *score = ops.load(&scores[index * lanes..]);
                }
            }
            for vector in 0..VECTORS {
                let mut own = ops.load(&largest[vector * lanes..]);
                for key in (0..STRIP).step_by(2) {
                    own = ops.max(own, ops.max(sums[key][vector], sums[key + 1][vector]));
                }
                ops.store(own, &mut largest[vector * lanes..]);
            }
        }
        largest
    }
}

/// `scores` has a row of `width` lanes for each key from `first` on.
#[inline(always)]
fn hide<I: Isa>(isa: I, scores: &mut [f32], width: usize, first: usize, visible: &Visible) {
    let ops = isa.f32();
    let hidden = ops.splat(f32::NEG_INFINITY);
    let mut key = ops.splat(first as f32);
    for scores in scores.chunks_exact_mut(width) {
        for lane in (0..width).step_by(ops.len()) {
            let is_before_start = ops.lt(key, ops.load(&visible.starts[lane..]));
            let is_before_end = ops.lt(key, ops.load(&visible.ends[lane..]));
            let score = ops.select(hidden, ops.load(&scores[lane..]), is_before_start);
            ops.store(ops.select(score, hidden, is_before_end), &mut scores[lane..]);
        }
        key = ops.add(key, ops.one());
    }
}

/// Replaces each score by `e^(score - largest)`, and returns one over each query's total.
pub(super) struct Exponentiate<'a, const VECTORS: usize> {
    pub(super) scores: &'a mut [f32],
    pub(super) keys: Range<usize>,
    pub(super) largest: &'a PerQuery,
}

impl<const VECTORS: usize> SimdOp for Exponentiate<'_, VECTORS> {
    type Output = PerQuery;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> PerQuery {
        let Self { scores, keys, largest } = self;
        let ops = isa.f32();
        let lanes = ops.len();
        let width = VECTORS * lanes;
        // The keys take turns at several totals, which loses less to rounding than one would.
        let mut totals = [[ops.zero(); VECTORS]; LINE];
        // `Score` has written whole strips, in which the keys outside the range are hidden.
        let mut key = keys.start / KEYS_TOGETHER * KEYS_TOGETHER;
        let scores = &mut scores[key * width..keys.end.next_multiple_of(KEYS_TOGETHER) * width];
        for scores in scores.chunks_exact_mut(KEYS_TOGETHER * width) {
            let mut weights = [[ops.zero(); VECTORS]; KEYS_TOGETHER];
            for (index, weight) in weights.as_flattened_mut().iter_mut().enumerate() {
                *weight = ops.sub(ops.load(&scores[index * lanes..]), ops.load(&largest[index % VECTORS * lanes..]));
            }
            exp(isa, weights.as_flattened_mut());
            for row in 0..KEYS_TOGETHER {
                for vector in 0..VECTORS {
                    ops.store(weights[row][vector], &mut scores[row * width + vector * lanes..]);
                    totals[key % lanes][vector] = ops.add(totals[key % lanes][vector], weights[row][vector]);
                }
                key = key.wrapping_add(1);
            }
        }
        let mut shares = [0.0; MOST_QUERIES];
        for vector in 0..VECTORS {
            let mut total = totals[0][vector];
            for other in &totals[1..lanes] {
                total = ops.add(total, other[vector]);
            }
            ops.store(ops.reciprocal(total), &mut shares[vector * lanes..]);
        }
        shares
    }
}

/// Writes the weighted sum of a strip's first `COLUMNS`.
pub(super) struct Mix<'a, const VECTORS: usize, const COLUMNS: usize> {
    pub(super) weights: &'a [f32],
    /// These multiply the weights.
    pub(super) shares: &'a PerQuery,
    pub(super) values: &'a [[f32; STRIP]],
    pub(super) keys: Range<usize>,
    pub(super) output: &'a mut [f32],
}

impl<const VECTORS: usize, const COLUMNS: usize> SimdOp for Mix<'_, VECTORS, COLUMNS> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { weights, shares, values, keys, output } = self;
        let ops = isa.f32();
        let lanes = ops.len();
        let width = VECTORS * lanes;
        let output = &mut output[..COLUMNS * width];
        for first in (keys.start / DEPTH * DEPTH..keys.end).step_by(DEPTH) {
            let block = first.max(keys.start)..keys.end.min(first + DEPTH);
            let mut sums = [[ops.zero(); VECTORS]; COLUMNS];
            for (weights, values) in weights[block.start * width..].chunks_exact(width).zip(&values[block]) {
                let mut loaded = [ops.zero(); VECTORS];
                for vector in 0..VECTORS {
                    loaded[vector] = ops.mul(ops.load(&weights[vector * lanes..]), ops.load(&shares[vector * lanes..]));
                }
                for column in 0..COLUMNS {
                    let value = ops.splat(values[column]);
                    for vector in 0..VECTORS {
                        sums[column][vector] = ops.mul_add(value, loaded[vector], sums[column][vector]);
                    }
                }
            }
            for column in 0..COLUMNS {
                for vector in 0..VECTORS {
                    let output = &mut output[column * width + vector * lanes..];
                    let earlier = if first > keys.start { ops.load(output) } else { ops.zero() };
                    ops.store(ops.add(earlier, sums[column][vector]), output);
                }
            }
        }
    }
}
