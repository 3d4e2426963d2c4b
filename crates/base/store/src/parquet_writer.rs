//! A Parquet file for users, whose columns are known only at run time.

use std::fs::File;

use anyhow::Result;
use arrow_schema::{FieldRef, Schema};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, add_encoded_arrow_schema_to_metadata};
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
        let fields: Vec<FieldRef> = columns.into_iter().map(|(name, kind)| field(name, kind.data_type())).collect();
        Self::of_schema(file, fields.clone(), &Schema::new(fields), ROW_GROUP_BYTES)
    }

    /// Rows fill the `fields`, and readers are told the schema, which may differ from those only in its time zones.
    pub(crate) fn of_schema(file: File, fields: Vec<FieldRef>, told: &Schema, row_group_bytes: usize) -> Result<Self> {
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        add_encoded_arrow_schema_to_metadata(told, &mut properties);
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(file, Schema::new(fields.clone()).into(), options)?;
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
