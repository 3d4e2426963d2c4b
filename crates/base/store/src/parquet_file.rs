//! Rows to and from one Parquet file.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use arrow_array::RecordBatch;
use distract_core::listed;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde::de::DeserializeOwned;

use crate::Table;
use crate::schema::fields;

// Not inlined, so that a table's codec is compiled in one crate and not in each that uses it: see `Codec`.
#[inline(never)]
pub(crate) fn write<T: Table>(file: &mut File, rows: &[T]) -> Result<()> {
    let batch = serde_arrow::to_record_batch(&fields::<T>()?, &rows)?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties))?;
    writer.write(&batch)?;
    writer.close()?;
    Ok(())
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    read_columns(path, &|_| true)
}

/// Decodes only the `wanted` columns.
#[inline(never)]
pub(crate) fn read_columns<T: DeserializeOwned>(path: &Path, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<T>> {
    let rows = || {
        let file = open(path)?;
        let columns = file.schema().fields().iter().enumerate().filter(|(_, field)| wanted(field.name()));
        let mask = ProjectionMask::roots(file.parquet_schema(), columns.map(|(index, _)| index));
        let mut rows = Vec::new();
        for batch in file.with_projection(mask).build()? {
            let batch = batch?;
            let decoded = serde_arrow::from_record_batch::<Vec<T>>(&batch);
            rows.extend(decoded.map_err(|error| with_columns(&error.to_string(), &batch))?);
        }
        anyhow::Ok(rows)
    };
    rows().with_context(|| format!("cannot read {}", path.display()))
}

/// The first line of a decoding error, with the columns that the file has.
fn with_columns(error: &str, batch: &RecordBatch) -> anyhow::Error {
    let schema = batch.schema();
    let found = listed(schema.fields().iter().map(|field| format!("{} {}", field.name(), field.data_type())));
    anyhow!("{} (its columns: {found})", error.lines().next().unwrap_or_default())
}

/// The number of rows, from the footer. An error means that the file is missing or cut short.
pub(crate) fn count(path: &Path) -> Result<u64> {
    Ok(open(path)?.metadata().file_metadata().num_rows().try_into()?)
}

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    Ok(ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?)
}

/// The code that reads and writes one table. A static of this type has it compiled in that static's crate, and the
/// crates above then share it. Each would otherwise spend about two seconds of the build on each table that it uses.
pub struct Codec<T> {
    _read: Reader<T>,
    _write: fn(&mut File, &[T]) -> Result<()>,
}

type Reader<T> = fn(&Path, &dyn Fn(&str) -> bool) -> Result<Vec<T>>;

impl<T: Table> Codec<T> {
    pub const COMPILED_HERE: Self = Self { _read: read_columns, _write: write };
}
