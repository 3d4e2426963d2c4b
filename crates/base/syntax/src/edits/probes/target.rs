//! The function that a probe is about.

use std::ops::Range;

use distract_core::Category;
use tree_sitter::Node;

use crate::edits::editor::Editor;
use crate::edits::outcome::Obstacle;
use crate::edits::words::{lists, starts_line};
use crate::lexemes::Lexeme;
use crate::names::of_function;

/// The sample's first function, or for a model that completes code the last that it sees.
pub(super) struct Target<'a> {
    /// With its decorators and the like.
    pub(super) range: Range<usize>,
    /// `None` if macros hide it from the grammar.
    pub(super) node: Option<Node<'a>>,
    /// The kind of node that holds it, if that is known.
    pub(super) holder: Option<&'a str>,
    pub(super) name: Option<Range<usize>>,
}

impl<'a> Target<'a> {
    pub(super) fn of(editor: &'a Editor) -> Result<Self, Obstacle> {
        let Editor { language, parsed, source, .. } = editor;
        if !parsed.code().starts_with(source) {
            // Its line breaks are tokens.
            return Err(Obstacle::NoPlace);
        }
        let mut found = Vec::new();
        if language.edits.has_preprocessor && parsed.has_error() {
            for function in crate::functions::functions(language, source).unwrap_or_default() {
                let line: usize = source.split_inclusive('\n').take(function.line - 1).map(str::len).sum();
                let start = line + function.column - 1;
                let range = start..start + function.code.len();
                let later = &editor.lexemes[editor.lexemes.partition_point(|lexeme| lexeme.range.start < start)..];
                let text = |lexeme: &Lexeme| &source[lexeme.range.clone()];
                let name = later.windows(2).take_while(|pair| text(&pair[0]) != "{");
                let name = name.filter(|pair| text(&pair[0]) == function.name && text(&pair[1]) == "(").last();
                found.push(Self { range, node: None, holder: None, name: name.map(|pair| pair[0].range.clone()) });
            }
        } else {
            parsed.walk(|node, ancestors| {
                let is_function = language.functions.contains(&node.kind()) && parsed.is_in_sample(node);
                if !is_function || node.child_by_field_name("body").is_none() {
                    return true;
                }
                let is_prefix = |parent: &&Node| lists(language.edits.function_prefixes, parent.kind());
                let whole = *ancestors.iter().rev().take_while(is_prefix).last().unwrap_or(&node);
                let range = parsed.range_of(whole);
                let is_own = |name: &Node| {
                    language.edits.has_preprocessor
                        || name.parent().is_some_and(|owner| owner == node || owner.kind() == "variable_declarator")
                };
                let name = of_function(node, ancestors).filter(is_own).map(|name| parsed.range_of(name));
                let holder = ancestors.iter().rfind(|parent| !is_prefix(parent)).map(Node::kind);
                found.push(Self { range: range.start..range.end.min(source.len()), node: Some(node), holder, name });
                false
            });
        }
        let mut seen = found.into_iter().filter(|target| editor.may_edit(&(0..target.range.start)));
        if editor.end.is_some() { seen.next_back() } else { seen.next() }.ok_or(Obstacle::NoPlace)
    }

    /// Where it starts with the comments and attributes that belong to it.
    pub(super) fn head(&self, editor: &Editor) -> usize {
        let Editor { language, parsed, source, lexemes, .. } = editor;
        let earlier = std::iter::successors(self.node.and_then(|node| node.prev_sibling()), Node::prev_sibling);
        let attributes = earlier.filter(|node| !node.is_extra()).take_while(|node| node.kind() == "attribute_item");
        let start = attributes.last().map_or(self.range.start, |first| parsed.range_of(first).start);
        let belongs = |lexeme: &&Lexeme| {
            let is_inert = editor.comments.binary_search_by_key(&lexeme.range.start, |it| it.start).is_ok();
            let is_of_file = ["#!", "//!", "/*!"].iter().any(|mark| source[lexeme.range.clone()].starts_with(mark))
                || (language.indentation_matters && !is_inert);
            lexeme.category == Category::Comment && starts_line(source, lexeme.range.start) && !is_of_file
        };
        let before = &lexemes[..lexemes.partition_point(|lexeme| lexeme.range.start < start)];
        before.iter().rev().take_while(belongs).last().map_or(start, |first| first.range.start)
    }

    /// For a member of a class that the sample shows, the text of that class up to its body.
    pub(super) fn class_header(&self, editor: &'a Editor) -> Option<&'a str> {
        let body =
            std::iter::successors(self.node?.parent(), Node::parent).find(|it| Some(it.kind()) == self.holder)?;
        let class = body.parent().filter(|&class| editor.parsed.is_in_sample(class))?;
        Some(&editor.parsed.text[class.start_byte()..body.start_byte()])
    }
}
