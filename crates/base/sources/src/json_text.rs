//! The text of one JSON record, as Python writes it.

use std::borrow::Cow;

use anyhow::Result;
use distract_core::excerpt;
use distract_store::written_number;
use serde::de::DeserializeOwned;

use crate::numbers::would_change;
use crate::position::FaultInText;

/// Whether a byte can be part of a number, or of a word such as `null`.
pub(crate) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

/// Puts a stand-in for each number that `serde_json` would refuse, round or respell.
pub(crate) fn standard_json(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut respelt = String::new();
    let mut copied = 0;
    let mut start = 0;
    while start < bytes.len() {
        if bytes[start] == b'"' {
            start = end_of_string(bytes, start);
            continue;
        }
        let end = start + bytes[start..].iter().take_while(|&&byte| is_in_word(byte)).count();
        if end > start && would_change(&text[start..end]) {
            respelt += &text[copied..start];
            respelt += &written_number(&text[start..end]).to_string();
            copied = end;
        }
        start = end.max(start + 1);
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(respelt + &text[copied..]) }
}

/// The index after the quote that closes the string.
fn end_of_string(bytes: &[u8], opening: usize) -> usize {
    let mut index = opening + 1;
    while index < bytes.len() && bytes[index] != b'"' {
        index += if bytes[index] == b'\\' { 2 } else { 1 };
    }
    index + 1
}

/// One record of JSON, with an error that makes sense beside the record's own position.
pub fn parse_json<T: DeserializeOwned>(line: &str) -> Result<T> {
    serde_json::from_str(line).map_err(|error| {
        // The place that serde_json adds counts from the record's start, and it offers no message without one.
        let place = format!(" at line {} column {}", error.line(), error.column());
        let cause = excerpt(error.to_string().trim_end_matches(&place), 200);
        let lines_before = error.line().saturating_sub(1);
        let faulty_line = line.lines().nth(lines_before).unwrap_or_default();
        let rest = faulty_line.get(error.column().saturating_sub(1)..).unwrap_or_default();
        let message = match rest {
            _ if error.is_data() => cause,
            "" => format!("malformed JSON at column {}: {cause}", error.column()),
            _ => format!("malformed JSON at column {}, at `{}`: {cause}", error.column(), excerpt(rest, 20)),
        };
        FaultInText { lines_before: lines_before as u64, message }.into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Row;

    #[test]
    fn pythons_words_and_long_numbers_get_plain_values_outside_strings_only() {
        let python =
            r#"{"a": ["é NaN \" NaN \\", NaN, -Infinity, 12345678901234567890123, -9007199254740993.0, 1e-05, 7]}"#;
        let plain = serde_json::json!([
            "é NaN \" NaN \\",
            null,
            "-inf",
            "12345678901234567890123",
            "-9007199254740993",
            1e-5,
            7
        ]);
        assert_eq!(*Row::from_json(python).unwrap().value("a"), plain);
        let untouched = "[9223372036854775807, 0.125, 1e400, NaNs, é]";
        assert_eq!(standard_json(untouched), untouched);
    }
}
