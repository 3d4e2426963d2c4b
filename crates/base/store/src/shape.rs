//! The Parquet type of a column whose values are known only as JSON.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use serde_json::{Map, Value};

use crate::bytes_in_hexadecimal;

/// An object with more keys than this is a lookup table, and would be a column for each key.
const MOST_MEMBERS: usize = 256;

/// The narrowest type that holds every value so far.
#[derive(Debug, Default)]
pub(crate) enum Shape {
    #[default]
    Unknown,
    Flag,
    Integer,
    Float,
    /// The texts `inf` and `-inf`, which are how infinite numbers are read.
    Infinite,
    Text,
    Bytes,
    List(Box<Shape>),
    Object(Members),
    /// Values of several types. Each is written as its JSON text.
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
            Value::Number(number) if number.is_f64() => Self::Float,
            Value::Number(_) => Self::Integer,
            Value::String(text) if text == "inf" || text == "-inf" => Self::Infinite,
            Value::String(_) => Self::Text,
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

    fn joined(self, other: Self) -> Self {
        use Shape::{Bytes, Float, Infinite, Integer, Mixed, Text, Unknown};
        match (self, other) {
            (Unknown, other) => other,
            (own, other) if std::mem::discriminant(&own) == std::mem::discriminant(&other) => own,
            (Integer | Float | Infinite, Integer | Float | Infinite) => Float,
            (Infinite | Text, Infinite | Text) => Text,
            (Infinite | Text | Bytes, Infinite | Text | Bytes) => Bytes,
            _ => Mixed,
        }
    }

    pub(crate) fn data_type(&self) -> DataType {
        match self {
            Self::Flag => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Bytes => DataType::Binary,
            Self::List(item) => DataType::List(Arc::new(Field::new("element", item.data_type(), true))),
            // Parquet has no struct without members.
            Self::Object(Members(members)) if !members.is_empty() => DataType::Struct(
                members.iter().map(|(name, shape)| Field::new(name, shape.data_type(), true)).collect(),
            ),
            _ => DataType::Utf8,
        }
    }
}
