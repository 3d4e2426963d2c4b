//! rten's vectorised functions of a slice. Those that take it mutably work in place.

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Exp, Gelu, MaxNum, Sigmoid, Silu, Softmax, Sum, Tanh};

/// The exact one, with erf.
pub fn gelu(values: &mut [f32]) {
    Gelu {}.map_mut(values);
}

pub fn tanh_gelu(values: &mut [f32]) {
    ApproxGelu {}.map_mut(values);
}

pub fn silu(values: &mut [f32]) {
    Silu {}.map_mut(values);
}

pub fn tanh(values: &mut [f32]) {
    Tanh {}.map_mut(values);
}

pub fn sigmoid(values: &mut [f32]) {
    Sigmoid {}.map_mut(values);
}

pub fn exp(values: &mut [f32]) {
    Exp {}.map_mut(values);
}

pub fn softmax(values: &mut [f32]) {
    Softmax::new_mut(values).dispatch();
}

/// NaN if any value is.
pub fn largest(values: &[f32]) -> f32 {
    MaxNum::new(values).dispatch()
}

pub fn sum(values: &[f32]) -> f32 {
    Sum::new(values).dispatch()
}
