//! The Parquet type of a column whose values are known only as JSON.

use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_schema::{DataType, Field};
use serde_json::{Map, Value};

use crate::{bytes_in_hexadecimal, number_as_written};

/// An object with more keys than this is a lookup table, and would be a column for each key.
const MOST_MEMBERS: usize = 256;
/// A float holds every whole number up to this one.
const EXACT_IN_A_FLOAT: u128 = 1 << 53;
const DIGITS_OF_A_DECIMAL: u8 = 38;

/// The narrowest type that holds every value so far.
#[derive(Debug, Default)]
pub(crate) enum Shape {
    #[default]
    Unknown,
    Flag,
    Integer {
        is_signed: bool,
        magnitude: u128,
    },
    Float,
    Text,
    Bytes,
    List(Box<Shape>),
    Object(Members),
    /// Values that no one type holds.
    Mixed,
}

/// Named shapes, in the order in which the names first appeared.
#[derive(Debug, Default)]
pub(crate) struct Members(pub(crate) Vec<(String, Shape)>);

impl Members {
    pub(crate) fn observe(&mut self, record: &Map<String, Value>) {
        for (name, value) in record {
            let place = self.0.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                self.0.push((name.clone(), Shape::Unknown));
                self.0.len() - 1
            });
            self.0[place].1.observe(value);
        }
    }
}

impl Shape {
    fn observe(&mut self, value: &Value) {
        let own = match value {
            Value::Null => return,
            Value::Bool(_) => Self::Flag,
            Value::Number(number) => Self::of_number(&number.to_string()),
            Value::String(_) => Self::Text,
            _ if number_as_written(value).is_some() => number_as_written(value).map_or(Self::Mixed, Self::of_number),
            _ if bytes_in_hexadecimal(value).is_some() => Self::Bytes,
            Value::Array(_) => Self::List(Box::default()),
            Value::Object(_) => Self::Object(Members::default()),
        };
        *self = std::mem::take(self).joined(own);
        match (&mut *self, value) {
            (Self::List(shape), Value::Array(items)) => items.iter().for_each(|item| shape.observe(item)),
            (Self::Object(members), Value::Object(record)) => {
                members.observe(record);
                if members.0.len() > MOST_MEMBERS {
                    *self = Self::Mixed;
                }
            }
            _ => {}
        }
    }

    fn of_number(word: &str) -> Self {
        let digits = word.trim_start_matches('-');
        match digits.bytes().all(|byte| byte.is_ascii_digit()) {
            true => Self::Integer { is_signed: digits != word, magnitude: digits.parse().unwrap_or(u128::MAX) },
            false => Self::Float,
        }
    }

    fn joined(self, other: Self) -> Self {
        use Shape::{Bytes, Float, Integer, Mixed, Text, Unknown};
        match (self, other) {
            (Unknown, other) => other,
            (Integer { is_signed, magnitude }, Integer { is_signed: is_other_signed, magnitude: other }) => {
                Integer { is_signed: is_signed || is_other_signed, magnitude: magnitude.max(other) }
            }
            (own, other) if std::mem::discriminant(&own) == std::mem::discriminant(&other) => own,
            (Integer { magnitude, .. }, Float) | (Float, Integer { magnitude, .. })
                if magnitude <= EXACT_IN_A_FLOAT =>
            {
                Float
            }
            (Text | Bytes, Text | Bytes) => Bytes,
            _ => Mixed,
        }
    }

    /// An error if no type holds the values, unless the column is one that `may_be_text`.
    pub(crate) fn data_type(&self, column: &str, may_be_text: &dyn Fn(&str) -> bool) -> Result<DataType> {
        let refuse = |what: &str| {
            if may_be_text(column) {
                return Ok(DataType::Utf8);
            }
            let column = distract_core::excerpt(column, 80);
            bail!("\"{column}\" holds {what}, for which Parquet has no type; write a .jsonl file, which keeps them")
        };
        Ok(match *self {
            Self::Unknown | Self::Text => DataType::Utf8,
            Self::Flag => DataType::Boolean,
            Self::Integer { magnitude, .. } if i64::try_from(magnitude).is_ok() => DataType::Int64,
            Self::Integer { magnitude, is_signed: false } if u64::try_from(magnitude).is_ok() => DataType::UInt64,
            Self::Integer { magnitude, .. } if magnitude < 10u128.pow(DIGITS_OF_A_DECIMAL.into()) => {
                DataType::Decimal128(DIGITS_OF_A_DECIMAL, 0)
            }
            Self::Integer { .. } => refuse(&format!("numbers of more than {DIGITS_OF_A_DECIMAL} digits"))?,
            Self::Float => DataType::Float64,
            Self::Bytes => DataType::Binary,
            Self::List(ref item) => {
                DataType::List(Arc::new(Field::new("element", item.data_type(column, may_be_text)?, true)))
            }
            Self::Object(Members(ref members)) if members.is_empty() => refuse("empty objects")?,
            Self::Object(Members(ref members)) => {
                let field = |(name, shape): &(String, Shape)| {
                    Ok(Field::new(name, shape.data_type(&format!("{column}.{name}"), may_be_text)?, true))
                };
                DataType::Struct(members.iter().map(field).collect::<Result<_>>()?)
            }
            Self::Mixed => refuse("values of several kinds")?,
        })
    }
}
