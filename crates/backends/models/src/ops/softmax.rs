use std::num::NonZeroUsize;
use std::ops::Range;

use distract_kernels::elementwise;

/// Logits that are summed together in f32. One sum over a large vocabulary would lose most of its tail.
const STRETCH: usize = 256;

/// Probabilities from logits, in f64. They are NaN if any logit is, which is then reported as the model's failure.
pub(crate) struct Softmax<'a> {
    logits: &'a [f32],
    /// Logits below this have no share.
    floor: f32,
    largest: f32,
    total: f64,
}

impl<'a> Softmax<'a> {
    /// With `top`, only that many of the largest logits take part, as in SIVAND's scores.
    pub(crate) fn new(logits: &'a [f32], top: Option<NonZeroUsize>) -> Self {
        let largest = elementwise::largest(logits);
        let Some(top) = top.map(NonZeroUsize::get).filter(|&top| top < logits.len()) else {
            return Self { logits, floor: f32::NEG_INFINITY, largest, total: total(logits, largest) };
        };
        let mut ranked = logits.to_vec();
        ranked.select_nth_unstable_by(top - 1, |left, right| right.total_cmp(left));
        let floor = ranked[top - 1];
        Self { logits, floor, largest, total: total(&ranked[..top], largest) }
    }

    /// The index with the largest logit, and the first of them in a tie.
    pub(crate) fn best(&self) -> usize {
        self.best_among(0..self.logits.len())
    }

    pub(crate) fn best_among(&self, among: Range<usize>) -> usize {
        let logits = &self.logits[among.clone()];
        let largest = elementwise::largest(logits);
        among.start + logits.iter().position(|&logit| logit == largest).unwrap_or(0)
    }

    pub(crate) fn share(&self, index: usize) -> f64 {
        self.log_share(index).exp()
    }

    pub(crate) fn log_share(&self, index: usize) -> f64 {
        match self.logits.get(index) {
            Some(&logit) if logit >= self.floor || logit.is_nan() => {
                f64::from(logit) - f64::from(self.largest) - self.total.ln()
            }
            _ => f64::NEG_INFINITY,
        }
    }
}

fn total(logits: &[f32], largest: f32) -> f64 {
    if logits.len() <= STRETCH {
        return logits.iter().map(|&logit| (f64::from(logit) - f64::from(largest)).exp()).sum();
    }
    let mut terms: Vec<f32> = logits.iter().map(|logit| logit - largest).collect();
    elementwise::exp(&mut terms);
    terms.chunks(STRETCH).map(|terms| f64::from(elementwise::sum(terms))).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_tail_counts_and_a_certain_label_gets_exactly_one() {
        let mut logits = vec![-18.0; 150_000];
        logits[7] = 0.0;
        let softmax = Softmax::new(&logits, None);
        assert!((softmax.share(softmax.best()) - 1.0 / (1.0 + 149_999.0 * (-18f64).exp())).abs() < 1e-6);
        logits[7] = 1e4;
        assert_eq!(Softmax::new(&logits, None).share(7), 1.0);
    }

    #[test]
    fn a_nan_anywhere_spoils_the_score() {
        for length in [2, 1000] {
            for position in [0, length - 1] {
                let mut logits = vec![1.0; length];
                logits[position] = f32::NAN;
                let softmax = Softmax::new(&logits, None);
                assert!(softmax.share(softmax.best()).is_nan());
            }
        }
    }
}
