//! A horizontal scale that is fitted to its values, so that none is moved to make it fit.

/// So few leave room for their numbers on a phone.
const MOST_INTERVALS: f64 = 5.0;

/// What kind of number a chart shows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Measure {
    /// Where 0 means no effect.
    Difference,
    /// The same, on a scale that reaches as far below 0 as above.
    Change,
    /// From 0 to 1, on a scale that ends soon after the largest.
    Share,
    /// From 0 to 1, on a scale that shows all of that.
    ShareOfAll,
    /// Where 1 means no effect. The scale is logarithmic.
    Ratio,
}

impl Measure {
    /// A value's position on a line with equal steps. No effect is at 0.
    fn position(self, value: f64) -> f64 {
        if self == Self::Ratio { value.log2() } else { value }
    }
}

pub(crate) struct Scale {
    measure: Measure,
    step: f64,
    /// Its ends, in steps from 0.
    first: f64,
    last: f64,
}

pub(super) struct Tick {
    pub(super) across: f64,
    pub(super) text: String,
    /// It stands for no effect.
    pub(super) is_origin: bool,
}

impl Scale {
    pub(crate) fn covering(measure: Measure, values: impl IntoIterator<Item = f64>) -> Self {
        let positions: Vec<f64> =
            values.into_iter().map(|value| measure.position(value)).filter(|position| position.is_finite()).collect();
        let lowest = positions.iter().copied().fold(0.0, f64::min);
        let highest = positions.iter().copied().fold(0.0, f64::max);
        // An end is rounded outwards to one of so many `parts` of a step. At least two ticks lie between the ends.
        let fitted = |step: f64, parts: f64| {
            let first = (lowest / step * parts).floor() / parts;
            let last = (highest / step * parts).ceil() / parts;
            Self { measure, step, first, last: last.max(first.ceil() + 1.0) }
        };
        let rough_step = (highest - lowest) / MOST_INTERVALS;
        match measure {
            Measure::ShareOfAll => Self { measure, step: 0.25, first: 0.0, last: 4.0 },
            Measure::Ratio => fitted(rough_step.ceil().max(1.0), 1.0),
            Measure::Change => {
                let farthest = highest.max(-lowest);
                let step = if farthest > 0.0 { round_step(farthest / 2.0) } else { 1.0 };
                Self { measure, step, first: -2.0, last: 2.0 }
            }
            Measure::Difference => fitted(round_step(rough_step.max(1e-3)), 4.0),
            Measure::Share => fitted(round_step(rough_step.max(1e-3)), 1.0),
        }
    }

    /// From 0 at the left to 1 at the right. `None` for a ratio of 0, which no logarithmic scale reaches.
    pub(super) fn across(&self, value: f64) -> Option<f64> {
        let steps = self.measure.position(value) / self.step;
        steps.is_finite().then(|| (steps - self.first) / (self.last - self.first))
    }

    pub(super) fn ticks(&self) -> Vec<Tick> {
        let decimals = |step: f64| (-step.log10() - 1e-9).ceil().max(0.0) as usize;
        let tick = |steps: i32| {
            let position = f64::from(steps) * self.step;
            let text = match self.measure {
                Measure::Ratio if position < 0.0 => format!("1/{}", (-position).exp2()),
                Measure::Ratio => format!("{}×", position.exp2()),
                Measure::Difference | Measure::Change if steps == 0 => "0".into(),
                Measure::Difference | Measure::Change => {
                    format!("{position:.*}", decimals(self.step)).replace('-', "−")
                }
                Measure::Share | Measure::ShareOfAll => {
                    format!("{:.*}%", decimals(100.0 * self.step), 100.0 * position)
                }
            };
            Tick { across: (f64::from(steps) - self.first) / (self.last - self.first), text, is_origin: steps == 0 }
        };
        (self.first.ceil() as i32..=self.last.floor() as i32).map(tick).collect()
    }
}

/// The least of 1, 2 or 5 times a power of ten that is as large.
fn round_step(rough: f64) -> f64 {
    let power = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&step| step >= rough).unwrap_or(10.0 * power)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(measure: Measure, values: &[f64]) -> String {
        let scale = Scale::covering(measure, values.iter().copied());
        let places = values.iter().filter_map(|&value| scale.across(value));
        places.for_each(|across| assert!((0.0..=1.0).contains(&across), "{values:?}"));
        scale.ticks().into_iter().map(|tick| tick.text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_scale_holds_every_value_and_the_point_of_no_effect() {
        assert_eq!(ticks(Measure::Difference, &[0.06, 0.304]), "0 0.1 0.2 0.3");
        assert_eq!(ticks(Measure::Difference, &[-0.012, 0.03]), "−0.01 0 0.01 0.02 0.03");
        assert_eq!(ticks(Measure::Change, &[-3.1, 0.4]), "−4 −2 0 2 4");
        assert_eq!(ticks(Measure::Change, &[0.0]), "−2 −1 0 1 2");
        assert_eq!(ticks(Measure::Share, &[0.018]), "0.0% 0.5% 1.0% 1.5% 2.0%");
        assert_eq!(ticks(Measure::ShareOfAll, &[0.3]), "0% 25% 50% 75% 100%");
        assert_eq!(ticks(Measure::Ratio, &[0.05, 300.0]), "1/64 1/8 1× 8× 64× 512×");
        assert_eq!(ticks(Measure::Difference, &[]), "0 0.001");
    }

    #[test]
    fn a_ratio_of_nothing_has_no_place() {
        assert_eq!(Scale::covering(Measure::Ratio, [0.0, 2.0]).across(0.0), None);
    }
}
