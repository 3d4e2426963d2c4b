//! The search part of a dataset, in which suspects are found, and the held-out part, on which they are tested.

use anyhow::Result;
use distract_store::Run;

use crate::cases::groups::Groups;

/// Which groups are held out: the first in their seeded order.
#[derive(Debug)]
pub struct Split {
    pub groups: Groups,
    held_out_groups: usize,
}

impl Split {
    /// Holds out `share` of the groups, but never all of them, and at least one if there are two.
    pub fn of(run: &Run, seed: u64, share: f64) -> Result<Self> {
        Ok(Self::new(Groups::of(run, seed)?, share))
    }

    fn new(groups: Groups, share: f64) -> Self {
        let wanted = (share * groups.count() as f64).round() as usize;
        Self { held_out_groups: wanted.max(1).min(groups.count().saturating_sub(1)), groups }
    }

    pub fn is_held_out(&self, sample: &str) -> bool {
        self.groups.number(sample).is_some_and(|group| group < self.held_out_groups)
    }
}

#[cfg(test)]
mod tests {
    use distract_core::Sample;

    use super::*;

    fn sample(id: usize, code: &str, group: Option<&str>) -> Sample {
        Sample { sample_id: id.to_string(), code: code.into(), group: group.map(Into::into), ..Sample::default() }
    }

    fn split(samples: impl IntoIterator<Item = Sample>, seed: u64, share: f64) -> Split {
        Split::new(Groups::of_samples(samples.into_iter().collect(), seed), share)
    }

    fn held_out(split: &Split) -> Vec<usize> {
        (0..100).filter(|id| split.is_held_out(&id.to_string())).collect()
    }

    #[test]
    fn the_share_is_exact_and_goes_by_the_seed_and_ids_alone() {
        let samples = |code: &'static str| (0..100).map(move |id| sample(id, &format!("{code}{id}"), None));
        let chosen = held_out(&split(samples("a"), 0, 0.3));
        assert_eq!(chosen.len(), 30);
        assert_eq!(held_out(&split(samples("b").rev(), 0, 0.3)), chosen);
        assert_ne!(held_out(&split(samples("a"), 1, 0.3)), chosen);
    }

    #[test]
    fn a_copy_of_a_program_joins_two_groups_into_one() {
        let samples = [
            sample(0, "int a;", Some("first")),
            sample(1, "int b;", Some("first")),
            sample(2, "int c;", Some("second")),
            sample(3, "int\n b ;", Some("second")),
            sample(4, "int d;", None),
        ];
        for seed in 0..8 {
            let split = split(samples.clone(), seed, 0.99);
            assert_eq!(split.groups.joined(), 1);
            let held_out = held_out(&split);
            assert!(held_out == [0, 1, 2, 3] || held_out == [4], "{held_out:?}");
        }
    }
}
