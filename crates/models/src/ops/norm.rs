use anyhow::Result;
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::ROWS_PER_TASK;
use crate::weights::Scope;

pub(crate) struct LayerNorm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    pub(crate) fn load(scope: &Scope<'_>, width: usize, epsilon: f64) -> Result<Self> {
        let (weight, bias) = (scope.get("weight", &[width])?, scope.get("bias", &[width])?);
        Ok(Self { weight, bias, epsilon: epsilon as f32 })
    }

    /// Normalises each row in place.
    pub(crate) fn apply(&self, rows: &mut [f32]) {
        let width = self.weight.len();
        rows.par_chunks_mut(width).with_min_len(ROWS_PER_TASK).for_each(|row| {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.weight),
                element_bias: Some(&self.bias),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        });
    }
}
