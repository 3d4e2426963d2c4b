//! The shards that trials are made in. Screening comes back to each in every pass, so some are kept.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use distract_stage::Case;
use distract_store::{Run, Shard};

/// About 80 MB.
const MOST_UNITS: usize = 1_500_000;

#[derive(Default)]
pub(crate) struct LoadedShards {
    kept: BTreeMap<Shard, Rc<[Case]>>,
    units: usize,
}

impl LoadedShards {
    pub(crate) fn get(&mut self, run: &Run, shard: Shard) -> Result<Rc<[Case]>> {
        if let Some(cases) = self.kept.get(&shard) {
            return Ok(Rc::clone(cases));
        }
        let cases: Rc<[Case]> = Case::load(run, shard)?.into();
        let units = self.units + cases.iter().map(|case| case.program.units().len()).sum::<usize>();
        if units <= MOST_UNITS {
            self.units = units;
            self.kept.insert(shard, Rc::clone(&cases));
        }
        Ok(cases)
    }
}
