//! Finding the functions of a source file, and the places where some may have been missed.
//!
//! The grammar's tree comes first. Where macros or old syntax defeat it, `outline` reads C and C++ by their brackets,
//! and `token_trees` looks inside Rust's macro calls.

mod c_header;
mod c_tokens;
mod damage;
mod outline;
mod reading;
mod token_trees;

use std::ops::Range;

use anyhow::{Context, Result};
use tree_sitter::Node;

pub use self::reading::GapCause;
use self::reading::{Extent, FunctionNode, continues_string, on_one_line};
use crate::languages::Macros;
use crate::parser::Parsed;
use crate::{Language, names};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    /// Where it starts, counting from 1. The column counts bytes.
    pub line: usize,
    pub column: usize,
    pub code: String,
}

/// What a source file holds, as far as it could be read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Survey {
    /// As [`functions`] gives them.
    pub functions: Vec<Function>,
    /// In source order. Empty when every function was read whole.
    pub gaps: Vec<Gap>,
}

/// A place where a function may have been missed, or read only in part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gap {
    /// Counting from 1.
    pub line: usize,
    pub cause: GapCause,
}

/// The outermost named functions that have a body, in source order. Those nested in them stay part of them.
pub fn functions(language: &Language, source: &str) -> Result<Vec<Function>> {
    Ok(survey(language, source)?.functions)
}

/// A file's [`functions`], and the places where others may be hidden.
pub fn survey(language: &Language, source: &str) -> Result<Survey> {
    let parsed = Parsed::best(language, source).context("the parser reached its limit of work on this file")?;
    let nodes = function_nodes(language, &parsed);
    let mut reading = match language.macros {
        Macros::Textual => outline::read(language, &parsed, &nodes),
        Macros::None | Macros::TokenTrees => damage::read(language, &parsed, &nodes),
    };
    if language.macros == Macros::TokenTrees {
        token_trees::add_to(&mut reading, language, &parsed);
    }
    reading.functions.sort_by_key(|function| function.range.start);

    let lines = Lines::of(source);
    let function = |Extent { name, range }| {
        let line = lines.number_at(range.start);
        let margin = &source[lines.start_of(line)..range.start];
        let code = if language.indentation_matters { dedent(&parsed, range, margin) } else { source[range].into() };
        Function { name, line, column: margin.len() + 1, code }
    };
    let mut gaps: Vec<Gap> =
        reading.gaps.iter().map(|gap| Gap { line: lines.number_at(gap.byte), cause: gap.cause }).collect();
    // Of the causes on one line, any other says more than a syntax error does.
    gaps.sort_by_key(|gap| (gap.line, gap.cause == GapCause::SyntaxError));
    gaps.dedup_by_key(|gap| gap.line);
    Ok(Survey { functions: reading.functions.into_iter().map(function).collect(), gaps })
}

/// Of several languages, the first of those in which the text has the fewest syntax errors.
pub fn best_language(languages: &[&'static Language], source: &str) -> Option<&'static Language> {
    if let [only] = languages {
        return Some(only);
    }
    languages.iter().copied().min_by_key(|language| count_errors(language, source).unwrap_or(usize::MAX))
}

fn count_errors(language: &Language, source: &str) -> Option<usize> {
    let mut count = 0;
    Parsed::best(language, source)?.walk(|node, _| {
        // C's grammar takes `class A { }` and `namespace n { }` for functions, without an error.
        let lacks_parentheses = node.kind() == "function_definition"
            && node.child_by_field_name("declarator").is_some_and(|declarator| declarator.kind() == "identifier");
        count += usize::from(node.is_error() || node.is_missing() || lacks_parentheses);
        true
    });
    Some(count)
}

fn function_nodes<'tree>(language: &Language, parsed: &'tree Parsed) -> Vec<FunctionNode<'tree>> {
    let mut found = Vec::new();
    parsed.walk(|node, ancestors| {
        if !language.is_function(node.kind()) || !parsed.is_in_sample(node) {
            return true;
        }
        let Some(body) = body_of(node) else { return true };
        let Some(name) = names::of_function(node, ancestors) else { return true };
        let is_prefix = |outer: &&Node| {
            matches!(outer.kind(), "decorated_definition" | "template_declaration" | "friend_declaration")
        };
        let whole = ancestors.iter().rev().take_while(is_prefix).last().copied().unwrap_or(node);
        let extent = Extent { name: spell_name(parsed, name), range: parsed.range_of(whole) };
        found.push(FunctionNode { node, body, extent });
        false
    });
    found
}

fn body_of(function: Node<'_>) -> Option<Node<'_>> {
    // The grammar gives no field to the `try` that is a C++ constructor's body.
    let tried = || function.children(&mut function.walk()).find(|child| child.kind() == "try_statement");
    function.child_by_field_name("body").or_else(tried)
}

fn spell_name(parsed: &Parsed, name: Node<'_>) -> String {
    let text = parsed.text_of(name);
    match name.kind() {
        "string" | "interpreted_string_literal" => text.trim_matches(['"', '\'']).into(),
        "operator_cast" => on_one_line(&text[..parameters_start(name) - name.start_byte()]),
        _ => text.into(),
    }
}

/// Where the parentheses of a conversion operator start, such as those of `operator const char*()`.
fn parameters_start(operator: Node<'_>) -> usize {
    let mut declarator = operator.child_by_field_name("declarator");
    while let Some(outer) = declarator {
        if let Some(parameters) = outer.child_by_field_name("parameters") {
            return parameters.start_byte();
        }
        declarator = outer.child_by_field_name("declarator").or_else(|| outer.named_child(0));
    }
    operator.end_byte()
}

/// Takes a method's margin off its lines, except those that continue a string.
fn dedent(parsed: &Parsed, function: Range<usize>, margin: &str) -> String {
    let mut lines = parsed.code()[function.clone()].split_inclusive('\n');
    let mut dedented = lines.next().unwrap_or_default().to_owned();
    let mut start = function.start + dedented.len();
    for line in lines {
        let unindented = line.strip_prefix(margin).filter(|_| !continues_string(parsed, start));
        dedented += unindented.unwrap_or(line);
        start += line.len();
    }
    dedented
}

/// The byte at which each line of a text starts.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        let after_breaks = text.match_indices('\n').map(|(byte, _)| byte + 1);
        Self(std::iter::once(0).chain(after_breaks).collect())
    }

    /// Counting from 1.
    fn number_at(&self, byte: usize) -> usize {
        self.0.partition_point(|&start| start <= byte)
    }

    fn start_of(&self, number: usize) -> usize {
        self.0[number - 1]
    }
}

#[cfg(test)]
mod tests;
