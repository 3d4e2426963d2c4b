//! The sets of units that a reduction has tried.

use distract_core::{Digest, UnitIndex};
use rustc_hash::FxHashSet;

/// A set is known by the sum of its units' hashes. That costs an addition for each unit, and needs no sorting.
pub(crate) struct TriedSets {
    unit_hashes: Vec<u128>,
    keys: FxHashSet<SetKey>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SetKey(u128);

impl TriedSets {
    /// For sets of the units from 0 to before `units`.
    pub(crate) fn new(units: usize) -> Self {
        let unit_hashes = (0..units as UnitIndex).map(|unit| Digest::key(&unit.to_le_bytes())).collect();
        Self { unit_hashes, keys: FxHashSet::default() }
    }

    pub(crate) fn key(&self, set: &[UnitIndex]) -> SetKey {
        SetKey(set.iter().map(|&unit| self.unit_hashes[unit as usize]).fold(0, u128::wrapping_add))
    }

    pub(crate) fn contains(&self, key: SetKey) -> bool {
        self.keys.contains(&key)
    }

    pub(crate) fn insert(&mut self, key: SetKey) {
        self.keys.insert(key);
    }

    pub(crate) fn count(&self) -> u64 {
        self.keys.len() as u64
    }

    /// Forgets every set but this one.
    pub(crate) fn restart(&mut self, original: &[UnitIndex]) {
        self.keys.clear();
        self.insert(self.key(original));
    }
}
