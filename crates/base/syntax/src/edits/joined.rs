//! Samples that are a dataset's tokens joined by spaces, and so have lost their line breaks.

use std::borrow::Cow;

use distract_core::Category;

use super::sites::Site;
use super::words::{indentation, words};
use crate::Language;
use crate::lexemes::Lexeme;
use crate::render::LAYOUT_TOKENS;

/// Turns layout tokens, such as `#NEWLINE#`, into the layout that they stand for. Every other token keeps its offset.
pub(super) fn with_layout<'a>(language: &Language, source: &'a str) -> Cow<'a, str> {
    let [newline, indent, unindent] = LAYOUT_TOKENS;
    if !language.indentation_matters || !source.split(' ').any(|token| token == newline) {
        return source.into();
    }
    let mut text = String::with_capacity(source.len());
    let mut depth = 0usize;
    // The bytes of the layout tokens since the last other token, with their spaces.
    let mut blank = 0;
    for spaced_token in source.split_inclusive(' ') {
        let token = spaced_token.trim_end_matches(' ');
        if LAYOUT_TOKENS.contains(&token) {
            depth = (depth + usize::from(token == indent)).saturating_sub(usize::from(token == unindent));
            blank += spaced_token.len();
        } else {
            text += &line_break(std::mem::take(&mut blank), depth);
            text += spaced_token;
        }
    }
    (text + &line_break(blank, 0)).into()
}

/// Whitespace of the given length, which ends with a line break and a space for each level, as far as they fit.
fn line_break(length: usize, depth: usize) -> String {
    let Some(spaces) = length.checked_sub(1) else { return String::new() };
    let margin = depth.min(spaces);
    [" ".repeat(spaces - margin), " ".repeat(margin)].join("\n")
}

/// The same place in a sample whose line breaks are tokens. `text` is the sample with its layout.
pub(super) fn site_among_layout_tokens(mut site: Site, text: &str) -> Option<Site> {
    (site.middle, site.end) = (None, None);
    let next_line = text.len() - text[site.range.start..].trim_start().len();
    let is_on_next_line = text[site.range.start..next_line].contains('\n');
    if !is_on_next_line || site.separator.strip_prefix('\n') != Some(indentation(text, next_line)) {
        return None;
    }
    let separator = format!(" {} ", LAYOUT_TOKENS[0]);
    Some(Site { range: next_line..next_line, opening: String::new(), closing: separator.clone(), separator, ..site })
}

/// The words of a line comment that takes the rest of a sample's only line. Some may have been code.
pub(super) fn swallowed_words<'a>(
    language: &Language,
    source: &'a str,
    lexemes: &[Lexeme],
) -> impl Iterator<Item = &'a str> {
    let comment = lexemes.last().filter(|last| last.category == Category::Comment && !source.trim().contains('\n'));
    let comment = comment.map(|comment| &source[comment.range.clone()]);
    words(comment.filter(|comment| comment.starts_with(language.line_comment)).unwrap_or_default())
}
