//! Rewriting each node of a program that can be rewritten safely.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use crate::edits::editor::Editor;
use crate::edits::macros::is_macro;
use crate::edits::outcome::{Edited, Obstacle, Splice};
use crate::edits::words::{lists, words};
use crate::parser::walk_under;

pub(super) const BLOCKS: &str = "compound_statement block statement_block";

/// The program with these splices, which keep its behaviour, and of which the model must see one.
pub(super) fn spliced(editor: &Editor, mut splices: Vec<Splice>) -> Result<Edited, Obstacle> {
    if editor.inspects_itself {
        return Err(Obstacle::Reflection);
    }
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    // Where line breaks are tokens, the tree is that of another text.
    let first = splices.first().filter(|_| editor.parsed.code().starts_with(&editor.source));
    if !editor.is_read(first.ok_or(Obstacle::NothingToChange)?.range.start) {
        return Err(Obstacle::PastTheWindow);
    }
    let edited = Edited::new(&editor.source, splices, true);
    if editor.still_parses(&edited.code) { Ok(edited) } else { Err(Obstacle::WouldNotParse) }
}

/// A program's tree, as a rewrite reads it.
pub(super) struct Tree<'a> {
    pub(super) editor: &'a Editor,
    own_macros: HashSet<&'a str>,
}

impl<'a> Tree<'a> {
    pub(super) fn of(editor: &'a Editor) -> Self {
        let directives = editor.source.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        let defined = directives.filter_map(|line| words(line.trim_start().strip_prefix("define")?).next());
        Self { editor, own_macros: defined.collect() }
    }

    /// Offers `rewrite` each whole node of these kinds, with its parent, from the outside in. Text that one rewrite
    /// replaces is not offered again, and nor is a string or a macro's argument.
    pub(super) fn rewritten(
        &self,
        kinds: &str,
        mut rewrite: impl FnMut(Node<'a>, Node<'a>) -> Option<Vec<Splice>>,
    ) -> Result<Edited, Obstacle> {
        let editor = self.editor;
        let mut splices = Vec::new();
        let mut replaced = BTreeMap::new();
        editor.parsed.walk(|node, ancestors| {
            let range = self.range(node);
            let is_replaced = replaced.range(..=range.start).next_back().is_some_and(|(_, &end)| range.end <= end);
            let is_macro_call = node.kind() == "call_expression"
                && node.child_by_field_name("function").is_some_and(|callee| self.names_macro(callee));
            if node.is_error() || is_replaced || is_macro_call || editor.language.literals.contains(&node.kind()) {
                return false;
            }
            if lists(kinds, node.kind())
                && self.is_whole(node)
                && let Some(made) = ancestors.last().and_then(|&parent| rewrite(node, parent))
            {
                replaced.extend(made.iter().filter(|it| !it.range.is_empty()).map(|it| (it.range.start, it.range.end)));
                splices.extend(made);
            }
            true
        });
        // Of two additions at one place, the inner node's comes first.
        splices.reverse();
        spliced(editor, splices)
    }

    /// Whether it parses, holds no preprocessor line, and cannot go on in text that a model is to complete.
    fn is_whole(&self, node: Node<'_>) -> bool {
        let Editor { language, source, end, parsed, .. } = self.editor;
        let range = self.range(node);
        let has_directive = || self.text(node).lines().any(|line| line.trim_start().starts_with('#'));
        let rest = source.get(range.end..end.map_or(source.len(), |end| end.min(source.len())));
        !node.has_error()
            && parsed.is_in_sample(node)
            && rest.is_some_and(|rest| end.is_none() || !rest.trim().is_empty())
            && !(language.edits.has_preprocessor && has_directive())
    }

    pub(super) fn is(&self, languages: &str) -> bool {
        lists(languages, self.editor.language.name)
    }

    pub(super) fn range(&self, node: Node<'_>) -> Range<usize> {
        self.editor.parsed.range_of(node)
    }

    pub(super) fn text(&self, node: Node<'_>) -> &'a str {
        self.editor.parsed.text_of(node)
    }

    pub(super) fn replace(&self, node: Node<'_>, text: impl Into<String>) -> Splice {
        Splice { range: self.range(node), text: text.into() }
    }

    pub(super) fn append(&self, node: Node<'_>, text: impl Into<String>) -> Splice {
        let end = self.range(node).end;
        Splice { range: end..end, text: text.into() }
    }

    /// Whether its text names a macro, other than one that C itself defines as a single value.
    pub(super) fn names_macro(&self, node: Node<'_>) -> bool {
        let is_unknown = |word: &str| word != "NULL" && (is_macro(word) || self.own_macros.contains(word));
        self.editor.language.edits.has_preprocessor && words(self.text(node)).any(is_unknown)
    }

    /// Such a statement may be several, or a `continue`.
    pub(super) fn holds_macro_statement(&self, top: Node<'_>) -> bool {
        any_under(top, |node| {
            let first = node.named_child(0).filter(|_| node.kind() == "expression_statement");
            first
                .map(|first| first.child_by_field_name("function").unwrap_or(first))
                .is_some_and(|first| first.kind() == "identifier" && self.names_macro(first))
        })
    }
}

pub(super) fn any_under<'t>(top: Node<'t>, mut test: impl FnMut(Node<'t>) -> bool) -> bool {
    let mut found = false;
    walk_under(top, |node, _| {
        found = found || test(node);
        !found
    });
    found
}

/// A node's named children, without its comments.
pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.kind().ends_with("comment")).collect()
}
