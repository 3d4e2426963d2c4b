//! The dataset's other columns, such as `project`, by which results can be split.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Stage, Table};

/// One sample's value in one column that is none of our fields. A missing value has no row.
///
/// The table is long and not wide, because the records of a JSON dataset need not have the same keys. A run whose
/// dataset has no such column may lack it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ColumnValue {
    pub sample_id: String,
    pub column: String,
    pub value: String,
}

impl Table for ColumnValue {
    const STAGE: Stage = Stage::INGEST;
    const NAME: &'static str = "columns";
}
