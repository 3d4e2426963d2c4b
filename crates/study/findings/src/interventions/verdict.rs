//! What an edit's trials show: how far it moves the model beyond its controls, and whether that can be put down to it.

use std::collections::BTreeMap;

use distract_core::choices;

use super::paired::{Difference, PairedTest, sign_test, student_quantile};

/// A shift in probability that is smaller than this is no finding.
pub const SMALLEST_SHIFT: f64 = 0.01;
/// The same for the log-odds of a saturated model. It multiplies the odds by 1.65.
const SMALLEST_LOG_ODDS_SHIFT: f64 = 0.5;
/// A model is saturated where the smallest shift in log-odds moves its probabilities by less than the smallest shift.
const SATURATED_SLOPE: f64 = SMALLEST_SHIFT / SMALLEST_LOG_ODDS_SHIFT;

/// One answer, turned so that an edit which does what is claimed makes it larger.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reading {
    /// The bounds of the probability. They are equal where the model told it.
    pub least: f64,
    pub most: f64,
    /// Whether the prediction is on the side that the edit should take it to.
    pub is_turned: bool,
}

/// One program: as it was, with the edit, and with the edit's control.
#[derive(Debug, Clone)]
pub struct Comparison {
    pub group: usize,
    pub original: Reading,
    pub edited: Reading,
    pub control: Reading,
    /// What the control holds in the token's place, if that is a token.
    pub stand_in: Option<String>,
    /// By each of the ways in which the model may count length.
    pub growths: Vec<Growth>,
}

/// How much longer than the original each of the two programs is.
#[derive(Debug, Clone, Copy)]
pub struct Growth {
    pub edited: f64,
    pub control: f64,
}

choices! {
    /// Why a shift, however clear, is no finding.
    Doubt {
        TooSmall = "it is too small to matter",
        ControlsMoved = "the edit itself does not move the model that way; its controls move it the other way",
        Length = "it cannot be told from the length of its edit",
        OneControl = "it comes from one of its controls",
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Verdict {
    /// The mean gain in probability over the controls. Where some are only bounded, it is the least that it can be.
    pub shift: f64,
    /// The 95% interval, which allows for any bounds.
    pub low: f64,
    pub high: f64,
    /// Whether the interval of what is tested reaches no further than 60% of it, either way.
    pub is_narrow: bool,
    pub is_bounded: bool,
    /// The mean gain over the originals.
    pub own_shift: f64,
    /// The mean gain in log-odds over the controls, for a saturated model. The test is then of that.
    pub log_odds_shift: Option<f64>,
    /// It is small only if the edit moves the model both beyond its controls and from the originals.
    pub p_value: f64,
    /// That of the edit's turning more predictions than its controls do.
    pub flip_p_value: f64,
    pub doubt: Option<Doubt>,
    pub groups: usize,
    looks: usize,
    /// The larger of those of the two tests, in probability.
    standard_error: f64,
}

/// What is measured.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Probability,
    LogOdds,
    /// 1 for a prediction that is turned. It is known even where probabilities are not.
    Flips,
}

/// The two tests on one scale.
struct Tests {
    over_controls: PairedTest,
    over_originals: PairedTest,
    p_value: f64,
    doubt: Option<Doubt>,
}

impl Verdict {
    /// `None` if there are too few groups for a test. The error rate is shared among `looks`, the sizes at which the test
    /// may be judged.
    pub fn of(comparisons: &[Comparison], looks: usize) -> Option<Self> {
        let all: Vec<&Comparison> = comparisons.iter().collect();
        let plain = Tests::of(&all, Scale::Probability)?;
        let is_bounded = all.iter().any(|it| it.edited.least < it.edited.most || it.control.least < it.control.most);
        let at_most = PairedTest::of(all.iter().map(|it| it.difference(it.edited.most - it.control.least)))?;
        let in_log_odds = saturated(&all).filter(|_| !is_bounded).and_then(|some| Tests::of(&some, Scale::LogOdds));

        let in_flips = is_bounded.then(|| Tests::of(&all, Scale::Flips)).flatten();
        let deciding =
            in_log_odds.as_ref().or(in_flips.as_ref().filter(|it| it.p_value < plain.p_value)).unwrap_or(&plain);
        // With bounds, it has had two chances at each look.
        let chances = (looks * (1 + usize::from(is_bounded))) as f64;
        let margin = |test: &PairedTest| student_quantile(0.025 / looks as f64, test.groups) * test.standard_error;
        let could_flip = all.iter().filter(|it| !it.original.is_turned);
        let flips = could_flip.map(|it| it.difference(Scale::Flips.gain(it.edited, it.control)));
        Some(Self {
            shift: plain.over_controls.shift,
            low: plain.over_controls.shift - margin(&plain.over_controls),
            high: at_most.shift + margin(&at_most),
            is_narrow: margin(&deciding.over_controls) <= 0.6 * deciding.over_controls.shift,
            is_bounded,
            own_shift: plain.over_originals.shift,
            log_odds_shift: in_log_odds.as_ref().map(|tests| tests.over_controls.shift),
            p_value: (chances * deciding.p_value).min(1.0),
            flip_p_value: (looks as f64 * sign_test(flips)).min(1.0),
            doubt: deciding.doubt,
            looks,
            groups: plain.over_controls.groups,
            standard_error: plain.over_controls.standard_error.max(plain.over_originals.standard_error),
        })
    }

    /// A true shift that a test as noisy as this one passes at least four times in five, at the level `p_value`, even if
    /// it comes as a few programs that are turned outright. `None` if there is no such shift, or none is known.
    pub fn detectable_shift(&self, p_value: f64) -> Option<f64> {
        // Each of the two tests may fail one time in ten.
        let errors = student_quantile(p_value / self.looks as f64, self.groups) + student_quantile(0.1, self.groups);
        let is_detectable = |shift: &f64| {
            let variance = self.standard_error.powi(2) + shift * (1.0 - shift) / self.groups as f64;
            *shift >= SMALLEST_SHIFT + errors * variance.sqrt()
        };
        (1..1000).map(|thousandths| f64::from(thousandths) / 1000.0).find(is_detectable).filter(|_| !self.is_bounded)
    }
}

/// The comparisons that have log-odds, if the model is so sure of itself that only those can show a move.
fn saturated<'a>(all: &[&'a Comparison]) -> Option<Vec<&'a Comparison>> {
    // It treats the edit and the control alike, so it does not look at which of them did more.
    let slope = |it: &&Comparison| {
        let middle = (it.edited.least + it.control.least) / 2.0;
        middle * (1.0 - middle)
    };
    let has_log_odds =
        |it: &&Comparison| [it.original, it.edited, it.control].iter().all(|it| it.least > 0.0 && it.most < 1.0);
    let some: Vec<&Comparison> = all.iter().copied().filter(has_log_odds).collect();
    (mean(all.iter().map(slope)) < SATURATED_SLOPE && 2 * some.len() >= all.len()).then_some(some)
}

impl Tests {
    fn of(comparisons: &[&Comparison], scale: Scale) -> Option<Self> {
        let over = |other: fn(&Comparison) -> Reading| {
            PairedTest::of(comparisons.iter().map(|it| it.difference(scale.gain(it.edited, other(it)))))
        };
        let over_controls = over(|it| it.control)?;
        let over_originals = over(|it| it.original)?;
        let shift = over_controls.shift;
        let smallest = if scale == Scale::LogOdds { SMALLEST_LOG_ODDS_SHIFT } else { SMALLEST_SHIFT };
        let floor = smallest / 2.0;
        let doubt = if over_controls.low <= 0.0 {
            None
        } else if shift < smallest {
            Some(Doubt::TooSmall)
        } else if over_originals.shift <= floor {
            Some(Doubt::ControlsMoved)
        } else if due_to_length(comparisons, scale) > shift / 2.0 {
            Some(Doubt::Length)
        } else {
            without_best_stand_in(comparisons, scale)
                .is_some_and(|rest| rest < shift / 3.0)
                .then_some(Doubt::OneControl)
        };
        let p_value = over_controls.p_value(floor).max(over_originals.p_value(floor));
        Some(Self { over_controls, over_originals, p_value: if doubt.is_some() { 1.0 } else { p_value }, doubt })
    }
}

/// The shift that a model would show which reacts to length alone, and as it did to that of the controls.
fn due_to_length(comparisons: &[&Comparison], scale: Scale) -> f64 {
    let by_measure = |measure: usize| {
        let growths = || comparisons.iter().map(|it| (it, it.growths[measure]));
        let moved = mean(growths().map(|(it, growth)| scale.gain(it.control, it.original) * growth.control));
        let spread = mean(growths().map(|(_, growth)| growth.control * growth.control));
        let mismatch = mean(growths().map(|(_, growth)| growth.edited - growth.control));
        if spread > 0.0 { mismatch * moved / spread } else { 0.0 }
    };
    let measures = comparisons.iter().map(|it| it.growths.len()).min().unwrap_or(0);
    (0..measures).map(by_measure).fold(0.0, f64::max)
}

/// The shift without the stand-in that added most to it. A stand-in may sway the model itself.
fn without_best_stand_in(comparisons: &[&Comparison], scale: Scale) -> Option<f64> {
    let gain = |it: &Comparison| scale.gain(it.edited, it.control);
    let mut sums: BTreeMap<&str, f64> = BTreeMap::new();
    for it in comparisons {
        if let Some(stand_in) = &it.stand_in {
            *sums.entry(stand_in).or_default() += gain(it);
        }
    }
    let (best, _) = sums.into_iter().max_by(|left, right| left.1.total_cmp(&right.1))?;
    let rest: Vec<f64> =
        comparisons.iter().filter(|it| it.stand_in.as_deref() != Some(best)).map(|it| gain(it)).collect();
    (!rest.is_empty()).then(|| mean(rest.into_iter()))
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

impl Comparison {
    fn difference(&self, gain: f64) -> Difference {
        Difference { group: self.group, gain }
    }
}

impl Scale {
    /// The least by which one reading can exceed the other.
    fn gain(self, reading: Reading, other: Reading) -> f64 {
        let log_odds = |probability: f64| libm::log(probability / (1.0 - probability));
        match self {
            Self::Probability => reading.least - other.most,
            Self::LogOdds => log_odds(reading.least) - log_odds(other.most),
            Self::Flips => f64::from(reading.is_turned) - f64::from(other.is_turned),
        }
    }
}

#[cfg(test)]
mod tests;
