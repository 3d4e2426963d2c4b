//! The figures of the programs and the twins, with intervals over groups.

use distract_findings::Estimate;
use distract_findings::audit::{Scorecard, Twins, WorstCase};
use distract_findings::interventions::{Difference, PairedTest, wilson};

/// A figure, and the two ends of its interval.
type Figure = [Option<f64>; 3];

pub(crate) fn of(programs: &[WorstCase], twins: &[Twins]) -> Scorecard {
    let of_programs =
        |is: fn(&WorstCase) -> Option<bool>| share(programs.iter().filter_map(|it| Some((it.group, is(it)?))));
    let count = |is: fn(&&WorstCase) -> bool| programs.iter().filter(is).count() as u64;
    let [swayed, swayed_low, swayed_high] = of_programs(|it| Some(it.swayed));
    let [sway, sway_low, _] = mean(programs.iter().map(|it| (it.group, it.fall)), false);
    let [.., sway_high] = mean(programs.iter().map(|it| (it.group, it.largest_fall())), false);
    let [accuracy, accuracy_low, accuracy_high] = of_programs(|it| it.correct);
    let [robust_accuracy, robust_accuracy_low, robust_accuracy_high] = of_programs(|it| it.robust);
    let [twin_accuracy, twin_accuracy_low, twin_accuracy_high] =
        share(twins.iter().map(|it| (it.group, it.correct && it.twin_correct)));
    Scorecard {
        programs: programs.len() as u64,
        swayed_programs: count(|it| it.swayed),
        unedited_programs: count(|it| it.model_calls == 0),
        swayed,
        swayed_low,
        swayed_high,
        sway,
        sway_low,
        sway_high,
        sway_at_least: programs.iter().any(|it| it.at_least),
        labelled_programs: count(|it| it.correct.is_some()),
        accuracy,
        accuracy_low,
        accuracy_high,
        robust_accuracy,
        robust_accuracy_low,
        robust_accuracy_high,
        twins: twins.len() as u64,
        twins_alike: twins.iter().filter(|it| it.same_prediction).count() as u64,
        twin_accuracy,
        twin_accuracy_low,
        twin_accuracy_high,
        ..Scorecard::default()
    }
}

fn share(rows: impl Iterator<Item = (u64, bool)>) -> Figure {
    mean(rows.map(|(group, is)| (group, f64::from(is))), true)
}

/// Of values between 0 and 1, each with its group. A share gets Wilson's interval, for as many independent trials as its
/// groups are worth. So does a mean whose groups all agree, since it would otherwise seem certain.
fn mean(rows: impl Iterator<Item = (u64, f64)>, is_share: bool) -> Figure {
    let mut rows: Vec<Difference> = rows.map(|(group, gain)| Difference { group: group as usize, gain }).collect();
    rows.sort_by_key(|row| (row.group, row.gain.to_bits()));
    let count = rows.len() as f64;
    let value = rows.iter().map(|row| row.gain).sum::<f64>() / count;
    let Some(test) = PairedTest::of(rows) else { return [(count > 0.0).then_some(value), None, None] };
    let Estimate { low, high, .. } = match test.standard_error > 1e-12 {
        true if is_share => wilson(value, (value * (1.0 - value) / test.standard_error.powi(2)).min(count)),
        true => Estimate { value, low: Some(test.low.max(0.0)), high: Some(test.high.min(1.0)) },
        false => wilson(value, test.groups as f64),
    };
    [Some(value), low, high]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_in_one_group_do_not_narrow_an_interval() {
        let [_, low, _] = share((0..100).map(|group| (group, group % 4 == 0)));
        let [value, with_copies, _] = share((0..1000).map(|row| (row % 100, row % 4 == 0)));
        assert_eq!(value, Some(0.25));
        // Wilson's interval for 25 of 100 starts at 0.1755.
        assert!([low, with_copies].iter().all(|low| (low.unwrap() - 0.1755).abs() < 1e-3), "{low:?} {with_copies:?}");
    }

    #[test]
    fn agreement_is_no_certainty_and_nothing_is_no_figure() {
        let [value, low, high] = share((0..40).map(|row| (row % 20, false)));
        assert!(value == Some(0.0) && low == Some(0.0) && (high.unwrap() - 0.1611).abs() < 1e-3);
        assert_eq!(share(std::iter::empty()), [None; 3]);
        assert_eq!(share((0..4).map(|group| (group, true))), [Some(1.0), None, None]);
    }
}
