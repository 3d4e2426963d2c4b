//! The function that a probe is about.

use std::ops::Range;

use tree_sitter::Node;

use crate::edits::editor::Editor;
use crate::edits::outcome::Obstacle;
use crate::edits::words::lists;

/// The sample's first function, or for a model that completes code the last that it sees.
pub(super) struct Target<'a> {
    /// With its decorators and the like.
    pub(super) range: Range<usize>,
    /// `None` if macros hide it from the grammar.
    pub(super) node: Option<Node<'a>>,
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
                found.push(Self { range: start..start + function.code.len(), node: None });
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
                found.push(Self { range: range.start..range.end.min(source.len()), node: Some(node) });
                false
            });
        }
        let mut seen = found.into_iter().filter(|target| editor.may_edit(&(0..target.range.start)));
        if editor.end.is_some() { seen.next_back() } else { seen.next() }.ok_or(Obstacle::NoPlace)
    }
}
