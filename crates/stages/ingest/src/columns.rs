//! The dataset's other columns, which are kept so that results can be split by them.
//!
//! A column is kept whole or not at all. Dropping only its long values would make them look missing.

use std::collections::BTreeSet;

use anyhow::Result;
use distract_sources::Row;
use distract_store::{ColumnValue, Folder, Shard, Table};
use serde_json::Value;

use crate::formats::Record;

/// Room for a path or a URL, but not for a second copy of the code.
const MAX_CHARACTERS: usize = 500;

/// One record's value in a column that is none of our fields.
#[derive(Debug)]
pub(crate) struct OtherValue {
    pub(crate) column: String,
    /// `None` for a value that is no use for splitting results: a list, an object, or text that is not one short line.
    pub(crate) text: Option<String>,
    /// Whether it is a cell such as `7.0`, which is how pandas writes 7 once its column has had a gap.
    has_point_zero: bool,
}

impl OtherValue {
    /// `None` if the value is missing.
    pub(crate) fn new(column: &str, value: &Value) -> Option<Self> {
        let text = match value {
            Value::Null => return None,
            Value::String(text) if text.trim().is_empty() => return None,
            Value::String(text) => Some(text.trim()).filter(|text| is_short_line(text)).map(str::to_owned),
            Value::Number(number) => Some(distract_core::canonical_label(&number.to_string())),
            Value::Bool(flag) => Some(flag.to_string()),
            other => distract_store::bytes_in_hexadecimal(other).filter(|text| is_short_line(text)).map(str::to_owned),
        };
        Some(Self { column: column.trim().into(), text, has_point_zero: false })
    }

    /// All of a row's values, but those of the `used` columns and of any without a name.
    pub(crate) fn of_row(row: &Row, used: &[&str]) -> Vec<Self> {
        let used: Vec<&str> = used.iter().filter_map(|name| row.spelling(name)).collect();
        // This is what pandas calls an index without a name.
        let is_nameless = |name: &str| name.trim().is_empty() || name.starts_with("__index_level_");
        let others = row.fields().filter(|(name, _)| !used.contains(name) && !is_nameless(name));
        let value = |(name, value): (&str, &Value)| {
            let is_respelt = |text: &str| row.word(name).ok().flatten().is_some_and(|word| word != text.trim());
            Some(Self { has_point_zero: value.as_str().is_some_and(is_respelt), ..Self::new(name, value)? })
        };
        others.filter_map(value).collect()
    }
}

fn is_short_line(text: &str) -> bool {
    text.chars().nth(MAX_CHARACTERS).is_none() && !text.contains(['\n', '\r'])
}

/// Writes the `columns` table, for every shard or for none.
#[derive(Default)]
pub(crate) struct ColumnWriter {
    pub(crate) kept: BTreeSet<String>,
    pub(crate) left_out: BTreeSet<String>,
    /// The columns with a value that has no `.0`. In those, `1.0` may be a version beside `1.10`, and so stays.
    literal: BTreeSet<String>,
    /// Whether some shard was written with a column that has been left out since.
    has_outdated_shards: bool,
}

impl ColumnWriter {
    pub(crate) fn write(&mut self, out: &Folder, shard: Shard, records: &[Record]) -> Result<()> {
        for unfit in records.iter().flat_map(|record| &record.others).filter(|other| other.text.is_none()) {
            self.has_outdated_shards |= self.kept.remove(&unfit.column);
            self.left_out.insert(unfit.column.clone());
        }
        let mut rows = Vec::new();
        for record in records {
            for OtherValue { column, text, has_point_zero } in &record.others {
                let Some(value) = text.as_ref().filter(|_| !self.left_out.contains(column)) else { continue };
                self.kept.insert(column.clone());
                self.literal.extend((!has_point_zero).then(|| column.clone()));
                let sample_id = record.sample.sample_id.clone();
                rows.push(ColumnValue { sample_id, column: column.clone(), value: value.clone() });
            }
        }
        if rows.is_empty() { Ok(()) } else { out.write(shard, &rows) }
    }

    /// Brings every shard in line with what the last one showed.
    pub(crate) fn finish(&self, out: &Folder, shards: &[Shard]) -> Result<()> {
        if self.kept.is_empty() {
            return Folder::at(out.path().join(ColumnValue::NAME)).remove();
        }
        for &shard in shards {
            if out.count::<ColumnValue>(shard).is_none() {
                out.write::<ColumnValue>(shard, &[])?;
            } else if self.has_outdated_shards || !self.kept.is_subset(&self.literal) {
                let mut rows = out.read::<ColumnValue>(shard)?;
                rows.retain(|row| self.kept.contains(&row.column));
                for row in rows.iter_mut().filter(|row| !self.literal.contains(&row.column)) {
                    row.value.truncate(row.value.len() - ".0".len());
                }
                out.write(shard, &rows)?;
            }
        }
        Ok(())
    }
}
