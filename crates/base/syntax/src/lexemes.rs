//! A text's lexemes, which cover every byte of it that is not whitespace.

use std::ops::Range;

use distract_core::Category;
use tree_sitter::Node;

use crate::category::{is_initialised, of_leaf, of_text};
use crate::parser::Parsed;
use crate::scan::{is_word, number_length, quoted_length, raw_string_length, word_length};
use crate::{Language, names};

#[derive(Debug, Clone)]
pub(crate) struct Lexeme {
    pub(crate) range: Range<usize>,
    pub(crate) category: Category,
    /// Whether the category stands, whatever the neighbours suggest.
    is_certain: bool,
}

pub(crate) fn lexemes(language: &Language, parsed: &Parsed) -> Vec<Lexeme> {
    let mut lexer = Lexer { language, code: parsed.code(), found: Vec::new(), covered: 0 };
    let mut method_starts = Vec::new();
    parsed.walk(|node, ancestors| {
        let whole = category_as_a_whole(language, node);
        if whole.is_none() && node.child_count() > 0 {
            let name = names::declared_or_called(language, node, ancestors).filter(|&name| parsed.is_in_sample(name));
            method_starts.extend(name.map(|name| parsed.range_of(name).start));
            return true;
        }
        // The grammar does not look inside these, so they are split like the text that it skipped.
        let is_opaque = node.is_error() || matches!(node.kind(), "preproc_arg" | "line_continuation");
        if !is_opaque && parsed.is_in_sample(node) {
            lexer.add_node(parsed.range_of(node), whole, node, ancestors);
        }
        false
    });
    lexer.split_loosely_until(lexer.code.len());
    lexer.mark_methods(&method_starts);
    lexer.name_by_context();
    lexer.found
}

/// The category of a node that is one lexeme, whatever it holds.
fn category_as_a_whole(language: &Language, node: Node<'_>) -> Option<Category> {
    match node.kind() {
        _ if !node.is_named() => None,
        "shebang" | "hash_bang_line" => Some(Category::Comment),
        kind if kind.ends_with("comment") => Some(Category::Comment),
        kind if language.literals.contains(&kind) => Some(Category::Literal),
        _ => None,
    }
}

/// Longest first.
const OPERATORS: &str = "<<= >>= ... -> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= ## ::";

struct Lexer<'a> {
    language: &'a Language,
    code: &'a str,
    found: Vec<Lexeme>,
    /// Where the text that is already split ends.
    covered: usize,
}

impl<'a> Lexer<'a> {
    fn add_node(&mut self, range: Range<usize>, whole: Option<Category>, node: Node<'_>, ancestors: &[Node<'_>]) {
        let padded = self.code.get(range.clone()).unwrap_or_default();
        let text = padded.trim();
        let start = range.start + padded.len() - padded.trim_start().len();
        if text.is_empty() || start < self.covered {
            return;
        }
        self.split_loosely_until(start);
        // The grammar reads a prefix as a leaf of its own. The name's leaf is then covered, and is passed over.
        let is_prefix = whole.is_none() && self.language.name_prefixes.contains(&text);
        if let Some(length) = self.language.prefixed_name_length(&self.code[start..]).filter(|_| is_prefix) {
            return self.add_spelt(start..start + length);
        }
        let category = whole.unwrap_or_else(|| of_leaf(self.language, text, node, ancestors));
        let is_certain = is_initialised(text, node, ancestors);
        self.covered = start + text.len();
        self.found.push(Lexeme { range: start..self.covered, category, is_certain });
    }

    fn add_spelt(&mut self, range: Range<usize>) {
        self.covered = range.end;
        let category = of_text(self.language, &self.code[range.clone()]);
        self.found.push(Lexeme { range, category, is_certain: false });
    }

    /// Splits text that the grammar did not: into words, numbers, quoted strings and signs.
    fn split_loosely_until(&mut self, end: usize) {
        while let Some(first) = self.code[self.covered..end].chars().next() {
            let rest = &self.code[self.covered..end];
            let continues_line = rest.starts_with("\\\n") || rest.starts_with("\\\r\n");
            if first.is_whitespace() || continues_line {
                self.covered += first.len_utf8();
            } else {
                self.add_spelt(self.covered..self.covered + self.loose_length(rest, first));
            }
        }
    }

    fn loose_length(&self, text: &str, first: char) -> usize {
        if let Some(length) = self.language.prefixed_name_length(text) {
            return length;
        }
        match first {
            '"' | '\'' => quoted_length(text).unwrap_or(1),
            _ if text.starts_with("//") && self.language.line_comment == "//" => {
                text.lines().next().unwrap_or(text).trim_end().len()
            }
            '0'..='9' => number_length(text),
            'R' => raw_string_length(text).unwrap_or_else(|| word_length(text)),
            _ if is_word(first) => word_length(text),
            _ => OPERATORS.split(' ').find(|operator| text.starts_with(operator)).map_or(first.len_utf8(), str::len),
        }
    }

    /// Makes methods of the names that start at these bytes.
    fn mark_methods(&mut self, starts: &[usize]) {
        for start in starts {
            if let Ok(index) = self.found.binary_search_by_key(start, |lexeme| lexeme.range.start)
                && self.found[index].category == Category::Variable
            {
                self.found[index].category = Category::Method;
            }
        }
    }

    /// Calls and labels are also recognised by their neighbours, so that they are found in code that does not parse,
    /// and in a macro's arguments.
    fn name_by_context(&mut self) {
        for index in 0..self.found.len() {
            let lexeme = &self.found[index];
            self.found[index].category = match lexeme.category {
                category if lexeme.is_certain => category,
                Category::Variable if self.is_called(index) => Category::Method,
                Category::Variable if self.language.capitalised_types && is_camel_case(self.text(index)) => {
                    Category::Type
                }
                Category::Type if self.is_label(index) => Category::Variable,
                category => category,
            };
        }
    }

    fn is_called(&self, index: usize) -> bool {
        let is_macro = self.text(index + 1) == "!" && matches!(self.text(index + 2), "(" | "[" | "{");
        self.text(index + 1) == "(" || is_macro
    }

    /// Rust spells a label as it does a lifetime.
    fn is_label(&self, index: usize) -> bool {
        let is_jumped_to = || index > 0 && matches!(self.text(index - 1), "break" | "continue");
        let is_declared =
            || self.text(index + 1) == ":" && matches!(self.text(index + 2), "loop" | "while" | "for" | "{");
        self.text(index).starts_with('\'') && (is_jumped_to() || is_declared())
    }

    /// Empty past the last lexeme.
    fn text(&self, index: usize) -> &'a str {
        self.found.get(index).map_or("", |lexeme| &self.code[lexeme.range.clone()])
    }
}

fn is_camel_case(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}
