//! Two audits, program by program.

use std::collections::HashMap;

use crate::audit::{Audit, Twins, WorstCase};
use crate::interventions::{Difference, PairedTest};

/// A smaller change in a mean probability may be the rounding of another machine.
const ROUNDING: f64 = 1e-4;

/// An audit's figures in two runs, over the programs that both audited.
#[derive(Debug, Clone, Copy)]
pub struct AuditChange {
    /// The programs that only one of the two audited.
    pub unpaired: usize,
    pub swayed: PairedMean,
    pub sway: PairedMean,
    /// Whether some falls were only bounded, so that `sway` is the least that it can be.
    pub is_bounded: bool,
    /// Whether `sway` has risen beyond chance if every such bound is read at its worst.
    pub may_have_risen: bool,
    /// `None` without labels, and without twins.
    pub robust_accuracy: Option<PairedMean>,
    pub twin_accuracy: Option<PairedMean>,
}

#[derive(Debug, Clone, Copy)]
pub struct PairedMean {
    pub before: f64,
    pub after: f64,
    pub count: usize,
    /// Its shift is `after - before`. `None` if there are too few groups for an interval.
    pub test: Option<PairedTest>,
}

impl AuditChange {
    /// `None` if no program has the same id and code in both.
    pub fn between(before: &Audit, after: &Audit) -> Option<Self> {
        let later: HashMap<_, &WorstCase> = after.programs.iter().map(|it| ((&it.sample_id, &it.digest), it)).collect();
        let pairs = before.programs.iter().filter_map(|old| Some([old, *later.get(&(&old.sample_id, &old.digest))?]));
        let pairs: Vec<[&WorstCase; 2]> = pairs.collect();
        let mean = |value: fn(&WorstCase) -> Option<f64>| {
            PairedMean::of(pairs.iter().filter_map(|[old, new]| Some(Values::new(old.group, value(old)?, value(new)?))))
        };
        let extreme = |[of_old, of_new]: [fn(&WorstCase) -> f64; 2]| {
            PairedMean::of(pairs.iter().map(|[old, new]| Values::new(old.group, of_old(old), of_new(new))))
        };
        let least = extreme([WorstCase::largest_fall, |it| it.fall])?;
        let most = extreme([|it| it.fall, WorstCase::largest_fall])?;
        let mut sway = mean(|program| Some(program.fall))?;
        // The interval allows for every value that the bounded falls can have.
        if let (Some(test), Some(least), Some(most)) = (&mut sway.test, least.test, most.test) {
            (test.low, test.high) = (least.low, most.high);
        }
        Some(Self {
            unpaired: (before.programs.len() + after.programs.len()).saturating_sub(2 * pairs.len()),
            swayed: mean(|program| Some(program.swayed.into()))?,
            sway,
            may_have_risen: most.has_risen(),
            is_bounded: pairs.iter().flatten().any(|program| program.at_least),
            robust_accuracy: mean(|program| program.robust.map(f64::from)),
            twin_accuracy: twin_accuracy(&before.twins, &after.twins),
        })
    }
}

fn twin_accuracy(before: &[Twins], after: &[Twins]) -> Option<PairedMean> {
    let both_right = |twins: &Twins| f64::from(twins.correct && twins.twin_correct);
    let later: HashMap<_, f64> = after.iter().map(|it| ((&it.sample_id, &it.twin_id), both_right(it))).collect();
    PairedMean::of(
        before.iter().filter_map(|old| {
            Some(Values::new(old.group, both_right(old), *later.get(&(&old.sample_id, &old.twin_id))?))
        }),
    )
}

/// One program's part of a mean, in both runs.
struct Values {
    group: usize,
    before: f64,
    after: f64,
}

impl Values {
    fn new(group: u64, before: f64, after: f64) -> Self {
        Self { group: group as usize, before, after }
    }
}

impl PairedMean {
    fn of(values: impl Iterator<Item = Values>) -> Option<Self> {
        let values: Vec<Values> = values.collect();
        let count = values.len();
        (count > 0).then(|| Self {
            before: values.iter().map(|it| it.before).sum::<f64>() / count as f64,
            after: values.iter().map(|it| it.after).sum::<f64>() / count as f64,
            count,
            test: PairedTest::of(values.iter().map(|it| Difference { group: it.group, gain: it.after - it.before })),
        })
    }

    /// By more than chance: all of the 95% interval lies above 0.
    pub fn has_risen(&self) -> bool {
        self.test.is_some_and(|test| test.low > ROUNDING)
    }

    pub fn has_fallen(&self) -> bool {
        self.test.is_some_and(|test| test.high < -ROUNDING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn audit(falls: &[f64], programs_in_a_group: usize) -> Audit {
        let program = |(number, &fall): (usize, &f64)| WorstCase {
            sample_id: number.to_string(),
            group: (number / programs_in_a_group) as u64,
            fall,
            ..WorstCase::default()
        };
        Audit { programs: falls.iter().enumerate().map(program).collect(), ..Audit::default() }
    }

    #[test]
    fn a_small_rise_in_every_program_shows_however_much_the_programs_differ() {
        let before = [0.0, 0.2, 0.4, 0.6, 0.8, 0.1];
        let sway = |rise: f64, programs_in_a_group| {
            let mut after = audit(&before.map(|fall| fall + rise), programs_in_a_group);
            after.programs.reverse();
            AuditChange::between(&audit(&before, programs_in_a_group), &after).unwrap().sway
        };
        assert!(sway(0.01, 1).has_risen() && sway(-0.01, 1).has_fallen());
        assert!(!sway(1e-6, 1).has_risen());
        assert!(sway(0.01, 2).test.is_none());
    }

    #[test]
    fn a_fall_that_is_only_bounded_shows_no_rise_and_no_drop_that_its_bounds_could_undo() {
        let exact = audit(&[0.4; 6], 1);
        let mut bounded = audit(&[0.3; 6], 1);
        bounded.programs.iter_mut().for_each(|it| (it.at_least, it.original_score) = (true, 0.6));
        for (before, after) in [(&exact, &bounded), (&bounded, &exact)] {
            let change = AuditChange::between(before, after).unwrap();
            assert!(!change.sway.has_risen() && !change.sway.has_fallen() && change.may_have_risen);
        }
        assert!(AuditChange::between(&audit(&[0.1; 6], 1), &bounded).unwrap().sway.has_risen());
        assert!(!AuditChange::between(&audit(&[0.7; 6], 1), &bounded).unwrap().may_have_risen);
    }

    #[test]
    fn a_program_with_the_same_id_and_other_code_is_not_paired() {
        let mut after = audit(&[0.9, 0.5], 1);
        after.programs[0].digest = Some("other".into());
        let change = AuditChange::between(&audit(&[0.1, 0.2], 1), &after).unwrap();
        assert_eq!((change.unpaired, change.sway.count, change.sway.before, change.sway.after), (2, 1, 0.2, 0.5));
    }
}
