//! A lexer that never fails, since a candidate need not parse, and is much cheaper than a parser.

use std::ops::Range;

pub(super) struct Lexer {
    pub(super) line_comment: &'static str,
    pub(super) has_block_comments: bool,
    pub(super) has_triple_quotes: bool,
    /// Signs of more than one character, longest first.
    pub(super) operators: &'static [&'static str],
}

impl Lexer {
    /// The tokens of a text, without its comments.
    pub(super) fn tokens(&self, code: &str) -> Vec<Range<usize>> {
        let mut tokens = Vec::new();
        let mut start = 0;
        while let Some(first) = code[start..].chars().next() {
            let rest = &code[start..];
            if first.is_whitespace() || first == '\\' {
                start += first.len_utf8();
            } else if let Some(length) = self.comment(rest) {
                start += length;
            } else {
                let end = start + self.token(rest, first);
                tokens.push(start..end);
                start = end;
            }
        }
        tokens
    }

    fn comment(&self, text: &str) -> Option<usize> {
        if text.starts_with(self.line_comment) {
            return Some(text.find('\n').unwrap_or(text.len()));
        }
        let inside = text.strip_prefix("/*").filter(|_| self.has_block_comments)?;
        Some(inside.find("*/").map_or(text.len(), |end| end + 4))
    }

    fn token(&self, text: &str, first: char) -> usize {
        let run = |belongs: fn(char) -> bool| text.find(|character| !belongs(character)).unwrap_or(text.len());
        if first.is_ascii_digit() {
            return run(|character| is_word(character) || character == '.');
        }
        let word = run(is_word);
        let is_prefix = word <= 2 && text[..word].bytes().all(|letter| b"bfrulBFRUL8".contains(&letter));
        match self.quoted(&text[word..]).filter(|_| is_prefix) {
            Some(length) => word + length,
            None if word > 0 => word,
            None => {
                self.operators.iter().find(|sign| text.starts_with(**sign)).map_or(first.len_utf8(), |sign| sign.len())
            }
        }
    }

    /// The length of the closed string that starts the text.
    fn quoted(&self, text: &str) -> Option<usize> {
        let bytes = text.as_bytes();
        let quote = *bytes.first().filter(|byte| matches!(byte, b'"' | b'\''))?;
        let is_triple = self.has_triple_quotes && bytes.starts_with(&[quote; 3]);
        let fence = &bytes[..if is_triple { 3 } else { 1 }];
        let mut position = fence.len();
        loop {
            match *bytes.get(position)? {
                b'\\' => position += 2,
                b'\n' if !is_triple => return None,
                _ if bytes[position..].starts_with(fence) => return Some(position + fence.len()),
                _ => position += 1,
            }
        }
    }
}

pub(super) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where each unit lies in the code that was rendered from them.
pub(super) fn unit_ranges(code: &str, units: &[&str]) -> Vec<Range<usize>> {
    let mut ranges = Vec::with_capacity(units.len());
    let mut covered = 0;
    for unit in units {
        let rest = &code[covered..];
        // Most units follow the last at once, and that is cheaper to check than to search for.
        let offset = if rest.starts_with(unit) { Some(0) } else { rest.find(unit) };
        let range = match offset {
            Some(offset) => covered + offset..covered + offset + unit.len(),
            None => covered..covered,
        };
        covered = range.end;
        ranges.push(range);
    }
    ranges
}
