//! The five ways to split a sample into units.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use distract_core::{Category, Scheme, Unit};

use crate::category::of_text;
use crate::lexemes::{Lexeme, lexemes};
use crate::parser::Parsed;
use crate::render::{LAYOUT_TOKENS, lay_out};
use crate::{Language, Program};

pub(crate) const MAX_CODE_BYTES: usize = 1 << 20;
pub(crate) const MAX_UNITS: usize = 200_000;
/// Open brackets, one inside another.
pub(crate) const MAX_NESTING: usize = 1_000;

impl Program {
    /// Splits code into units. For `given` units use [`Program::given`].
    /// An error is a refusal of this one sample, for being past a limit.
    pub fn split(language: &'static Language, scheme: Scheme, code: &str) -> Result<Self> {
        check_size(code)?;
        let ranges: Option<Vec<Range<usize>>> = match scheme {
            Scheme::Token => None,
            Scheme::Letters => Some(runs(code, |left, right| left.is_alphabetic() && right.is_alphabetic())),
            Scheme::Char => Some(runs(code, |_, _| false)),
            Scheme::Line => Some(runs(code, |left, _| left != '\n')),
            Scheme::Given => anyhow::bail!("the sample has no tokens of its own"),
        };
        check_count(ranges.as_ref().map_or(0, Vec::len))?;
        let lexemes = lex(language, code)?;
        let units: Vec<Unit> = match ranges {
            None => lexemes.into_iter().map(|lexeme| unit(code, lexeme.range, lexeme.category)).collect(),
            Some(ranges) => {
                let categorised = |range: Range<usize>| {
                    let is_blank = code[range.clone()].trim().is_empty();
                    let first_lexeme = overlapping(&lexemes, &range).next().filter(|_| !is_blank);
                    unit(code, range, first_lexeme.unwrap_or(Category::Layout))
                };
                ranges.into_iter().map(categorised).collect()
            }
        };
        check_count(units.len())?;
        Ok(Self::new(language, scheme, code.into(), units))
    }

    /// Takes a dataset's own tokens as the units.
    pub fn given(language: &'static Language, tokens: &[String]) -> Result<Self> {
        check_count(tokens.len())?;
        let source = tokens.join(" ");
        check_size(&source)?;
        let laid_out = lay_out(language, tokens.iter().map(String::as_str));
        let lexemes = lex(language, &laid_out.text)?;
        let mut units = Vec::with_capacity(tokens.len());
        let mut start = 0;
        for (token, place) in tokens.iter().zip(&laid_out.ranges) {
            let category = given_category(language, token, overlapping(&lexemes, place).collect());
            units.push(unit(&source, start..start + token.len(), category));
            start += token.len() + 1;
        }
        Ok(Self::new(language, Scheme::Given, source, units))
    }
}

/// A given token may hold several lexemes, as `def name(` does; then the name speaks for it. Its spelling wins
/// wherever that is certain, because given tokens often do not parse.
fn given_category(language: &Language, token: &str, inside: Vec<Category>) -> Category {
    if LAYOUT_TOKENS.contains(&token) {
        return Category::Layout;
    }
    match of_text(language, token) {
        Category::Variable if token.ends_with('(') => Category::Method,
        certain @ (Category::Layout | Category::Comment | Category::Literal) => certain,
        spelt => {
            let is_name =
                |category: &&Category| matches!(category, Category::Method | Category::Type | Category::Variable);
            let parsed = inside.iter().find(is_name).or(inside.first()).copied();
            parsed.filter(|category| !matches!(category, Category::Comment | Category::Literal)).unwrap_or(spelt)
        }
    }
}

fn check_size(code: &str) -> Result<()> {
    ensure!(code.len() <= MAX_CODE_BYTES, "the code has {} bytes; the limit is {MAX_CODE_BYTES}", code.len());
    let mut depth = 0usize;
    for byte in code.bytes() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => continue,
        }
        ensure!(depth <= MAX_NESTING, "brackets are nested deeper than the limit of {MAX_NESTING}");
    }
    Ok(())
}

fn check_count(units: usize) -> Result<()> {
    ensure!(units <= MAX_UNITS, "the sample has {units} units; the limit is {MAX_UNITS}");
    Ok(())
}

fn lex(language: &Language, code: &str) -> Result<Vec<Lexeme>> {
    let parsed = Parsed::best(language, code).context("the parser reached its limit of work on this code")?;
    Ok(lexemes(language, &parsed))
}

/// Cuts the text between every two characters that are not `joined`.
fn runs(text: &str, joined: impl Fn(char, char) -> bool) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut previous = None;
    for (start, character) in text.char_indices() {
        let end = start + character.len_utf8();
        match ranges.last_mut() {
            Some(last) if previous.is_some_and(|previous| joined(previous, character)) => last.end = end,
            _ => ranges.push(start..end),
        }
        previous = Some(character);
    }
    ranges
}

fn overlapping(lexemes: &[Lexeme], range: &Range<usize>) -> impl Iterator<Item = Category> {
    let first = lexemes.partition_point(|lexeme| lexeme.range.end <= range.start);
    lexemes[first..].iter().take_while(|lexeme| lexeme.range.start < range.end).map(|lexeme| lexeme.category)
}

fn unit(source: &str, range: Range<usize>, category: Category) -> Unit {
    Unit { start: range.start as u32, end: range.end as u32, text: source[range].into(), category }
}
