//! The functions of a C or C++ file, found by their brackets.
//!
//! The grammar knows nothing of macros and little of K&R style, and one construct that it misreads can cost it every
//! function that follows. Brackets survive both. The grammar still has the last word on what it read without trouble.

use std::ops::Range;

use distract_core::Category;

use super::c_header::{Block, Header};
use super::c_tokens::{Separator, Token, Tokens, holds_function};
use super::reading::{Extent, FunctionNode, GapAt, GapCause, Reading, on_one_line};
use crate::parser::Parsed;
use crate::{Language, names};

/// Words that end a label in a class, Qt's among them.
const SECTIONS: [&str; 7] = ["public", "protected", "private", "signals", "slots", "Q_SIGNALS", "Q_SLOTS"];

/// Joins the grammar's functions with the outline's.
pub(super) fn read(language: &Language, parsed: &Parsed, nodes: &[FunctionNode<'_>]) -> Reading {
    let tokens = Tokens::of(parsed.code());
    let Outliner { functions: outlined, mut gaps, .. } = Outliner::run(language, parsed.code(), &tokens);

    let mut functions = Disjoint::default();
    for node in nodes.iter().filter(|node| is_trusted(language, parsed, node, &outlined)) {
        functions.add(&node.extent);
    }
    for function in &outlined {
        functions.add(&function.extent);
    }
    // What is left of the grammar's has no end that the brackets confirm.
    for node in nodes.iter().filter(|node| has_parameters(node) && language.keyword(&node.extent.name).is_none()) {
        if !functions.overlaps(&node.extent.range) {
            gaps.push(GapAt { byte: node.extent.range.start, cause: GapCause::SyntaxError });
            if !header_has_error(node) {
                functions.add(&node.extent);
            }
        }
    }
    let dropped = tokens.dropped_blocks.iter().filter(|&&byte| !functions.overlaps(&(byte..byte + 1)));
    gaps.extend(dropped.map(|&byte| GapAt { byte, cause: GapCause::UnmatchedBracket }));
    Reading { functions: functions.0, gaps }
}

/// Whether the grammar read a function's header without an error, and its end where the brackets have it.
fn is_trusted(language: &Language, parsed: &Parsed, function: &FunctionNode<'_>, outlined: &[Outlined]) -> bool {
    let FunctionNode { node, extent, .. } = function;
    // In C, `HANDLER(open) { }` reads as a type and a name in parentheses. So does `twice(n) { }`, which is K&R.
    let is_named_by_macro = node
        .child_by_field_name("type")
        .is_some_and(|name| name.kind() == "type_identifier" && !parsed.text_of(name).contains(char::is_lowercase))
        && names::declarators(*node).any(|declarator| declarator.kind() == "parenthesized_declarator");
    if header_has_error(function)
        || !(has_parameters(function) || is_named_by_macro)
        || language.keyword(&extent.name).is_some()
    {
        return false;
    }
    let next = outlined.partition_point(|other| other.extent.range.end <= extent.range.start);
    match outlined.get(next) {
        Some(other) if other.body_start < extent.range.start => false,
        Some(other) if other.extent.range.end == extent.range.end => {
            // After an error the grammar may start in the middle of a header.
            let follows_linkage =
                || node.parent().is_some_and(|parent| parent.child_by_field_name("body") == Some(*node));
            other.extent.range.start == extent.range.start || follows_linkage()
        }
        _ => !node.has_error(),
    }
}

fn header_has_error(FunctionNode { node, body, .. }: &FunctionNode<'_>) -> bool {
    node.children(&mut node.walk()).any(|part| part != *body && part.has_error())
}

fn has_parameters(function: &FunctionNode<'_>) -> bool {
    names::declarators(function.node).any(|part| matches!(part.kind(), "function_declarator" | "operator_cast"))
}

/// Functions that do not overlap, in source order.
#[derive(Default)]
struct Disjoint(Vec<Extent>);

impl Disjoint {
    /// Does nothing if its place is taken.
    fn add(&mut self, function: &Extent) {
        if !self.overlaps(&function.range) {
            self.0.insert(self.first_after(function.range.start), function.clone());
        }
    }

    fn overlaps(&self, range: &Range<usize>) -> bool {
        self.0.get(self.first_after(range.start)).is_some_and(|next| next.range.start < range.end)
    }

    fn first_after(&self, byte: usize) -> usize {
        self.0.partition_point(|function| function.range.end <= byte)
    }
}

/// A function as its brackets show it, in bytes of the source.
struct Outlined {
    extent: Extent,
    body_start: usize,
}

/// Walks the declarations of a file, and steps over whatever is inside a function. Positions are indices of tokens.
struct Outliner<'a> {
    language: &'a Language,
    code: &'a str,
    source: &'a Tokens<'a>,
    tokens: &'a [Token<'a>],
    /// Where the current declaration starts.
    start: usize,
    /// The declarations since the last block. In K&R style, one of them is the header of the next block.
    earlier: Vec<Range<usize>>,
    /// The `{` of each class and namespace that is open.
    scopes: Vec<usize>,
    functions: Vec<Outlined>,
    gaps: Vec<GapAt>,
}

impl<'a> Outliner<'a> {
    fn run(language: &'a Language, code: &'a str, source: &'a Tokens<'a>) -> Self {
        let mut outliner = Self {
            language,
            code,
            source,
            tokens: &source.list,
            start: 0,
            earlier: Vec::new(),
            scopes: Vec::new(),
            functions: Vec::new(),
            gaps: Vec::new(),
        };
        let mut index = 0;
        while index < source.list.len() {
            index = outliner.step(index) + 1;
        }
        if let Some(&open) = outliner.scopes.first() {
            outliner.note_gap(open, GapCause::UnmatchedBracket);
        }
        outliner
    }

    /// Deals with a token, and returns the last one that was dealt with along with it.
    fn step(&mut self, index: usize) -> usize {
        let token = self.tokens[index];
        match token.text {
            "{" => return self.open_block(index),
            "(" | "[" => return self.skip_brackets(index),
            "}" => {
                if self.scopes.pop().is_none() {
                    self.note_gap(index, GapCause::UnmatchedBracket);
                }
                self.start_after(index);
            }
            ";" => {
                self.earlier.push(self.start..index);
                self.start = index + 1;
            }
            ":" if index > 0 && SECTIONS.contains(&self.tokens[index - 1].text) => self.start_after(index),
            "return" => self.note_gap(index, GapCause::NoHeader),
            name if self.source.function_makers.contains(name) => self.note_gap(index, GapCause::Macro),
            _ => {}
        }
        index
    }

    fn skip_brackets(&mut self, open: usize) -> usize {
        let Some(close) = self.tokens[open].partner else {
            self.note_gap(open, GapCause::UnmatchedBracket);
            return open;
        };
        let texts: Vec<&str> = self.tokens[open..close].iter().map(|token| token.text).collect();
        let may_be_expression =
            texts.iter().take_while(|text| **text != "{").any(|text| matches!(*text, "[" | "requires"));
        if holds_function(&texts) && texts.contains(&";") && !may_be_expression {
            self.note_gap(open, GapCause::Macro);
        }
        close
    }

    fn open_block(&mut self, open: usize) -> usize {
        let mut block = Header::new(self.language, self.tokens, self.start..open).block();
        if self.start == open {
            block = self.rewind_to_old_style_header().map_or(Block::Unknown, Block::Function);
        }
        match (block, self.tokens[open].partner) {
            (Block::Scope, _) => {
                self.scopes.push(open);
                self.start_after(open);
                open
            }
            (_, None) => {
                self.note_gap(open, GapCause::UnmatchedBracket);
                let end = self.next_brace_in_margin(open);
                self.start_after(end);
                end
            }
            (Block::Value, Some(close)) => close,
            (Block::Function(name), Some(close)) if !self.is_list_of_values(open, close) => {
                let end = self.after_handlers(close);
                self.add_function(name, open, end);
                self.start_after(end);
                end
            }
            (Block::Function(_) | Block::Unknown, Some(close)) => {
                if self.has_statements(open, close) {
                    self.note_gap(open, GapCause::NoHeader);
                    self.start_after(close);
                }
                close
            }
        }
    }

    fn rewind_to_old_style_header(&mut self) -> Option<Range<usize>> {
        for declaration in self.earlier.iter().rev() {
            if let Some(name) = Header::new(self.language, self.tokens, declaration.clone()).old_style_name() {
                self.start = declaration.start;
                return Some(name);
            }
        }
        self.earlier.clear();
        None
    }

    /// As in `int count GUARDED_BY(lock) {0};`, whose header looks like a function's.
    fn is_list_of_values(&self, open: usize, close: usize) -> bool {
        let inside = &self.tokens[open + 1..close];
        let ends_declaration = self.tokens.get(close + 1).is_some_and(|next| next.text == ";");
        ends_declaration && !inside.is_empty() && inside.iter().all(|token| !matches!(token.text, ";" | "("))
    }

    fn has_statements(&self, open: usize, close: usize) -> bool {
        let mut index = open + 1;
        while index < close {
            let token = &self.tokens[index];
            if token.text == ";" || self.language.keyword(token.text) == Some(Category::Control) {
                return true;
            }
            index = token.partner.unwrap_or(index) + 1;
        }
        false
    }

    /// The end of the `catch` clauses that follow a body, if it is a `try` block.
    fn after_handlers(&self, mut close: usize) -> usize {
        let partner = |index: usize| self.tokens.get(index)?.partner;
        while self.tokens.get(close + 1).is_some_and(|next| next.text == "catch")
            && let Some(end) = partner(close + 2).and_then(|parameter_end| partner(parameter_end + 1))
        {
            close = end;
        }
        close
    }

    /// Where a block that is never closed most likely ends: at a `}` that starts its line, or else with the file.
    fn next_brace_in_margin(&self, open: usize) -> usize {
        let is_in_margin = |token: &Token<'_>| token.text == "}" && self.code[..token.start].ends_with('\n');
        (open..self.tokens.len()).find(|&index| is_in_margin(&self.tokens[index])).unwrap_or(self.tokens.len() - 1)
    }

    fn add_function(&mut self, name: Range<usize>, open: usize, close: usize) {
        let first = (self.start + 1..=name.start).rev().find(|&index| self.starts_header(index, name.start));
        let first = first.unwrap_or(self.start);
        let mut range = self.tokens[first].start..self.tokens[close].end();
        // A header in several versions starts at its `#if`.
        let previous_end = self.start.checked_sub(1).map_or(0, |previous| self.tokens[previous].end());
        for conditional in &self.source.conditionals {
            if (previous_end..range.start).contains(&conditional.start) && range.contains(&conditional.end) {
                range.start = conditional.start;
            }
        }
        let name = on_one_line(&self.code[self.tokens[name.start].start..self.tokens[name.end - 1].end()]);
        self.functions.push(Outlined { extent: Extent { name, range }, body_start: self.tokens[open].start });
    }

    /// A macro that needs no `;` is no part of the function after it, if a directive or a blank line sets it apart.
    fn starts_header(&self, index: usize, name: usize) -> bool {
        let previous = &self.tokens[index - 1];
        let is_bare_macro = previous.is_word() && !previous.text.contains(char::is_lowercase) && index != name;
        match self.tokens[index].follows {
            Separator::Directive => true,
            Separator::BlankLine => previous.text == ")" || is_bare_macro,
            Separator::Space => false,
        }
    }

    fn start_after(&mut self, index: usize) {
        self.start = index + 1;
        self.earlier.clear();
    }

    fn note_gap(&mut self, index: usize, cause: GapCause) {
        self.gaps.push(GapAt { byte: self.tokens[index].start, cause });
    }
}
