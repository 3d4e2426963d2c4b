//! The dataset's other columns, which are kept so that results can be split by them.
//!
//! A column is kept whole or not at all. Dropping only its long values would make them look missing.

use std::collections::BTreeSet;

use anyhow::Result;
use distract_store::{ColumnValue, Folder, Shard, Table};

use crate::record::{OtherValue, Record};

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
