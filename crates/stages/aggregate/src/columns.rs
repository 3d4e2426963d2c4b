//! The dataset's columns that `aggregate.by` names.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use distract_core::{Sample, canonical_label, excerpt, listed};
use distract_findings::Trace;
use distract_store::{ColumnValue, Run, Shard};

/// Where a sample's value is found.
enum Source {
    /// Among the dataset's other columns, under this name.
    Other(String),
    Field(&'static Field),
}

/// One of our own fields by which results can be split.
struct Field {
    name: &'static str,
    value: fn(&Sample) -> Option<String>,
}

static FIELDS: [Field; 3] = [
    Field { name: "label", value: |sample| sample.label.as_deref().map(canonical_label) },
    Field { name: "group", value: |sample| sample.group.clone() },
    Field { name: "language", value: |sample| sample.language.clone() },
];

pub(crate) struct SplitColumns(Vec<Source>);

impl SplitColumns {
    /// A name in [`FIELDS`] stands for that field, unless the dataset has another column of that name.
    pub(crate) fn find(run: &Run, names: &[String]) -> Result<Self> {
        if names.is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut others: BTreeSet<String> = BTreeSet::new();
        let mut filled_fields: BTreeMap<&str, &'static Field> = BTreeMap::new();
        for shard in run.shards() {
            others.extend(run.read_optional::<ColumnValue>(shard)?.into_iter().map(|row| row.column));
            let samples = run.read::<Sample>(shard)?;
            for field in &FIELDS {
                if samples.iter().any(|sample| (field.value)(sample).is_some()) {
                    filled_fields.insert(field.name, field);
                }
            }
        }
        let source = |name: &String| match filled_fields.get(name.as_str()) {
            _ if others.contains(name) => Ok(Source::Other(name.clone())),
            Some(&field) => Ok(Source::Field(field)),
            None => {
                let mut known: BTreeSet<&str> = others.iter().map(String::as_str).collect();
                known.extend(filled_fields.keys().copied());
                bail!(
                    "aggregate.by names \"{}\", but the dataset has no such column to split by (it has: {})",
                    excerpt(name, 80),
                    listed(known)
                )
            }
        };
        Ok(Self(names.iter().map(source).collect::<Result<_>>()?))
    }

    /// For each of a shard's traces, its value in each of the columns.
    pub(crate) fn values(&self, run: &Run, shard: Shard, traces: &[Trace]) -> Result<Vec<Vec<Option<String>>>> {
        if self.0.is_empty() {
            return Ok(vec![Vec::new(); traces.len()]);
        }
        // The traces and the joined rows are both in the order of the shard's samples.
        let (_, joined) = run.heads(shard)?;
        let mut values = Vec::new();
        for (trace, others) in traces.iter().zip(joined.many_each_if_any::<ColumnValue>()?) {
            let value = |source: &Source| match source {
                Source::Other(name) => others.iter().find(|row| row.column == *name).map(|row| row.value.clone()),
                Source::Field(field) => (field.value)(&trace.sample),
            };
            values.push(self.0.iter().map(value).collect());
        }
        Ok(values)
    }
}
