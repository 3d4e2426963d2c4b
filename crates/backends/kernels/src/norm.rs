use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

/// Rows that take each step together. A row's sum is a long chain of additions, and the chains of several rows overlap.
const ROWS_TOGETHER: usize = 8;
/// Enough to be worth another thread's stealing.
const ROWS_PER_TASK: usize = 64;
/// Vectors of a row that are summed apart.
const TOTALS: usize = 4;

/// A layer norm of each row, or with no bias an RMS norm, which does not centre.
pub fn normalise(rows: &mut [f32], weight: &[f32], bias: Option<&[f32]>, epsilon: f32) {
    let tasks = rows.par_chunks_mut(ROWS_PER_TASK * weight.len());
    tasks.for_each(|rows| Norm { rows, weight, bias, epsilon }.dispatch());
}

struct Norm<'a> {
    rows: &'a mut [f32],
    weight: &'a [f32],
    bias: Option<&'a [f32]>,
    epsilon: f32,
}

impl SimdOp for Norm<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { rows, weight, bias, epsilon } = self;
        let width = weight.len();
        for rows in rows.chunks_mut(ROWS_TOGETHER * width) {
            let mut means = [0.0; ROWS_TOGETHER];
            let mut scales = [0.0; ROWS_TOGETHER];
            if bias.is_some() {
                for (row, mean) in rows.chunks(width).zip(&mut means) {
                    *mean = total(isa, row, None) / width as f32;
                }
            }
            for ((row, mean), scale) in rows.chunks(width).zip(means).zip(&mut scales) {
                *scale = (total(isa, row, Some(mean)) / width as f32 + epsilon).sqrt().recip();
            }
            for ((row, mean), scale) in rows.chunks_mut(width).zip(means).zip(scales) {
                rescale(isa, row, mean, scale, weight, bias);
            }
        }
    }
}

/// The sum of a row, or with a centre that of its squared distances from there.
#[inline(always)]
fn total<I: Isa>(isa: I, row: &[f32], centre: Option<f32>) -> f32 {
    let ops = isa.f32();
    let mut totals = [ops.zero(); TOTALS];
    let mut stretches = row.chunks_exact(TOTALS * ops.len());
    for stretch in &mut stretches {
        for (index, total) in totals.iter_mut().enumerate() {
            *total = add_term(isa, *total, ops.load(&stretch[index * ops.len()..]), centre);
        }
    }
    let mut total = totals[0];
    for &other in &totals[1..] {
        total = ops.add(total, other);
    }
    let mut vectors = stretches.remainder().chunks_exact(ops.len());
    for vector in &mut vectors {
        total = add_term(isa, total, ops.load(vector), centre);
    }
    if !vectors.remainder().is_empty() {
        let (vector, is_used) = ops.load_pad(vectors.remainder());
        total = ops.select(add_term(isa, total, vector, centre), total, is_used);
    }
    total.to_array().as_ref().iter().sum()
}

#[inline(always)]
fn add_term<I: Isa>(isa: I, total: I::F32, values: I::F32, centre: Option<f32>) -> I::F32 {
    let ops = isa.f32();
    let Some(centre) = centre else { return ops.add(total, values) };
    let distances = ops.sub(values, ops.splat(centre));
    ops.mul_add(distances, distances, total)
}

/// `(row - mean) * (weight * scale) + bias`.
#[inline(always)]
fn rescale<I: Isa>(isa: I, row: &mut [f32], mean: f32, scale: f32, weight: &[f32], bias: Option<&[f32]>) {
    let ops = isa.f32();
    let mut weights = weight.chunks_exact(ops.len());
    let mut vectors = row.chunks_exact_mut(ops.len());
    let mut biases = bias.unwrap_or_default().chunks_exact(ops.len());
    for (values, weight) in vectors.by_ref().zip(&mut weights) {
        let distances = ops.sub(ops.load(values), ops.splat(mean));
        let factors = ops.mul(ops.load(weight), ops.splat(scale));
        let bias = match biases.next() {
            Some(bias) => ops.load(bias),
            None => ops.zero(),
        };
        ops.store(ops.mul_add(distances, factors, bias), values);
    }
    for (index, (value, weight)) in vectors.into_remainder().iter_mut().zip(weights.remainder()).enumerate() {
        *value = (*value - mean).mul_add(weight * scale, biases.remainder().get(index).copied().unwrap_or(0.0));
    }
}
