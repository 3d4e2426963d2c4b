//! The names that a text may spell, beyond its plain words.

use std::collections::BTreeSet;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::words::word_ranges;
use crate::scan::is_word;

/// Where names may stand in text that the grammar does not look into, ascending. Languages differ on `$` and on marks
/// such as accents, and neither the `0` of Rust's `{:0width$}` nor the `t` of `\twidth` is part of the name, so each
/// reading is given.
pub(super) fn possible_names(text: &str) -> impl Iterator<Item = Range<usize>> {
    let range_of = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        (start, start + part.len())
    };
    let with_dollars = text.split(|character| !is_word(character));
    let runs =
        with_dollars.flat_map(|run| run.split('$').chain([run])).chain(word_ranges(text).map(|word| &text[word]));
    let after_escapes = text.split('\\').skip(1).filter_map(|escape| {
        let rest = escape.get(if escape.starts_with('x') { 3 } else { 1 }..)?;
        rest.split(|character| !is_word(character) || character == '$').next()
    });
    let names = runs.chain(after_escapes).map(|run| run.trim_start_matches(|first: char| first.is_ascii_digit()));
    let distinct: BTreeSet<(usize, usize)> = names.filter(|name| !name.is_empty()).map(range_of).collect();
    distinct.into_iter().map(|(start, end)| start..end)
}

/// Both spellings of each name that a compiler may read as another: Python takes the micro sign for a Greek mu, Java
/// and JavaScript take `\u0061` for `a`, and C joins a name across a backslash at the end of a line.
pub(super) fn ambiguous_names(source: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut add = |text: &str| found.extend(possible_names(text).map(|name| text[name].to_owned()));
    let is_plain = |run: &&str| run.is_ascii() && !run.contains('\\');
    let is_in_run = |character: char| is_word(character) || "\\{}\r\n".contains(character);
    for run in source.split(|character| !is_in_run(character)).filter(|run| !is_plain(run)) {
        let joined = unescaped(run).replace("\\\r\n", "").replace("\\\n", "");
        let read: String = joined.chars().filter(|&character| !is_invisible(character)).nfkc().collect();
        if !possible_names(&read).map(|name| &read[name]).eq(possible_names(run).map(|name| &run[name])) {
            add(run);
            add(&read);
        }
    }
    found
}

/// The text with each `\u0061` and `\u{61}` as the character that it stands for.
pub(super) fn unescaped(text: &str) -> String {
    let mut pieces = text.split("\\u");
    let mut read = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let escape = piece.trim_start_matches('u');
        let parts = escape.strip_prefix('{').map_or(escape.split_at_checked(4), |braced| braced.split_once('}'));
        match parts.and_then(|(digits, rest)| Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest))) {
            Some((character, rest)) => read.extend([character].into_iter().chain(rest.chars())),
            None => read.extend(["\\u", piece]),
        }
    }
    read
}

/// Java passes over these in a name.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
}
