//! Writing a user's records as Parquet, with the types that their columns had, or else those that their values show.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use anyhow::Result;
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Map, Value};

use crate::shape::{Members, Shape};
use crate::{ParquetWriter, bytes_in_hexadecimal};

/// A group of rows is held in memory until it is this large.
const ROW_GROUP_BYTES: usize = 4 << 20;

/// What is learnt of a dataset's columns before any is written.
#[derive(Debug, Default)]
pub struct ColumnTypes {
    seen: Members,
    /// As Parquet files state them. `None` where two files disagree.
    stated: HashMap<String, Option<DataType>>,
    /// What pandas and others need to restore an index or a kind of column.
    notes: HashMap<String, String>,
}

impl ColumnTypes {
    pub fn observe(&mut self, record: &Map<String, Value>) {
        self.seen.observe(record);
    }

    /// Notes the types of a Parquet file that records come from.
    pub fn inherit(&mut self, file: File) -> Result<()> {
        let schema = ParquetRecordBatchReaderBuilder::try_new(file)?.schema().clone();
        for field in schema.fields() {
            let own = writable(field.data_type());
            let stated = self.stated.entry(field.name().clone()).or_insert(own.clone());
            stated.take_if(|stated| Some(&*stated) != own.as_ref());
        }
        self.notes = schema.metadata().iter().map(|(key, note)| (key.clone(), note.clone())).collect();
        Ok(())
    }

    /// It takes records that have been observed.
    pub fn writer(&self, file: File) -> Result<ForeignWriter> {
        let stated = |name: &String| self.stated.get(name).cloned().flatten();
        let field = |(name, shape): &(String, Shape)| {
            let stated = stated(name).filter(|_| !matches!(shape, Shape::Mixed));
            Field::new(name, stated.unwrap_or_else(|| shape.data_type()), true)
        };
        let fields: Vec<Field> = self.seen.0.iter().map(field).collect();
        // A note on a column whose type has changed would have its readers convert it back.
        let is_as_stated = |field: &Field| {
            !self.stated.contains_key(field.name()) || stated(field.name()).as_ref() == Some(field.data_type())
        };
        let notes = if fields.iter().all(is_as_stated) { self.notes.clone() } else { HashMap::new() };
        let writer = ParquetWriter::of_schema(file, Schema::new_with_metadata(fields.clone(), notes), ROW_GROUP_BYTES)?;
        Ok(ForeignWriter { fields, writer })
    }
}

pub struct ForeignWriter {
    fields: Vec<Field>,
    writer: ParquetWriter,
}

impl ForeignWriter {
    pub fn write(&mut self, mut records: Vec<Map<String, Value>>) -> Result<()> {
        records.iter_mut().for_each(|record| conform_members(record, self.fields.iter()));
        self.writer.write(&records)
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finish()
    }
}

/// The type itself, or the nearest one that `serde_arrow` can fill from JSON values.
fn writable(stated: &DataType) -> Option<DataType> {
    let inner = |field: &Arc<Field>| Some(Arc::new(Field::clone(field).with_data_type(writable(field.data_type())?)));
    Some(match stated {
        // The moments stay the same.
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("UTC".into())),
        // A copy may bring one more value than a narrow key has room for.
        DataType::Dictionary(_, values) if is_text(values) => {
            DataType::Dictionary(DataType::Int32.into(), values.clone())
        }
        DataType::Dictionary(_, values) => writable(values)?,
        DataType::List(item) => DataType::List(inner(item)?),
        DataType::LargeList(item) => DataType::LargeList(inner(item)?),
        DataType::FixedSizeList(item, length) => DataType::FixedSizeList(inner(item)?, *length),
        DataType::Struct(members) => DataType::Struct(members.iter().map(inner).collect::<Option<_>>()?),
        DataType::Decimal32(..) | DataType::Decimal64(..) | DataType::Decimal256(..) | DataType::Interval(_) => {
            return None;
        }
        _ if stated.is_nested() => return None,
        _ => stated.clone(),
    })
}

fn is_text(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::LargeUtf8)
}

fn conform_members<'a>(record: &mut Map<String, Value>, fields: impl Iterator<Item = &'a Field>) {
    for field in fields {
        if let Some(value) = record.get_mut(field.name()) {
            conform(value, field.data_type());
        }
    }
}

/// Spells a value as `serde_arrow` expects for the type.
fn conform(value: &mut Value, data_type: &DataType) {
    match (data_type, &mut *value) {
        (_, Value::Null | Value::String(_)) => {}
        (DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View, other) => *other = other.to_string().into(),
        (DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _), Value::Array(items)) => {
            items.iter_mut().for_each(|value| conform(value, item.data_type()));
        }
        (DataType::Struct(members), Value::Object(record)) => conform_members(record, members.iter().map(Arc::as_ref)),
        (_, other) => {
            if let Some(bytes) = bytes_in_hexadecimal(other).and_then(|digits| hex::decode(digits).ok()) {
                *other = bytes.into();
            }
        }
    }
}
