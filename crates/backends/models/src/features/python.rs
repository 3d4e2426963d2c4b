//! Python in the token form of the GREAT dataset.

use std::borrow::Cow;
use std::ops::Range;

use distract_core::Query;

use super::lexer::{Lexer, is_word, unit_ranges};

pub(super) const NEWLINE: &str = "#NEWLINE#";
const INDENT: &str = "#INDENT#";
const UNINDENT: &str = "#UNINDENT#";

const PYTHON: Lexer = Lexer {
    line_comment: "#",
    has_block_comments: false,
    has_triple_quotes: true,
    operators: &[
        "**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=", "*=", "/=",
        "%=", "&=", "|=", "^=", "@=", "->", ":=",
    ],
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Token<'a> {
    pub(super) text: Cow<'a, str>,
    /// The position, among the query's units, of the one in which the token starts.
    pub(super) unit: usize,
}

/// The query's tokens. The first is always a line break, at which a model points to say "no bug".
pub(super) fn tokens<'a>(query: &Query<'a>) -> Vec<Token<'a>> {
    let mut tokens = vec![Token { text: NEWLINE.into(), unit: 0 }];
    if query.units.join(" ") == query.code {
        let has_start = query.units.first() == Some(&NEWLINE);
        let given = query.units.iter().enumerate().skip(usize::from(has_start));
        tokens.extend(given.map(|(unit, &text)| Token { text: text.into(), unit }));
    } else {
        let units = unit_ranges(query.code, &query.units);
        let last_unit = units.len().saturating_sub(1);
        for SourceToken { text, start } in of_source(query.code) {
            let unit = units.partition_point(|unit| unit.end <= start).min(last_unit);
            tokens.push(Token { text, unit });
        }
    }
    tokens
}

struct SourceToken<'a> {
    text: Cow<'a, str>,
    /// The byte at which it starts. For a layout token, that of the token after it.
    start: usize,
}

fn of_source(code: &str) -> Vec<SourceToken<'_>> {
    let lexemes = PYTHON.tokens(code);
    let text = |index: usize| lexemes.get(index).map_or("", |range: &Range<usize>| &code[range.clone()]);
    let is_name = |index: usize| text(index).starts_with(is_word);
    let mut tokens = Vec::new();
    // The indentation of each block that is open.
    let mut margins = Vec::new();
    let mut open_brackets = 0usize;
    let mut in_signature = false;
    let mut index = 0;
    while let Some(&Range { start, .. }) = lexemes.get(index) {
        let gap_start = index.checked_sub(1).map_or(0, |previous| lexemes[previous].end);
        let gap = &code[gap_start..start];
        let margin = gap.rsplit('\n').next().unwrap_or_default().len();
        if index == 0 {
            margins.push(margin);
        } else if open_brackets == 0 && ends_line(gap) {
            start_line(&mut margins, margin, |layout| tokens.push(SourceToken { text: layout.into(), start }));
        }
        // GREAT makes one token of some runs of lexemes.
        let (token, count): (Cow<str>, _) = match (text(index), text(index + 1)) {
            ("def", name) if is_name(index + 1) && text(index + 2) == "(" => (format!("def {name}(").into(), 3),
            ("class", name) if is_name(index + 1) => (format!("class {name}").into(), 2),
            ("**", name) if in_signature && is_name(index + 1) => (format!("**{name}").into(), 2),
            ("is", "not") => ("is not".into(), 2),
            ("not", "in") => ("not in".into(), 2),
            (single, _) => (single.into(), 1),
        };
        match text(index + count - 1) {
            "(" | "[" | "{" => open_brackets += 1,
            ")" | "]" | "}" => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        in_signature = open_brackets > 0 && (in_signature || token.starts_with("def "));
        tokens.push(SourceToken { text: token, start });
        index += count;
    }
    tokens
}

/// Calls `found` with the layout tokens that lead to a line with this margin.
fn start_line(margins: &mut Vec<usize>, margin: usize, mut found: impl FnMut(&'static str)) {
    found(NEWLINE);
    if margins.last().is_some_and(|&last| margin > last) {
        margins.push(margin);
        found(INDENT);
    }
    while margins.len() > 1 && margins.pop_if(|last| margin < *last).is_some() {
        found(UNINDENT);
    }
}

/// A backslash continues its line, unless it ends a comment.
fn ends_line(gap: &str) -> bool {
    gap.split_inclusive('\n').any(|line| line.ends_with('\n') && (line.contains('#') || !line.contains('\\')))
}

/// Calls `found` with a token's subtokens until it returns false. They are its words in lower case, split at
/// underscores and capitals, after a sign for the kind of token where the words alone would hide it.
pub(super) fn subtokens(token: &str, mut found: impl FnMut(&str) -> bool) {
    let words = token.trim_start_matches(|character: char| character.is_ascii_alphabetic());
    let (sign, words) = match token {
        NEWLINE | INDENT | UNINDENT => (token, ""),
        _ if words.starts_with(['"', '\'']) => ("'", words),
        _ if !token.contains(char::is_alphanumeric) => (token, ""),
        _ if token.starts_with("**") => ("**", token),
        _ if token.starts_with(char::is_uppercase) => ("A", token),
        _ => ("", token),
    };
    if (!sign.is_empty() || words.is_empty()) && !found(sign) {
        return;
    }
    let mut word = String::new();
    let mut previous = ' ';
    for character in words.chars().chain([' ']) {
        let is_escaped = previous == '\\';
        let starts_word = (character.is_uppercase() && previous.is_lowercase())
            || character.is_ascii_digit() != previous.is_ascii_digit();
        if !word.is_empty() && (starts_word || !character.is_alphanumeric()) {
            if !found(&word) {
                return;
            }
            word.clear();
        }
        if character.is_alphanumeric() && !is_escaped {
            word.extend(character.to_lowercase());
        }
        previous = if is_escaped { ' ' } else { character };
    }
}
