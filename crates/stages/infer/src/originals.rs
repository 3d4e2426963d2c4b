use anyhow::Result;
use distract_core::{Answer, Query, UnitIndex};
use distract_stage::Case;

/// Has `ask` answer about originals, in one batch.
pub(crate) fn ask_originals(
    cases: &[&Case],
    ask: impl FnOnce(&[Query<'_>]) -> Result<Vec<Answer>>,
) -> Result<Vec<Answer>> {
    let units: Vec<Vec<UnitIndex>> = cases.iter().map(|case| case.original()).collect();
    let codes: Vec<String> = cases.iter().zip(&units).map(|(case, kept)| case.render(kept)).collect();
    let query = |index: usize| cases[index].query(&units[index], &codes[index], None);
    ask(&(0..cases.len()).map(query).collect::<Vec<_>>())
}
