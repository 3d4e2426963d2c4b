use std::f32::consts::{LN_2, LOG2_E};

use rten_simd::ops::{BitOps, IntOps, NumOps};
use rten_simd::{Isa, Simd};

// The constants are those of rten's softmax, whose weights these must equal.
const LN_2_IN_TWO_PARTS: [f32; 2] = [0.693_145_75, 1.428_606_8e-6];
/// Of the polynomial, from the sixth power down.
const COEFFICIENTS: [f32; 7] = [1.378_059_4e-3, 8.373_124_5e-3, 4.166_953_6e-2, 0.166_664_72, 0.499_999_85, 1.0, 1.0];
/// Below this, the result is zero.
const LOWEST: f32 = -126.5 * LN_2 + 0.01;

const MOST_VECTORS: usize = 6;

/// Adding this rounds a number to a whole one, and leaves in the lowest bits the exponent of 2 to that power.
const ROUNDER: f32 = (3 << 22) as f32 + 127.0;

/// `e^x` for `x <= 0`, as `2^whole * e^rest`. Minus infinity gives zero, and NaN stays.
///
/// Each step waits for the one before, so several vectors take it together.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the indices name registers")]
pub(super) fn exp<I: Isa>(isa: I, vectors: &mut [I::F32]) {
    let ops = isa.f32();
    let count = vectors.len();
    let mut rounded = [ops.zero(); MOST_VECTORS];
    let mut rest = [ops.zero(); MOST_VECTORS];
    let mut series = [ops.splat(COEFFICIENTS[0]); MOST_VECTORS];
    for index in 0..count {
        rounded[index] = ops.mul_add(vectors[index], ops.splat(LOG2_E), ops.splat(ROUNDER));
    }
    for index in 0..count {
        let whole = ops.sub(rounded[index], ops.splat(ROUNDER));
        rest[index] = vectors[index];
        for part in LN_2_IN_TWO_PARTS {
            rest[index] = ops.mul_add(whole, ops.splat(-part), rest[index]);
        }
    }
    for &coefficient in &COEFFICIENTS[1..] {
        for index in 0..count {
            series[index] = ops.mul_add(series[index], rest[index], ops.splat(coefficient));
        }
    }
    for index in 0..count {
        let power: I::F32 = isa.i32().shift_left::<23>(rounded[index].reinterpret_cast()).reinterpret_cast();
        let is_negligible = ops.lt(vectors[index], ops.splat(LOWEST));
        vectors[index] = ops.select(ops.zero(), ops.mul(series[index], power), is_negligible);
    }
}
