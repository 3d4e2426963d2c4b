//! What C's preprocessor reads otherwise than the grammars do.
//!
//! To the grammars, a macro's body is any text up to a `/*`, even one in a string or in a `//` comment, and a `/` at
//! the end of a line draws the next line in.

use std::borrow::Cow;

use crate::scan::{comment_length, quoted_length, raw_string_length};

/// The text with `_` for each `/` that would mislead the grammar. Every byte keeps its offset.
pub(crate) fn without_false_comments(text: &str) -> Cow<'_, [u8]> {
    let bytes = text.as_bytes();
    let mut masked = Cow::Borrowed(bytes);
    let mut start = if text.contains('#') { 0 } else { bytes.len() };
    while start < bytes.len() {
        // The length of the piece that starts here, and how much of that is its syntax and not its content.
        let (length, opening) = match bytes[start..] {
            [b'/', b'/', ..] => (comment_length(&text[start..]), 2),
            [b'/', b'*', ..] => (comment_length(&text[start..]), usize::MAX),
            [b'R', b'"', ..] => (raw_string_length(&text[start..]), 2),
            [b'\'', ..] if separates_digits(&bytes[..start]) => (None, 1),
            [b'"' | b'\'', ..] => (quoted_length(&text[start..]), 1),
            _ => (None, 1),
        };
        let end = start + length.unwrap_or(1);
        for index in start.saturating_add(opening)..end {
            if matches!(bytes[index..], [b'/', b'*' | b'\r' | b'\n', ..]) {
                masked.to_mut()[index] = b'_';
            }
        }
        start = end;
    }
    masked
}

/// Whether an apostrophe after this text is in a number, as in `1'000`.
fn separates_digits(before: &[u8]) -> bool {
    before.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).last().is_some_and(u8::is_ascii_digit)
}
