//! Users' Parquet files, whose columns may be of any type, as JSON values.

use std::fmt::Debug;
use std::fs::File;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::{as_date, as_datetime, as_time};
use arrow_array::types::{self, ArrowPrimitiveType, DecimalType};
use arrow_array::{Array, StructArray};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::FileMetaData;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::beyond_json::{of_bytes, written_number};

/// What becomes of the columns that were not asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OtherColumns {
    /// They are not decoded, and are null.
    Null,
    /// Those of single values are decoded. Lists and structs, which are slow to decode, are empty lists.
    Flat,
    All,
}

/// Streams the rows of a user's Parquet file.
///
/// Bytes become text if they are UTF-8, and so do decimals, dates and times. See `beyond_json` for the rest.
pub fn read_foreign(
    file: File,
    wanted: &dyn Fn(&str) -> bool,
    others: OtherColumns,
    each: &mut dyn FnMut(Map<String, Value>) -> Result<()>,
) -> Result<()> {
    const DAMAGED: &str = "not a readable Parquet file";
    // Without the writer's own schema, categories and large or view types all arrive as their plain values.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).context(DAMAGED)?;
    let fields = builder.schema().fields().clone();
    let index = RangeIndex::of(builder.metadata().file_metadata());
    let decoded = (0..fields.len()).filter(|&column| {
        let is_flat = !fields[column].data_type().is_nested();
        wanted(fields[column].name()) || others == OtherColumns::All || (others == OtherColumns::Flat && is_flat)
    });
    let mask = ProjectionMask::roots(builder.parquet_schema(), decoded);
    let undecoded = if others == OtherColumns::Flat { json!([]) } else { Value::Null };

    let mut rows_before = 0;
    for batch in builder.with_projection(mask).with_batch_size(64).build().context(DAMAGED)? {
        let batch = batch.context(DAMAGED)?;
        let columns: Vec<_> = fields.iter().map(|field| batch.column_by_name(field.name())).collect();
        for row in 0..batch.num_rows() {
            let mut record = Map::new();
            for (field, column) in fields.iter().zip(&columns) {
                let value = column.map_or_else(|| undecoded.clone(), |column| value(column, row));
                record.insert(field.name().clone(), value);
            }
            if let Some(index) = &index {
                record.entry(&index.name).or_insert(index.value(rows_before).into());
            }
            rows_before += 1;
            each(record)?;
        }
    }
    Ok(())
}

/// A named index of evenly spaced numbers, which pandas describes in the file's metadata and gives no column.
#[derive(Deserialize)]
struct RangeIndex {
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    fn of(metadata: &FileMetaData) -> Option<Self> {
        let pandas = metadata.key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
        let pandas: Value = serde_json::from_str(pandas.value.as_ref()?).ok()?;
        let index = Self::deserialize(&pandas["index_columns"][0]).ok()?;
        // A file with only some of the frame's rows still describes the whole index. pandas ignores it then too.
        let length = index.stop.abs_diff(index.start).div_ceil(index.step.unsigned_abs().max(1));
        (i64::try_from(length) == Ok(metadata.num_rows())).then_some(index)
    }

    fn value(&self, row: i64) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(row))
    }
}

fn value(array: &dyn Array, row: usize) -> Value {
    if array.is_null(row) {
        return Value::Null;
    }
    match array.data_type() {
        DataType::Null => Value::Null,
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Int8 => native::<types::Int8Type>(array, row).into(),
        DataType::Int16 => native::<types::Int16Type>(array, row).into(),
        DataType::Int32 => native::<types::Int32Type>(array, row).into(),
        DataType::Int64 => native::<types::Int64Type>(array, row).into(),
        DataType::UInt8 => native::<types::UInt8Type>(array, row).into(),
        DataType::UInt16 => native::<types::UInt16Type>(array, row).into(),
        DataType::UInt32 => native::<types::UInt32Type>(array, row).into(),
        DataType::UInt64 => native::<types::UInt64Type>(array, row).into(),
        DataType::Float16 => float(native::<types::Float16Type>(array, row)),
        DataType::Float32 => float(native::<types::Float32Type>(array, row)),
        DataType::Float64 => float(native::<types::Float64Type>(array, row)),
        DataType::Decimal32(..) => decimal::<types::Decimal32Type>(array, row),
        DataType::Decimal64(..) => decimal::<types::Decimal64Type>(array, row),
        DataType::Decimal128(..) => decimal::<types::Decimal128Type>(array, row),
        DataType::Decimal256(..) => decimal::<types::Decimal256Type>(array, row),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Binary => bytes(array.as_binary::<i32>().value(row), |_| true),
        // These are mostly hashes, of which a few are UTF-8 by chance.
        DataType::FixedSizeBinary(_) => bytes(array.as_fixed_size_binary().value(row), is_printable),
        DataType::Date32 => temporal::<types::Date32Type, _>(array, row, as_date::<types::Date32Type>, ""),
        DataType::Time32(TimeUnit::Millisecond) => time::<types::Time32MillisecondType>(array, row),
        DataType::Time64(TimeUnit::Microsecond) => time::<types::Time64MicrosecondType>(array, row),
        DataType::Time64(TimeUnit::Nanosecond) => time::<types::Time64NanosecondType>(array, row),
        DataType::Timestamp(TimeUnit::Millisecond, _) => timestamp::<types::TimestampMillisecondType>(array, row),
        DataType::Timestamp(TimeUnit::Microsecond, _) => timestamp::<types::TimestampMicrosecondType>(array, row),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => timestamp::<types::TimestampNanosecondType>(array, row),
        DataType::List(_) => list(&array.as_list::<i32>().value(row)),
        DataType::Struct(_) => object(array.as_struct(), row),
        DataType::Map(..) => map(&array.as_map().value(row)),
        // No reader takes an object for text, so this is refused by name where it is used, and harmless elsewhere.
        other => json!({ "type": other.to_string() }),
    }
}

fn native<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
    array.as_primitive::<T>().value(row)
}

/// By way of its digits, so that a 32-bit 0.1 does not become 0.10000000149.
fn float(number: impl ToString) -> Value {
    let digits = number.to_string();
    match digits.parse::<f64>() {
        Ok(number) if number.is_finite() => number.into(),
        Ok(number) if number.is_nan() => written_number("NaN"),
        _ => written_number(&digits.replace("inf", "Infinity")),
    }
}

/// With all its digits. A whole number has no point.
fn decimal<T: DecimalType>(array: &dyn Array, row: usize) -> Value {
    let digits = array.as_primitive::<T>().value_as_string(row);
    match digits.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole.into(),
        _ => digits.into(),
    }
}

fn bytes(bytes: &[u8], is_text: fn(&str) -> bool) -> Value {
    match std::str::from_utf8(bytes) {
        Ok(text) if is_text(text) => text.into(),
        _ => of_bytes(bytes),
    }
}

fn is_printable(text: &str) -> bool {
    text.chars().all(|character| character.is_ascii_graphic() || character.is_ascii_whitespace())
}

fn time<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, row: usize) -> Value {
    temporal::<T, _>(array, row, as_time::<T>, "")
}

/// Parquet stores a time that has a zone in UTC.
fn timestamp<T: ArrowPrimitiveType<Native = i64>>(array: &dyn Array, row: usize) -> Value {
    let has_zone = matches!(array.data_type(), DataType::Timestamp(_, Some(_)));
    temporal::<T, _>(array, row, as_datetime::<T>, if has_zone { "Z" } else { "" })
}

/// In ISO 8601, or as the stored number if that is beyond the calendar.
fn temporal<T: ArrowPrimitiveType<Native: Into<i64>>, Moment: Debug>(
    array: &dyn Array,
    row: usize,
    convert: fn(i64) -> Option<Moment>,
    zone: &str,
) -> Value {
    let stored: i64 = native::<T>(array, row).into();
    convert(stored).map_or(stored.into(), |moment| format!("{moment:?}{zone}").into())
}

fn list(items: &dyn Array) -> Value {
    (0..items.len()).map(|row| value(items, row)).collect()
}

fn object(array: &StructArray, row: usize) -> Value {
    let members = array.fields().iter().zip(array.columns());
    members.map(|(field, column)| (field.name().clone(), value(column, row))).collect()
}

fn map(entries: &StructArray) -> Value {
    let key = |row| match value(entries.column(0), row) {
        Value::String(text) => text,
        other => other.to_string(),
    };
    (0..entries.len()).map(|row| (key(row), value(entries.column(1), row))).collect()
}
