//! C's directives, as the grammar reads them. It requires each branch of an `#if` to hold whole statements, so a
//! directive between statements changes nothing about its neighbours.

use crate::scan::{is_word_byte, plain_comment_length};

/// The length of the directive that starts the text. `None` where the grammar may take more or less for it, as it
/// takes the next line for the body of a `#define` whose own line ends with a space.
pub(super) fn directive_length(text: &str) -> Option<usize> {
    let (name, rest) = split_word(text[1..].trim_start_matches([' ', '\t']));
    if matches!(name, "ifdef" | "ifndef") {
        let (tested, after) = split_word(rest.trim_start_matches([' ', '\t', '\r', '\n']));
        return (!tested.is_empty()).then_some(text.len() - after.len());
    }
    let line = &rest[..rest.find('\n')?];
    let length = text.len() - rest.len() + line.len();
    if name == "include" && is_system_file(line.trim_ascii()) {
        return Some(length);
    }
    let argument = without_comment(line.strip_suffix('\r').unwrap_or(line))?;
    let is_whole = match name {
        "else" | "endif" => argument.is_empty(),
        "if" | "elif" | "define" | "undef" | "pragma" | "error" => is_complete(argument),
        _ => false,
    };
    is_whole.then_some(length)
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|&byte| is_word_byte(byte)).count())
}

/// Such as `<sys/time.h>`.
fn is_system_file(argument: &str) -> bool {
    let name = argument.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    name.is_some_and(|name| name.bytes().all(|byte| is_word_byte(byte) || matches!(byte, b'.' | b'/' | b'-')))
}

/// `None` if the line has a `/` that does not start a comment at its end.
fn without_comment(line: &str) -> Option<&str> {
    let Some(start) = line.find('/') else { return Some(line) };
    let (argument, comment) = line.split_at(start);
    (plain_comment_length(comment)? == comment.len()).then(|| argument.trim_ascii_end())
}

/// Whether it cannot go on in the next line.
fn is_complete(argument: &str) -> bool {
    let ends_an_operand = argument.bytes().next_back().is_some_and(|last| is_word_byte(last) || last == b')');
    ends_an_operand
        && !argument.ends_with("defined")
        && !argument.contains(['\'', '\r'])
        && argument.matches('(').count() == argument.matches(')').count()
}
