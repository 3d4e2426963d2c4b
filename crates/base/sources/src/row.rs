//! Records with named fields, whichever kind of file they come from.

use anyhow::{Context, Result, bail};
use distract_core::{canonical_label, excerpt, listed};
use distract_store::bytes_in_hexadecimal;
use serde_json::{Map, Value};

use crate::json_text::{parse_json, standard_json};
use crate::list::parse_list;
use crate::numbers::{holds_written, make_plain};

/// Takes each record's line (or row) number, and the record or what is wrong with it.
pub type EachRow<'a> = &'a mut dyn FnMut(u64, Result<Row>) -> Result<()>;

/// A record. Its fields are found whatever their case, and `meta.project` finds one inside another.
#[derive(Debug, Clone)]
pub struct Row {
    fields: Map<String, Value>,
    /// The same with its numbers as they are written, if that makes a difference.
    written: Option<Map<String, Value>>,
    /// Whether the file has types. In CSV a number is text like any other.
    is_typed: bool,
}

impl Default for Row {
    fn default() -> Self {
        Self::of_values(Map::new())
    }
}

impl Row {
    pub(crate) fn of_values(mut fields: Map<String, Value>) -> Self {
        let written = fields.values().any(holds_written).then(|| fields.clone());
        fields.values_mut().for_each(make_plain);
        Self { fields, written, is_typed: true }
    }

    pub(crate) fn of_cells(names: &[String], cells: Vec<String>) -> Self {
        let mut fields = Map::new();
        for (mut name, cell) in names.iter().cloned().zip(cells) {
            // Only columns without a name can share one, as the levels of pandas' index do.
            while fields.contains_key(&name) {
                name = " ".repeat(name.len().max(fields.len()) + 1);
            }
            fields.insert(name, cell.into());
        }
        Self { fields, written: None, is_typed: false }
    }

    /// Reads a JSON object as Python writes it: `NaN` is null, and a whole number keeps all its digits.
    pub fn from_json(text: &str) -> Result<Self> {
        match parse_json(&standard_json(text))? {
            Value::Object(fields) => Ok(Self::of_values(fields)),
            _ => bail!("a record must be a JSON object, not {}", excerpt(text.trim(), 40)),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        find(&self.fields, name).is_some()
    }

    pub fn names(&self) -> String {
        listed(self.fields.keys())
    }

    /// The name as the record spells it.
    pub fn spelling(&self, name: &str) -> Option<&str> {
        spelling(&self.fields, name)
    }

    /// Each field with its value, in the record's order.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.fields.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Gives the record a field, unless it has one of that name.
    pub fn add(&mut self, name: &str, value: Value) {
        if !self.has(name) {
            self.written.iter_mut().for_each(|written| drop(written.insert(name.into(), value.clone())));
            self.fields.insert(name.into(), value);
        }
    }

    /// Replaces the value that [`value`](Self::value) finds, or else adds a field.
    pub fn set(&mut self, name: &str, value: Value) {
        self.written.iter_mut().for_each(|written| set(written, name, value.clone()));
        set(&mut self.fields, name, value);
    }

    /// With stand-ins for the numbers that only [`number_as_written`](distract_store::number_as_written) can give.
    pub fn into_fields(self) -> Map<String, Value> {
        self.written.unwrap_or(self.fields)
    }

    /// Null if the field is absent.
    pub fn value(&self, name: &str) -> &Value {
        find(&self.fields, name).unwrap_or(&Value::Null)
    }

    /// A field that must be text. `None` if it is absent or null.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        match self.value(name) {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.clone())),
            other if bytes_in_hexadecimal(other).is_some() => bail!("\"{name}\" holds bytes that are not UTF-8 text"),
            other => bail!("\"{name}\" must be text, not {}", excerpt(&other.to_string(), 40)),
        }
    }

    /// A field that names something, as an id does. It may be a number. `None` if it is absent, null or blank.
    pub fn word(&self, name: &str) -> Result<Option<String>> {
        match self.value(name) {
            Value::Null => Ok(None),
            Value::String(text) if text.trim().is_empty() => Ok(None),
            Value::String(text) if self.is_typed => Ok(Some(text.trim().into())),
            Value::String(cell) => Ok(Some(without_point_zero(cell.trim()).into())),
            value @ (Value::Number(_) | Value::Bool(_)) => Ok(Some(canonical_label(&value.to_string()))),
            other => match bytes_in_hexadecimal(other) {
                Some(digits) => Ok(Some(digits.into())),
                None => bail!("\"{name}\" must be text or a number, not {}", excerpt(&other.to_string(), 40)),
            },
        }
    }

    /// The same, but text stays as it is written: to a model that writes code, `True` is not `1`, nor is `1.0`. It may
    /// also be a line break or an indentation.
    pub fn label(&self, name: &str) -> Result<Option<String>> {
        match self.value(name) {
            Value::String(text) if !text.trim().is_empty() => Ok(Some(text.trim().into())),
            Value::String(text) if text.len() > 1 && self.is_typed || text.contains(['\n', '\t']) => {
                Ok(Some(text.clone()))
            }
            _ => self.word(name),
        }
    }

    pub fn texts(&self, name: &str) -> Result<Option<Vec<String>>> {
        self.list(name, "strings", |item| item.as_str().map(str::to_owned))
    }

    pub fn indices(&self, name: &str) -> Result<Vec<u32>> {
        let index = |item: &Value| canonical_label(&item.as_number()?.to_string()).parse().ok();
        Ok(self.list(name, "indices", index)?.unwrap_or_default())
    }

    /// A list, a single item, or a list that is written in a cell of text.
    fn list<T>(&self, name: &str, kind: &str, convert: impl Fn(&Value) -> Option<T>) -> Result<Option<Vec<T>>> {
        let convert_all = |items: &[Value]| items.iter().map(&convert).collect::<Option<Vec<T>>>();
        let items = match self.value(name) {
            Value::Null => return Ok(None),
            Value::String(text) if text.trim().is_empty() => return Ok(None),
            Value::String(text) => parse_list(text).and_then(|items| convert_all(&items)),
            Value::Array(items) => convert_all(items),
            single => convert_all(std::slice::from_ref(single)),
        };
        items.map(Some).with_context(|| format!("\"{name}\" must be a JSON list of {kind}"))
    }
}

/// pandas writes 7 as `7.0` once its column has had a gap.
fn without_point_zero(cell: &str) -> &str {
    cell.strip_suffix(".0").filter(|whole| whole.parse::<i128>().is_ok()).unwrap_or(cell)
}

fn spelling<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a str> {
    let exact = fields.get_key_value(name).map(|(key, _)| key);
    exact.or_else(|| fields.keys().find(|key| same_name(key, name))).map(String::as_str)
}

fn find<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    if let Some(key) = spelling(fields, name) {
        return fields.get(key);
    }
    let (outer, inner) = name.split_once('.')?;
    match find(fields, outer)? {
        Value::Object(nested) => find(nested, inner),
        Value::Null => Some(&Value::Null),
        _ => None,
    }
}

fn set(fields: &mut Map<String, Value>, name: &str, value: Value) {
    let key = spelling(fields, name).map(String::from);
    if let Some((outer, inner)) = name.split_once('.').filter(|_| key.is_none())
        && let Some(outer) = spelling(fields, outer).map(String::from)
        && let Some(Value::Object(nested)) = fields.get_mut(&outer)
    {
        return set(nested, inner, value);
    }
    fields.insert(key.unwrap_or_else(|| name.into()), value);
}

pub(crate) fn same_name(found: &str, wanted: &str) -> bool {
    found.trim().chars().flat_map(char::to_lowercase).eq(wanted.trim().chars().flat_map(char::to_lowercase))
}
