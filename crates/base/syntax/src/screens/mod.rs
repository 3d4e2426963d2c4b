//! Checks that run before the parser. Most candidates are invalid, and a scan of their bytes refuses most of those
//! at a hundredth of a parse's cost. A screen must never refuse valid code.

mod java;
mod python;

pub(crate) use java::java;
pub(crate) use python::python;

use crate::scan::{Brackets, comment_length, quoted_length};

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

/// C: brackets match, outside comments and strings. A macro's body may hold anything, so one ends the check.
pub(crate) fn brackets(text: &str) -> bool {
    let mut brackets = Brackets::default();
    let mut position = 0;
    while let Some(&byte) = text.as_bytes().get(position) {
        position += match byte {
            b'#' if !text[position..].starts_with("#include") => return true,
            b'/' => comment_length(&text[position..]).unwrap_or(1),
            b'"' | b'\'' => match quoted_length(&text[position..]) {
                Some(length) => length,
                None => return true,
            },
            _ if !matters(byte) => text.as_bytes()[position..].iter().take_while(|&&byte| !matters(byte)).count(),
            _ if brackets.take(byte) => 1,
            _ => return false,
        };
    }
    brackets.are_closed()
}
