//! A record with all its columns, to be written again with other code.

use distract_core::{Sample, Span};
use distract_sources::Row;
use serde_json::{Map, Value, json};

use crate::formats::{Columns, Field};
use crate::record::Record;

/// Why a record is none of the manifest's samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoSample {
    OtherSplit,
    /// It is bad, and `ingest.on_error` skips it.
    Bad,
}

/// A record as its dataset has it.
#[derive(Debug)]
pub struct Original {
    pub sample: Result<Sample, NoSample>,
    pub(crate) row: Row,
    pub(crate) columns: Columns,
}

impl Original {
    /// The row of a format that has no columns: our fields under their own names, and then its other values.
    pub(crate) fn row_of(record: &Record) -> Row {
        let Record { sample, split, others, .. } = record;
        let indices = |indices: &[u32]| (!indices.is_empty()).then(|| json!(indices));
        let fields = [
            (Field::Id, Some(json!(sample.sample_id))),
            (Field::Code, (!sample.is_only_tokens()).then(|| json!(sample.code))),
            (Field::Tokens, sample.tokens.as_ref().map(|tokens| json!(tokens))),
            (Field::Label, sample.label.as_deref().map(Value::from)),
            (Field::Query, sample.query.as_deref().map(Value::from)),
            (Field::Group, sample.group.as_deref().map(Value::from)),
            (Field::Name, sample.name.as_deref().map(Value::from)),
            (Field::Language, sample.language.as_deref().map(Value::from)),
            (Field::Split, split.as_deref().map(Value::from)),
            (Field::Pinned, indices(&sample.pinned)),
            (Field::Candidates, indices(&sample.candidates)),
            (Field::FaultyLines, indices(&line_numbers(&sample.code, &sample.faults))),
        ];
        let mut row = Row::default();
        for (field, value) in fields {
            value.into_iter().for_each(|value| row.add(field.key(), value));
        }
        others.iter().for_each(|other| row.add(&other.column, other.text.as_deref().into()));
        row
    }

    /// Fills a field's column, unless the record has a value there or the manifest says that no column holds it.
    pub(crate) fn supply(&mut self, field: Field, value: &str) {
        if let Some(column) = self.columns.get(&field).filter(|column| matches!(self.row.word(column), Ok(None))) {
            self.row.set(column, value.into());
        }
    }

    /// In CSV, `7.0` is the id 7. In a file with types, that text would be another id.
    pub(crate) fn respell_as_read(&mut self) {
        for column in [Field::Id, Field::Group].iter().filter_map(|field| self.columns.get(field)) {
            if let Ok(Some(word)) = self.row.word(column) {
                self.row.set(column, word.into());
            }
        }
    }

    /// Makes a record without a group one of its own, so that its copies stay with it when samples are held out.
    pub fn supply_group(&mut self) {
        if let Ok(id) = self.sample.as_ref().map(|sample| sample.sample_id.clone()) {
            self.supply(Field::Group, &id);
        }
    }

    /// The columns of its id and its group, in which a number means what its digits do as text.
    pub fn naming_columns(&self) -> impl Iterator<Item = &str> {
        [Field::Id, Field::Group].into_iter().filter_map(|field| self.columns.get(&field).map(String::as_str))
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.row.has(name)
    }

    pub fn unchanged(&self) -> Map<String, Value> {
        self.row.clone().into_fields()
    }

    /// The record with the code, tokens, label, query and faulty lines of another sample.
    pub fn changed_to(&self, changed: &Sample) -> Map<String, Value> {
        self.row_with(changed).into_fields()
    }

    /// The same, with an ending that makes its id a new one.
    pub fn copy(&self, changed: &Sample, ending: &str) -> Map<String, Value> {
        let mut row = self.row_with(changed);
        if let Some(column) = self.columns.get(&Field::Id) {
            let id = row.word(column).ok().flatten().unwrap_or_default();
            row.set(column, (id + ending).into());
        }
        row.into_fields()
    }

    fn row_with(&self, changed: &Sample) -> Row {
        let mut row = self.row.clone();
        let Ok(own) = &self.sample else { return row };
        let own_lines = line_numbers(&own.code, &own.faults);
        let lines = line_numbers(&changed.code, &changed.faults);
        let differences = [
            (Field::Code, (changed.code != own.code && !own.is_only_tokens()).then(|| json!(changed.code))),
            (Field::Tokens, (changed.tokens != own.tokens).then(|| json!(changed.tokens))),
            (Field::Label, (changed.label != own.label).then(|| json!(changed.label))),
            (Field::Query, (changed.query != own.query).then(|| json!(changed.query))),
            (Field::FaultyLines, (lines != own_lines).then(|| json!(lines))),
        ];
        for (field, value) in differences {
            if let Some((column, value)) = self.columns.get(&field).zip(value) {
                // A list keeps the form that its column gives it, which may be text or a single number.
                let value = match (row.value(column), value) {
                    (Value::String(_), list @ Value::Array(_)) => list.to_string().into(),
                    (Value::Number(_), Value::Array(mut items)) => items.pop().unwrap_or_default(),
                    (_, value) => value,
                };
                row.set(column, value);
            }
        }
        row
    }
}

/// They count from 0.
fn line_numbers(code: &str, spans: &[Span]) -> Vec<u32> {
    spans.iter().map(|span| code[..span.start as usize].matches('\n').count() as u32).collect()
}
