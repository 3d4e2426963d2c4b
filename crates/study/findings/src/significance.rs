//! Telling an excess of drastic steps from chance.

use statrs::distribution::{Binomial, DiscreteCDF};

use crate::resampling::{GroupRatios, Interval, Ratio};

/// The chance of at least the observed count, from each group's observed count over its expected one.
///
/// It is a Poisson tail, with both counts divided by the dispersion: that of independent steps, or the one that
/// leaving out each group in turn shows, whichever is larger. So a token that is drastic ten times in one sample has
/// the evidence of one sample.
pub(crate) fn p_value(counts: &GroupRatios, independent_variance: f64) -> f64 {
    let Ratio { numerator: observed, denominator: expected } = Ratio::total(counts);
    let rests_on_one_group = counts.values().any(|group| group.denominator >= expected);
    if observed == 0.0 || independent_variance == 0.0 || rests_on_one_group {
        return 1.0;
    }
    let pull = |group: &Ratio| {
        let excess = group.numerator - group.denominator * observed / expected;
        excess / (1.0 - group.denominator / expected)
    };
    let between_groups = counts.values().map(|group| pull(group).powi(2)).sum::<f64>() / observed;
    let count = observed / between_groups.max(independent_variance / expected);
    // Wilson and Hilferty's normal approximation, as in Byar's interval.
    let z = 3.0 * count.sqrt() * (1.0 - 1.0 / (9.0 * count) - (expected / observed).cbrt());
    libm::erfc(z / std::f64::consts::SQRT_2) / 2.0
}

/// Benjamini and Hochberg's adjustment: the lowest false discovery rate at which each test is a discovery.
pub fn q_values(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&left, &right| p_values[left].total_cmp(&p_values[right]));
    let mut adjusted = vec![1.0; p_values.len()];
    let mut lowest = 1.0_f64;
    for (below, &index) in order.iter().enumerate().rev() {
        lowest = lowest.min(p_values[index] * p_values.len() as f64 / (below + 1) as f64);
        adjusted[index] = lowest;
    }
    adjusted
}

/// Byar's 95% interval for a count above 0.
pub(crate) fn count_interval(count: f64) -> Interval {
    let limit = |count: f64, z: f64| count * (1.0 - 1.0 / (9.0 * count) + z / (3.0 * count.sqrt())).powi(3);
    Interval { low: limit(count, -1.96), high: limit(count + 1.0, 1.96) }
}

/// The chance of at most so many heads in so many tosses of a fair coin.
pub(crate) fn chance_of_so_few(heads: u64, tosses: u64) -> f64 {
    Binomial::new(0.5, tosses).expect("a half is a probability").cdf(heads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn q_values_never_fall_as_p_values_rise() {
        for (found, expected) in q_values(&[0.04, 0.01, 0.5, 0.03]).into_iter().zip([0.16 / 3.0, 0.04, 0.5, 0.16 / 3.0])
        {
            assert!((found - expected).abs() < 1e-12, "{found}");
        }
    }

    #[test]
    fn independent_rare_events_get_the_poisson_tail() {
        let spread = (0..10).map(|group| (group, Ratio::new(1.0, 0.4))).collect();
        // The exact tail is 0.00813. The approximation errs by a few percent, on the cautious side.
        assert!((1.0..1.05).contains(&(p_value(&spread, 4.0) / 0.00813)));
    }

    #[test]
    fn an_excess_in_one_group_is_no_evidence() {
        for due in [0.1, 1.6] {
            let mut counts: GroupRatios = (1..5).map(|group| (group, Ratio::new(0.0, 0.1))).collect();
            counts.insert(0, Ratio::new(16.0, due));
            assert!(p_value(&counts, 0.9 * (0.4 + due)) > 0.03);
        }
    }

    #[test]
    fn the_interval_of_a_count_is_close_to_the_exact_one() {
        let Interval { low, high } = count_interval(10.0);
        assert!((low - 4.795).abs() < 0.02 && (high - 18.39).abs() < 0.02, "{low} {high}");
    }
}
