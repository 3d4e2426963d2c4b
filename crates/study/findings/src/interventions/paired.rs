//! The mean of paired differences, and how sure it is.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::MIN_GROUPS;
use crate::significance::chance_of_so_few;

/// One sample's answer under one condition, less that under another.
#[derive(Debug, Clone, Copy)]
pub struct Difference {
    pub group: usize,
    pub gain: f64,
}

/// Student's test of the mean gain, with its standard error taken over groups.
#[derive(Debug, Clone, Copy)]
pub struct PairedTest {
    pub shift: f64,
    /// The 95% interval.
    pub low: f64,
    pub high: f64,
    pub groups: usize,
    pub standard_error: f64,
}

#[derive(Default)]
struct GroupSum {
    samples: f64,
    gain: f64,
}

impl PairedTest {
    /// `None` with fewer than [`MIN_GROUPS`] groups.
    pub fn of(differences: impl IntoIterator<Item = Difference>) -> Option<Self> {
        let sums = sums_by_group(differences);
        let groups = sums.len();
        if groups < MIN_GROUPS {
            return None;
        }
        let samples: f64 = sums.iter().map(|sum| sum.samples).sum();
        let shift = sums.iter().map(|sum| sum.gain).sum::<f64>() / samples;
        // The jackknife: how far the mean moves when each group is left out. Unlike the usual sandwich, it does not
        // understate the error where a few groups hold most of the samples.
        let moves = sums.iter().map(|sum| (sum.gain - shift * sum.samples) / (samples - sum.samples));
        let standard_error = (moves.map(|moved| moved * moved).sum::<f64>() * (1.0 - 1.0 / groups as f64)).sqrt();
        let margin = student_quantile(0.025, groups) * standard_error;
        Some(Self { shift, low: shift - margin, high: shift + margin, groups, standard_error })
    }

    /// The chance of so large a mean, if the true one is only `floor`.
    pub fn p_value(&self, floor: f64) -> f64 {
        let excess = self.shift - floor;
        match self.standard_error > 0.0 {
            true => student(self.groups).sf(excess / self.standard_error),
            false if excess > 0.0 => 0.0,
            false => 1.0,
        }
    }
}

/// The chance that so many more groups gain than lose, if each is as likely to do either. It is exact, and so serves for
/// a handful of flips, where Student's test does not.
pub(super) fn sign_test(differences: impl IntoIterator<Item = Difference>) -> f64 {
    let sums = sums_by_group(differences);
    let gained = sums.iter().filter(|sum| sum.gain > 0.0).count() as u64;
    let lost = sums.iter().filter(|sum| sum.gain < 0.0).count() as u64;
    chance_of_so_few(lost, gained + lost)
}

/// The t above which that share of the distribution lies.
pub(super) fn student_quantile(tail: f64, groups: usize) -> f64 {
    -student(groups).inverse_cdf(tail)
}

fn student(groups: usize) -> StudentsT {
    StudentsT::new(0.0, 1.0, (groups - 1) as f64).expect("a test has several groups")
}

fn sums_by_group(differences: impl IntoIterator<Item = Difference>) -> Vec<GroupSum> {
    let mut sums: BTreeMap<usize, GroupSum> = BTreeMap::new();
    for Difference { group, gain } in differences {
        let sum = sums.entry(group).or_default();
        sum.samples += 1.0;
        sum.gain += gain;
    }
    sums.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differences(rows: impl IntoIterator<Item = (usize, f64)>) -> Vec<Difference> {
        rows.into_iter().map(|(group, gain)| Difference { group, gain }).collect()
    }

    #[test]
    fn students_quantiles_are_those_of_the_tables() {
        for (freedom, expected) in [(1, 12.706), (2, 4.303), (5, 2.571), (30, 2.042), (399, 1.966)] {
            assert!((student_quantile(0.025, freedom + 1) - expected).abs() < 1e-3, "{freedom}");
        }
    }

    #[test]
    fn the_interval_is_students_however_often_a_group_repeats_itself() {
        for repeats in [1, 7] {
            let found = PairedTest::of(differences((0..5 * repeats).map(|row| (row % 5, (row % 5) as f64)))).unwrap();
            // The standard error of the mean of 0, 1, 2, 3 and 4 is √(2.5 / 5).
            assert!((found.high - 2.0 - 2.7764 * 0.5_f64.sqrt()).abs() < 1e-3, "{found:?}");
        }
        assert!(PairedTest::of(differences((0..40).map(|row| (row % 4, 1.0)))).is_none());
    }

    #[test]
    fn noise_passes_about_as_often_as_the_level_says() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut test = || PairedTest::of(differences((0..30).map(|row| (row / 2, random.f64() - 0.5)))).unwrap();
        let passed = (0..2000).filter(|_| test().p_value(0.0) < 0.05).count();
        assert!((70..=125).contains(&passed), "{passed}");
    }

    #[test]
    fn four_gains_and_no_loss_are_one_chance_in_sixteen_however_many_stay_the_same() {
        let gains = |count: usize| differences((0..100).map(move |group| (group, f64::from(group < count))));
        assert!((sign_test(gains(4)) - 1.0 / 16.0).abs() < 1e-12);
        assert_eq!(sign_test(gains(0)), 1.0);
    }
}
