//! Words and lines in plain text.

use std::ops::Range;

/// A letter, a digit or an underscore.
pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The runs of letters, digits and underscores that hold more than digits.
pub fn word_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut searched = 0;
    let runs = std::iter::from_fn(move || {
        let start = searched + text[searched..].find(is_word_character)?;
        let length = text[start..].find(|character| !is_word_character(character));
        searched = length.map_or(text.len(), |length| start + length);
        Some(start..searched)
    });
    runs.filter(|run| !text[run.clone()].bytes().all(|byte| byte.is_ascii_digit()))
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    word_ranges(text).map(|range| &text[range])
}

/// Whether the item is in a list that has whitespace between its items.
pub(super) fn lists(list: &str, item: &str) -> bool {
    list.contains(item) && list.split_ascii_whitespace().any(|listed| listed == item)
}

/// How many words of the text could be names that an edit has given, since they say nothing.
pub fn neutral_names_in(text: &str) -> usize {
    let is_numbered_v =
        |word: &str| word.strip_prefix('v').is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()));
    words(text).filter(|word| matches!(*word, "w" | "u") || is_numbered_v(word)).count()
}

/// The part of a position's line that comes before it.
pub(super) fn line_before(text: &str, position: usize) -> &str {
    text[..position].rsplit('\n').next().unwrap_or_default()
}

/// The part of a position's line that comes after it, without the line break.
pub(super) fn line_after(text: &str, position: usize) -> &str {
    text[position..].lines().next().unwrap_or_default()
}

pub(super) fn starts_line(text: &str, position: usize) -> bool {
    line_before(text, position).trim().is_empty()
}

/// The indentation of a position's line.
pub(super) fn indentation(text: &str, position: usize) -> &str {
    let line = line_before(text, position);
    &line[..line.len() - line.trim_start().len()]
}

pub(super) fn holds(code: &str, token: &str) -> bool {
    if token.starts_with(|first: char| is_word_character(first) && !first.is_ascii_digit()) {
        words(code).any(|word| word == token)
    } else {
        code.contains(token)
    }
}
