//! A Parquet file for users, whose columns are known only at run time.

use std::fs::File;

use anyhow::Result;
use arrow_schema::{FieldRef, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::{Map, Value};

use crate::Kind;
use crate::schema::field;

/// The encoded rows that are held before they go to the disk.
const ROW_GROUP_BYTES: usize = 32 << 20;

/// Writes rows a batch at a time, so that the file may be larger than the memory.
pub struct ParquetWriter {
    fields: Vec<FieldRef>,
    writer: ArrowWriter<File>,
    row_group_bytes: usize,
}

impl ParquetWriter {
    pub fn new<'a>(file: File, columns: impl IntoIterator<Item = (&'a str, Kind)>) -> Result<Self> {
        let fields: Vec<FieldRef> = columns.into_iter().map(|(name, kind)| field(name, kind)).collect();
        Self::of_schema(file, Schema::new(fields), ROW_GROUP_BYTES)
    }

    pub(crate) fn of_schema(file: File, schema: Schema, row_group_bytes: usize) -> Result<Self> {
        let fields = schema.fields().to_vec();
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let writer = ArrowWriter::try_new(file, schema.into(), Some(properties))?;
        Ok(Self { fields, writer, row_group_bytes })
    }

    pub fn write(&mut self, rows: &[Map<String, Value>]) -> Result<()> {
        self.writer.write(&serde_arrow::to_record_batch(&self.fields, &rows)?)?;
        if self.writer.in_progress_size() > self.row_group_bytes {
            self.writer.flush()?;
        }
        Ok(())
    }

    /// Without this, the file has no footer and cannot be read.
    pub fn finish(self) -> Result<()> {
        self.writer.close()?;
        Ok(())
    }
}
