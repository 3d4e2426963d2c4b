//! Checks that run before the parser. Most candidates are invalid, and a scan of their bytes refuses most of those
//! at a hundredth of a parse's cost. A screen must never refuse valid code.

mod python;

pub(crate) use python::python;

use crate::scan::{Brackets, comment_length, quoted_length, string_length};

/// Whether a byte can be a bracket, or start a macro, comment or string. A table is quicker than the comparisons.
fn matters(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < table.len() {
            table[byte] = matches!(byte as u8, b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'#' | b'/' | b'"' | b'\'');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// A quote without its partner may be that of `1'000`.
pub(crate) fn c(text: &str) -> bool {
    brackets_match(text, quoted_length).unwrap_or(true)
}

/// The grammar lets a string go on in the next line, and Java does not.
pub(crate) fn java(text: &str) -> bool {
    brackets_match(text, string_length).unwrap_or(false)
}

/// Outside comments and strings. `None` at a string that is not closed. A macro's body may hold anything, so one ends
/// the check.
fn brackets_match(text: &str, length_of_string: impl Fn(&str) -> Option<usize>) -> Option<bool> {
    let mut brackets = Brackets::default();
    let mut position = 0;
    while let Some(&byte) = text.as_bytes().get(position) {
        position += match byte {
            b'#' if !text[position..].starts_with("#include") => return Some(true),
            b'/' => comment_length(&text[position..]).unwrap_or(1),
            b'"' | b'\'' => length_of_string(&text[position..])?,
            _ if !matters(byte) => text.as_bytes()[position..].iter().take_while(|&&byte| !matters(byte)).count(),
            _ if brackets.take(byte) => 1,
            _ => return Some(false),
        };
    }
    Some(brackets.are_closed())
}
