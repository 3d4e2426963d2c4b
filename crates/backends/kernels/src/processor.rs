//! The instruction set that runs a kernel.
//!
//! Each inner loop is a [`SimdOp`] of its own, and calls nothing. In a larger function, the compiler keeps the sums in
//! memory and not in registers, which is several times slower.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

/// The `f32` in a line of the cache, and in the widest vector.
pub(crate) const LINE: usize = 16;

/// Tests implement this for the instruction sets that this machine would not choose.
pub(crate) trait Processor: Copy + Send + Sync {
    fn run<Op: SimdOp>(self, op: Op) -> Op::Output;

    /// The `f32` in a vector.
    fn lanes(self) -> usize {
        self.run(Lanes)
    }
}

/// The widest instruction set that this machine has.
#[derive(Clone, Copy)]
pub(crate) struct Widest;

impl Processor for Widest {
    #[inline]
    fn run<Op: SimdOp>(self, op: Op) -> Op::Output {
        op.dispatch()
    }
}

struct Lanes;

impl SimdOp for Lanes {
    type Output = usize;

    fn eval<I: Isa>(self, isa: I) -> usize {
        isa.f32().len()
    }
}

/// The step of every product: adds `factor(row)` times the first vectors of `vectors` to each row of sums.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "the indices name registers")]
pub(crate) fn add_products<I: Isa, const ROWS: usize, const VECTORS: usize>(
    isa: I,
    sums: &mut [[I::F32; VECTORS]; ROWS],
    factor: impl Fn(usize) -> f32,
    vectors: &[f32],
) {
    let ops = isa.f32();
    let mut loaded = [ops.zero(); VECTORS];
    for vector in 0..VECTORS {
        loaded[vector] = ops.load(&vectors[vector * ops.len()..]);
    }
    for row in 0..ROWS {
        let factor = ops.splat(factor(row));
        for vector in 0..VECTORS {
            sums[row][vector] = ops.mul_add(factor, loaded[vector], sums[row][vector]);
        }
    }
}

/// Whether the instruction set with vectors of this length has 32 registers for them. AVX2 has 16.
pub(crate) const fn has_32_registers(lanes: usize) -> bool {
    lanes != 8
}
