//! Where the tested tokens occur in the whole dataset. It is counted after the test, and is often the reason for it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use distract_core::{Labels, canonical_label};
use distract_findings::LabelSpace;
use distract_findings::interventions::Occurrence;
use distract_stage::Case;
use distract_store::{ColumnValue, Run};
use distract_syntax::edits::Token;
use rayon::prelude::*;

use distract_trials::Spelling;

/// A column with more values than this, such as a commit's hash, names samples and does not group them.
const MOST_VALUES: usize = 200;

/// The samples with one label, in the whole dataset or under one value of a column.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Slice {
    column: Option<String>,
    value: Option<String>,
    label: Option<String>,
}

struct Tally {
    samples: u64,
    /// For each token.
    holders: Vec<u64>,
}

pub(crate) fn count<'a>(
    run: &Run,
    labels: &LabelSpace,
    tokens: impl Iterator<Item = &'a Token>,
) -> Result<Vec<Occurrence>> {
    let tokens: Vec<&Token> = tokens.collect::<BTreeSet<_>>().into_iter().collect();
    let mut tallies: BTreeMap<Slice, Tally> = BTreeMap::new();
    let mut values: BTreeMap<String, HashSet<String>> = BTreeMap::new();
    for shard in run.shards() {
        let cases = Case::load(run, shard)?;
        let columns = run.heads(shard)?.1.many_each_if_any::<ColumnValue>()?;
        let holdings: Vec<HashSet<Spelling>> =
            cases.par_iter().map(|case| case.tokens().iter().map(Spelling::of).collect()).collect();
        for ((case, columns), held) in cases.iter().zip(columns).zip(holdings) {
            let label = class_of(case, labels);
            let mut slices = vec![Slice { column: None, value: None, label: label.clone() }];
            for ColumnValue { column, value, .. } in columns {
                let seen = values.entry(column.clone()).or_default();
                if seen.len() <= MOST_VALUES {
                    seen.insert(value.clone());
                    slices.push(Slice { column: Some(column), value: Some(value), label: label.clone() });
                }
            }
            let holds: Vec<bool> = tokens
                .iter()
                .map(|token| Spelling::all_of(token).iter().all(|spelling| held.contains(spelling)))
                .collect();
            for slice in slices {
                let tally =
                    tallies.entry(slice).or_insert_with(|| Tally { samples: 0, holders: vec![0; tokens.len()] });
                tally.samples += 1;
                tally.holders.iter_mut().zip(&holds).for_each(|(holders, &holds)| *holders += u64::from(holds));
            }
        }
    }
    tallies.retain(|slice, _| slice.column.as_ref().is_none_or(|column| values[column].len() <= MOST_VALUES));

    let mut rows = Vec::new();
    for (place, token) in tokens.iter().enumerate() {
        rows.extend(tallies.iter().map(|(slice, tally)| Occurrence {
            token: token.text.clone(),
            category: token.category,
            column: slice.column.clone(),
            value: slice.value.clone(),
            label: slice.label.clone(),
            samples: tally.holders[place],
            all_samples: tally.samples,
        }));
    }
    Ok(rows)
}

/// The dataset's label, spelt as the model spells it where it is one of the model's.
fn class_of(case: &Case, labels: &LabelSpace) -> Option<String> {
    let LabelSpace::Classes(classes) = labels else { return None };
    let label = case.label.as_deref()?;
    Some(Labels::Classes(classes.clone()).expected(label, None).unwrap_or_else(|| canonical_label(label)))
}
