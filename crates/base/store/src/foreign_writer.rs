//! Writing a user's records as Parquet, with the types that their columns had, or else those that their values show.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use distract_core::excerpt;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Map, Value};

use crate::shape::{Members, Shape};
use crate::{ParquetWriter, bytes_in_hexadecimal, number_as_written};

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
    /// In lower case.
    may_be_text: HashSet<String>,
}

impl ColumnTypes {
    pub fn observe(&mut self, record: &Map<String, Value>) {
        self.seen.observe(record);
    }

    /// Lets a column become text if its values are of several kinds, as ids are once `7` has a `7/copy-1`.
    pub fn allow_text(&mut self, column: &str) {
        self.may_be_text.insert(column.trim().to_lowercase());
    }

    /// Notes the types of a Parquet file that records come from.
    pub fn inherit(&mut self, file: File) -> Result<()> {
        let schema = ParquetRecordBatchReaderBuilder::try_new(file)?.schema().clone();
        for field in schema.fields() {
            let own = writable(field.data_type(), None).with_context(|| {
                let (name, stated) = (excerpt(field.name(), 80), excerpt(&field.data_type().to_string(), 200));
                format!("\"{name}\" is a {stated}, which cannot be written again; cast it, or write a .jsonl file")
            })?;
            // A file in which a column is empty throughout does not know its type.
            let stated = self.stated.entry(field.name().clone()).or_insert(Some(DataType::Null));
            match stated {
                Some(DataType::Null) => *stated = Some(own),
                Some(earlier) if *earlier != own && own != DataType::Null => *stated = None,
                _ => {}
            }
        }
        self.notes = schema.metadata().iter().map(|(key, note)| (key.clone(), note.clone())).collect();
        Ok(())
    }

    /// It takes records that have been observed.
    pub fn writer(&self, file: File) -> Result<ForeignWriter> {
        let stated = |name: &String| self.stated.get(name).cloned().flatten();
        let may_be_text = |column: &str| self.may_be_text.contains(&column.trim().to_lowercase());
        let field = |(name, shape): &(String, Shape)| {
            let stated = stated(name).filter(|stated| has_room(stated, shape));
            Ok(Field::new(name, stated.map_or_else(|| shape.data_type(name, &may_be_text), Ok)?, true))
        };
        let fields: Vec<Field> = self.seen.0.iter().map(field).collect::<Result<_>>()?;
        // A note on a column whose type has changed would have its readers convert it back.
        let is_as_stated = |field: &Field| {
            !self.stated.contains_key(field.name()) || stated(field.name()).as_ref() == Some(field.data_type())
        };
        let notes = if fields.iter().all(is_as_stated) { self.notes.clone() } else { HashMap::new() };
        // `serde_arrow` knows no other zone, and Parquet stores every moment in this one.
        let in_utc = |field: &Field| writable_field(field, Some("UTC")).unwrap_or_else(|| field.clone().into());
        let told = Schema::new_with_metadata(fields.clone(), notes);
        let writer = ParquetWriter::of_schema(file, fields.iter().map(in_utc).collect(), &told, ROW_GROUP_BYTES)?;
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

/// Whether a column's stated type holds its values, of which a rewriting may have added some.
fn has_room(stated: &DataType, shape: &Shape) -> bool {
    match stated {
        DataType::Null => matches!(shape, Shape::Unknown),
        _ => stated.is_nested() || !matches!(shape, Shape::Mixed),
    }
}

fn writable_field(field: &Field, zone: Option<&str>) -> Option<FieldRef> {
    Some(field.clone().with_data_type(writable(field.data_type(), zone)?).into())
}

/// The type itself, or one of the same values that `serde_arrow` can fill from JSON. `zone` replaces its time zones.
fn writable(stated: &DataType, zone: Option<&str>) -> Option<DataType> {
    let inner = |field: &FieldRef| writable_field(field, zone);
    Some(match stated {
        DataType::Timestamp(unit, Some(own)) => DataType::Timestamp(*unit, Some(zone.unwrap_or(own).into())),
        // A copy may bring one more value than a narrow key has room for.
        DataType::Dictionary(_, values) if is_text(values) => {
            DataType::Dictionary(DataType::Int32.into(), values.clone())
        }
        DataType::Dictionary(_, values) => writable(values, zone)?,
        DataType::List(item) => DataType::List(inner(item)?),
        DataType::LargeList(item) => DataType::LargeList(inner(item)?),
        DataType::FixedSizeList(item, length) => DataType::FixedSizeList(inner(item)?, *length),
        DataType::Struct(members) => DataType::Struct(members.iter().map(inner).collect::<Option<_>>()?),
        DataType::Map(entries, is_sorted) if entry_types(entries).is_some_and(|(key, _)| is_text(key)) => {
            DataType::Map(inner(entries)?, *is_sorted)
        }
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

/// The types of a map's keys and values.
fn entry_types(entries: &Field) -> Option<(&DataType, &DataType)> {
    let DataType::Struct(pair) = entries.data_type() else { return None };
    Some((pair.first()?.data_type(), pair.get(1)?.data_type()))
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
    if let Some(digits) = number_as_written(value) {
        *value = digits.into();
    }
    match (data_type, &mut *value) {
        (_, Value::Null | Value::String(_)) => {}
        (DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Decimal128(..), other) => {
            *other = other.to_string().into()
        }
        (DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _), Value::Array(items)) => {
            items.iter_mut().for_each(|value| conform(value, item.data_type()));
        }
        (DataType::Struct(members), Value::Object(record)) => conform_members(record, members.iter().map(Arc::as_ref)),
        (DataType::Map(entries, _), Value::Object(record)) => {
            if let Some((_, values)) = entry_types(entries) {
                record.values_mut().for_each(|value| conform(value, values));
            }
        }
        (_, other) => {
            if let Some(bytes) = bytes_in_hexadecimal(other).and_then(|digits| hex::decode(digits).ok()) {
                *other = bytes.into();
            }
        }
    }
}
