//! Parquet files, and the columns that a partitioned dataset keeps in its folders' names.

use anyhow::{Context, Result};
use distract_store::{OtherColumns, read_foreign};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::row::same_name;
use crate::{EachRow, Entry, Row};

/// The `wanted` columns are decoded whole, and `others` says what becomes of the rest.
pub fn read_parquet(entry: &mut Entry<'_>, wanted: &[&str], others: OtherColumns, each: EachRow<'_>) -> Result<()> {
    let is_wanted = |column: &str| {
        let outermost = |name: &str| name.split('.').next().is_some_and(|outer| same_name(column, outer));
        wanted.iter().any(|name| same_name(column, name) || outermost(name))
    };
    let mut number = 0;
    // The caller's own errors name their place already.
    let mut caller_failed = false;
    let result = entry.parquet_file().and_then(|file| {
        read_foreign(file, &is_wanted, others, &mut |row| {
            number += 1;
            each(number, Ok(Row::of_values(row))).inspect_err(|_| caller_failed = true)
        })
    });
    if caller_failed { result } else { result.with_context(|| format!("cannot read {}", entry.place)) }
}

/// A folder such as `project=qemu`, which gives a column to every row below it. Spark and pandas write these.
#[derive(Debug, Clone, PartialEq)]
pub struct Partition {
    pub column: String,
    pub value: Value,
}

impl Partition {
    /// Those in a file's path.
    pub fn of_path(name: &str) -> Vec<Self> {
        let folders = name.rsplit_once('/').map_or("", |(folders, _file)| folders);
        folders.split('/').filter_map(Self::of_folder).collect()
    }

    fn of_folder(folder: &str) -> Option<Self> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (column, value) = folder.split_once('=')?;
        let value = if value == "__HIVE_DEFAULT_PARTITION__" { Value::Null } else { decoded(value).into() };
        Some(Self { column: decoded(column), value })
    }
}
