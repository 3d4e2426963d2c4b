use rten_simd::SimdOp;
use rten_vecmath::{MaxNum, SumExpSub};

/// A model's probabilities for the next subword.
pub(super) struct Distribution<'a> {
    logits: &'a [f32],
    largest: f32,
    log_total: f64,
}

impl<'a> Distribution<'a> {
    pub(super) fn new(logits: &'a [f32]) -> Self {
        let largest = MaxNum::new(logits).dispatch();
        // In stretches, because one f32 sum would lose most of a large vocabulary's tail.
        let total: f64 = logits.chunks(256).map(|some| f64::from(SumExpSub::new(some, largest).dispatch())).sum();
        Self { logits, largest, log_total: total.ln() }
    }

    /// The first of the likeliest.
    pub(super) fn best(&self) -> u32 {
        self.logits.iter().position(|&logit| logit == self.largest).unwrap_or(0) as u32
    }

    /// NaN if any logit is, which is then reported as the model's failure.
    pub(super) fn log_probability(&self, id: u32) -> f64 {
        let logit = self.logits.get(id as usize).copied().unwrap_or(f32::NEG_INFINITY);
        f64::from(logit) - f64::from(self.largest) - self.log_total
    }
}
