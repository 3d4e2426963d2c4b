//! Numbers that `serde_json` would refuse, round or respell. A copy of a record needs them as they are written, and
//! everything else needs their plain values.

use distract_store::number_as_written;
use serde_json::{Number, Value};

const DIGITS_OF_A_FLOAT: usize = 15;

/// Whether a word of JSON, as Python writes it, is such a number.
pub(crate) fn would_change(word: &str) -> bool {
    let is_respelt = || word.parse::<Number>().is_ok_and(|number| number.to_string() != word);
    matches!(word, "NaN" | "Infinity" | "-Infinity")
        || (word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
            && (long_whole(word).is_some() || is_respelt()))
}

pub(crate) fn holds_written(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_written),
        Value::Object(members) => number_as_written(value).is_some() || members.values().any(holds_written),
        _ => false,
    }
}

/// `NaN` becomes null. An infinite number, and a whole one that is too long, become text.
pub(crate) fn make_plain(value: &mut Value) {
    if let Some(word) = number_as_written(value) {
        *value = match word {
            "Infinity" => "inf".into(),
            "-Infinity" => "-inf".into(),
            _ => long_whole(word).map_or_else(|| word.parse().map_or(Value::Null, Value::Number), Value::from),
        };
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_plain),
        Value::Object(members) => members.values_mut().for_each(make_plain),
        _ => {}
    }
}

fn long_whole(word: &str) -> Option<&str> {
    let whole = word.strip_suffix(".0").unwrap_or(word);
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    let is_long = digits.len() > DIGITS_OF_A_FLOAT && digits.bytes().all(|byte| byte.is_ascii_digit());
    (is_long && word.parse::<i64>().is_err() && word.parse::<u64>().is_err()).then_some(whole)
}
