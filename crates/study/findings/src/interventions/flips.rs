//! How sure a finding's flip rates are.

use super::Finding;
use crate::Estimate;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.959_964;

impl Finding {
    /// `flip_rate` with its 95% interval. `None` if no sample could have flipped.
    pub fn flips(&self) -> Option<Estimate> {
        self.flip_rate.map(|rate| self.with_interval(rate))
    }

    /// The same for `control_flip_rate`.
    pub fn control_flips(&self) -> Option<Estimate> {
        self.control_flip_rate.map(|rate| self.with_interval(rate))
    }

    /// Samples of one group may all flip together, so a group of average size counts as one sample.
    fn with_interval(&self, rate: f64) -> Estimate {
        let groups_per_sample = self.groups.map_or(1.0, |groups| groups as f64 / self.samples as f64);
        let trials = self.flip_samples.map(|samples| samples as f64 * groups_per_sample);
        match trials.filter(|trials| trials.is_normal()) {
            Some(trials) => wilson(rate, trials),
            None => Estimate { value: rate, low: None, high: None },
        }
    }
}

/// Wilson's interval, which stays between 0 and 1, and is not empty when all trials agree.
pub fn wilson(rate: f64, trials: f64) -> Estimate {
    let pull = Z * Z / trials;
    let centre = (rate + pull / 2.0) / (1.0 + pull);
    let margin = (pull * rate * (1.0 - rate) + pull * pull / 4.0).sqrt() / (1.0 + pull);
    // Rounding must not leave the rate itself outside.
    let low = if rate == 0.0 { 0.0 } else { centre - margin };
    let high = if rate == 1.0 { 1.0 } else { centre + margin };
    Estimate { value: rate, low: Some(low), high: Some(high) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        // The roots of (rate − p)² = Z² p (1 − p) / trials.
        for (flips, trials, low, high) in [(81.0, 263.0, 0.2553, 0.3662), (0.0, 20.0, 0.0, 0.1611)] {
            let found = wilson(flips / trials, trials);
            assert!((found.low.unwrap() - low).abs() < 1e-4 && (found.high.unwrap() - high).abs() < 1e-4, "{found:?}");
        }
    }
}
