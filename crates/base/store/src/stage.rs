//! The names of the stages, which are those of a run's folders.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;

/// A stage's name. Only the pipeline knows which stages there are, and in which order they run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stage(&'static str);

/// The names of the stages whose tables other crates read.
impl Stage {
    pub const INGEST: Self = Self("ingest");
    pub const TOKENIZE: Self = Self("tokenize");
    pub const INFER: Self = Self("infer");
    pub const REDUCE: Self = Self("reduce");
    pub const CONFIRM: Self = Self("confirm");
    pub const AGGREGATE: Self = Self("aggregate");
    pub const REPORT: Self = Self("report");

    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl Serialize for Stage {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl JsonSchema for Stage {
    fn schema_name() -> Cow<'static, str> {
        "Stage".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string" })
    }
}
