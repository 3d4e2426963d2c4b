//! One record of a dataset, as every format hands it on.

use distract_core::Sample;
use distract_sources::Row;
use distract_store::Recorded;
use serde_json::Value;

#[derive(Debug, Default)]
pub(crate) struct Record {
    /// With an empty id if the dataset gives none.
    pub(crate) sample: Sample,
    pub(crate) split: Option<String>,
    /// The code of its twin, until that has a record of its own.
    pub(crate) twin: Option<String>,
    pub(crate) others: Vec<OtherValue>,
    pub(crate) trace: Vec<Recorded>,
}

impl From<Sample> for Record {
    fn from(sample: Sample) -> Self {
        Self { sample, ..Self::default() }
    }
}

/// Room for a path or a URL, but not for a second copy of the code.
const MAX_CHARACTERS: usize = 500;

/// One record's value in a column that is none of our fields.
#[derive(Debug, Clone)]
pub(crate) struct OtherValue {
    pub(crate) column: String,
    /// `None` for a value that is no use for splitting results: a list, an object, or text that is not one short line.
    pub(crate) text: Option<String>,
    /// Whether it is a cell such as `7.0`, which is how pandas writes 7 once its column has had a gap.
    pub(crate) has_point_zero: bool,
}

impl OtherValue {
    /// `None` if the value is missing.
    pub(crate) fn new(column: &str, value: &Value) -> Option<Self> {
        let text = match value {
            Value::Null => return None,
            Value::String(text) if text.trim().is_empty() => return None,
            Value::String(text) => Some(text.trim()).filter(|text| is_short_line(text)).map(str::to_owned),
            Value::Number(number) => Some(distract_core::canonical_label(&number.to_string())),
            Value::Bool(flag) => Some(flag.to_string()),
            other => distract_store::bytes_in_hexadecimal(other).filter(|text| is_short_line(text)).map(str::to_owned),
        };
        Some(Self { column: column.trim().into(), text, has_point_zero: false })
    }

    /// All of a row's values, but those of the `used` columns and of any without a name.
    pub(crate) fn of_row(row: &Row, used: &[&str]) -> Vec<Self> {
        let used: Vec<&str> = used.iter().filter_map(|name| row.spelling(name)).collect();
        // This is what pandas calls an index without a name.
        let is_nameless = |name: &str| name.trim().is_empty() || name.starts_with("__index_level_");
        let others = row.fields().filter(|(name, _)| !used.contains(name) && !is_nameless(name));
        let value = |(name, value): (&str, &Value)| {
            let is_respelt = |text: &str| row.word(name).ok().flatten().is_some_and(|word| word != text.trim());
            Some(Self { has_point_zero: value.as_str().is_some_and(is_respelt), ..Self::new(name, value)? })
        };
        others.filter_map(value).collect()
    }
}

fn is_short_line(text: &str) -> bool {
    text.chars().nth(MAX_CHARACTERS).is_none() && !text.contains(['\n', '\r'])
}
