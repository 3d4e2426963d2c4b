//! The tokens of C and Java, for as long as it is certain that the grammars read the same ones.

use std::ops::Range;

use super::directives::directive_length;
use crate::scan::{is_word_byte, plain_comment_length, quoted_length};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a [u8]),
    Digits,
    /// A string or a character.
    Quoted,
    /// Such as `1.e`, `0x1F` or `L"a"`, which a grammar may take for several tokens.
    OtherLiteral,
    Sign(&'a [u8]),
    /// Such as `#ifdef DEBUG`.
    Directive,
    End,
}

pub(super) struct Tokens<'a> {
    text: &'a str,
    token_start: usize,
    position: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, token_start: 0, position: 0 }
    }

    /// Where the last token lies.
    pub(super) fn last_bytes(&self) -> Range<usize> {
        self.token_start..self.position
    }

    /// `None` at anything that may change how the rest is read.
    pub(super) fn next_token(&mut self) -> Option<Token<'a>> {
        self.skip_between_tokens()?;
        let rest = &self.text[self.position..];
        let bytes = rest.as_bytes();
        let (token, length) = match bytes {
            [] => (Token::End, 0),
            [b'"' | b'\'', ..] => (Token::Quoted, plain_quoted_length(rest)?),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(bytes)?,
            [first, ..] if is_word_byte(*first) => {
                let length = bytes.iter().take_while(|&&byte| is_word_byte(byte)).count();
                match bytes.get(length) {
                    // C's `L"a"` is one string, but `case'a'` is two tokens.
                    Some(b'"' | b'\'') if matches!(&bytes[..length], b"L" | b"u" | b"U" | b"u8") => {
                        (Token::OtherLiteral, length + plain_quoted_length(&rest[length..])?)
                    }
                    _ => (Token::Word(&bytes[..length]), length),
                }
            }
            [b'#', ..] => (Token::Directive, directive_length(rest)?),
            [b'\\', ..] | [b'[', b'[', ..] => return None,
            [first, ..] if first.is_ascii_punctuation() => {
                let length = sign_length(bytes);
                (Token::Sign(&bytes[..length]), length)
            }
            _ => return None,
        };
        self.token_start = self.position;
        self.position += length;
        Some(token)
    }

    /// Passes over whitespace and comments.
    fn skip_between_tokens(&mut self) -> Option<()> {
        loop {
            self.position += match &self.text.as_bytes()[self.position..] {
                [b' ' | b'\n' | b'\t' | b'\r', ..] => 1,
                [b'/', b'/' | b'*', ..] => plain_comment_length(&self.text[self.position..])?,
                _ => return Some(()),
            };
        }
    }
}

fn number(bytes: &[u8]) -> Option<(Token<'static>, usize)> {
    let length = bytes.iter().take_while(|&&byte| is_word_byte(byte) || byte == b'.').count();
    // C has `1'000`.
    if bytes.get(length) == Some(&b'\'') {
        return None;
    }
    let is_digits = bytes[..length].iter().all(u8::is_ascii_digit);
    Some((if is_digits { Token::Digits } else { Token::OtherLiteral }, length))
}

/// `None` for Java's text blocks and templates, and for a character that is long enough to hold a comment.
fn plain_quoted_length(text: &str) -> Option<usize> {
    let length = quoted_length(text)?;
    let quoted = &text[..length];
    let is_plain = match quoted.starts_with('"') {
        true => !text.starts_with("\"\"\"") && !quoted.contains("\\{"),
        false => !quoted.contains("/*") && !quoted.contains("//"),
    };
    is_plain.then_some(length)
}

fn sign_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'>', b'>', b'>', b'=', ..] => 4,
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=' | b'>', ..] => 3,
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..] => 2,
        [b'-', b'>', ..] => 2,
        [first @ (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b':'), second, ..] if first == second => 2,
        _ => 1,
    }
}
