//! The bootstrap. Steps of one sample, and samples of one group, are not independent, so whole groups are drawn.

use std::collections::BTreeMap;

/// With fewer groups than this, nothing is tested and no interval is given.
pub const MIN_GROUPS: usize = 5;

/// A ratio of two sums, or one group's part of it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Ratio {
    pub(crate) numerator: f64,
    pub(crate) denominator: f64,
}

impl Ratio {
    pub(crate) fn new(numerator: f64, denominator: f64) -> Self {
        Self { numerator, denominator }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.numerator += other.numerator;
        self.denominator += other.denominator;
    }

    pub(crate) fn total(parts: &GroupRatios) -> Self {
        let mut total = Self::default();
        parts.values().for_each(|&part| total.add(part));
        total
    }

    pub(crate) fn value(self) -> f64 {
        self.numerator / self.denominator
    }
}

/// Each group's part of a ratio, by the group's number.
pub(crate) type GroupRatios = BTreeMap<usize, Ratio>;

/// A 95% interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Interval {
    pub(crate) low: f64,
    pub(crate) high: f64,
}

/// How many times each group is drawn in each resample. Every figure uses the same resamples.
pub struct Resamples {
    count: usize,
    /// A row for each group.
    draws: Vec<u8>,
}

impl Resamples {
    pub fn draw(groups: usize, count: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut draws = vec![0u8; groups * count];
        for resample in 0..count {
            for _ in 0..groups {
                let group = random.u64(..groups as u64) as usize;
                draws[group * count + resample] += 1;
            }
        }
        Self { count, draws }
    }

    /// The percentile interval of a ratio.
    pub(crate) fn interval(&self, parts: &GroupRatios) -> Option<Interval> {
        if parts.len() < MIN_GROUPS {
            return None;
        }
        let mut numerators = vec![0.0; self.count];
        let mut denominators = vec![0.0; self.count];
        for (&group, part) in parts {
            self.add_drawn(&mut numerators, group, part.numerator);
            self.add_drawn(&mut denominators, group, part.denominator);
        }
        let sums = numerators.iter().zip(&denominators).filter(|(_, denominator)| **denominator > 0.0);
        let mut ratios: Vec<f64> = sums.map(|(numerator, denominator)| numerator / denominator).collect();
        let last = ratios.len().checked_sub(1)?;
        let tail = ratios.len() / 40;
        let mut ranked = |rank| *ratios.select_nth_unstable_by(rank, f64::total_cmp).1;
        Some(Interval { low: ranked(tail), high: ranked(last - tail) })
    }

    /// Adds a group's value to each resample's sum, as often as that resample draws the group.
    fn add_drawn(&self, sums: &mut [f64], group: usize, value: f64) {
        // Most groups have nothing drastic.
        if value == 0.0 {
            return;
        }
        let draws = &self.draws[group * self.count..][..self.count];
        for (sum, &times) in sums.iter_mut().zip(draws) {
            *sum += f64::from(times) * value;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_of_a_share_is_the_textbook_one() {
        let halves = |groups| (0..groups).map(|group| (group, Ratio::new((group % 2) as f64, 1.0))).collect();
        let Interval { low, high } = Resamples::draw(400, 2000, 0).interval(&halves(400)).unwrap();
        // 0.5 ± 1.96 √(0.25 / 400)
        assert!((low - 0.451).abs() < 0.006 && (high - 0.549).abs() < 0.006, "{low} {high}");
        assert_eq!(Resamples::draw(4, 2000, 0).interval(&halves(4)), None);
    }
}
