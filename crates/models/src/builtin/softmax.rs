use std::num::NonZeroUsize;
use std::ops::Range;

/// Probabilities from logits, in f64.
pub(super) struct Softmax<'a> {
    logits: &'a [f32],
    /// Logits below this have no share.
    floor: f32,
    largest: f64,
    total: f64,
}

impl<'a> Softmax<'a> {
    /// With `top`, only that many of the largest logits take part, as in SIVAND's scores.
    pub(super) fn new(logits: &'a [f32], top: Option<NonZeroUsize>) -> Self {
        let largest = f64::from(logits.iter().copied().fold(f32::NEG_INFINITY, f32::max));
        let (mut counted, mut floor) = (logits.to_vec(), f32::NEG_INFINITY);
        if let Some(top) = top.map(NonZeroUsize::get).filter(|&top| top < logits.len()) {
            floor = *counted.select_nth_unstable_by(top - 1, |left, right| right.total_cmp(left)).1;
            counted.truncate(top);
        }
        let total = counted.iter().map(|&logit| (f64::from(logit) - largest).exp()).sum();
        Self { logits, floor, largest, total }
    }

    /// The index with the largest logit, and the first of them in a tie.
    pub(super) fn best(&self, among: Range<usize>) -> usize {
        among.clone().fold(among.start, |best, index| if self.logits[index] > self.logits[best] { index } else { best })
    }

    pub(super) fn share(&self, index: usize) -> f64 {
        let logit = self.logits[index];
        if logit < self.floor { 0.0 } else { (f64::from(logit) - self.largest).exp() / self.total }
    }
}
