//! Rust functions inside macros, where the grammar sees only tokens and brackets.

use tree_sitter::Node;

use super::reading::{Extent, GapAt, GapCause, Reading};
use crate::Language;
use crate::parser::Parsed;

const QUALIFIERS: [&str; 5] = ["pub", "const", "async", "unsafe", "extern"];

/// Adds the functions that are written out in a macro's arguments, as in `cfg_if! { .. }`. One that is no plain Rust,
/// or is a template in a macro's definition, is a gap.
pub(super) fn add_to(reading: &mut Reading, language: &Language, parsed: &Parsed) {
    // Functions that are nested in the last one found stay part of it.
    let mut covered = 0;
    parsed.walk(|node, ancestors| {
        if language.is_function(node.kind()) || node.start_byte() < covered {
            return false;
        }
        let Some(parent) = ancestors.last().filter(|parent| parent.kind().starts_with("token_")) else { return true };
        if node.kind() != "fn" || parent.kind().ends_with("pattern") {
            return true;
        }
        let Some(name) = node.next_sibling().filter(|name| name.kind() != "token_tree") else { return false };
        let Some(body) = body_after(parsed, name) else { return false };
        covered = body.end_byte();
        let range = parsed.range_of(first_qualifier(parsed, node)).start..parsed.range_of(body).end;
        let is_template = ancestors.iter().any(|outer| outer.kind() == "macro_definition");
        if is_template || Parsed::valid(language, language.wrappers[0], &parsed.code()[range.clone()], false).is_none()
        {
            reading.gaps.push(GapAt { byte: range.start, cause: GapCause::Macro });
        } else {
            reading.functions.push(Extent { name: parsed.text_of(name).into(), range });
        }
        false
    });
}

/// The first block after a function's name, unless a `;` ends the function before it.
fn body_after<'tree>(parsed: &Parsed, name: Node<'tree>) -> Option<Node<'tree>> {
    std::iter::successors(Some(name), Node::next_sibling)
        .take_while(|token| token.kind() != ";")
        .find(|&token| parsed.text_of(token).starts_with('{'))
}

/// The `pub` of `pub(crate) unsafe extern "C" fn`, or the `fn` itself if nothing qualifies it.
fn first_qualifier<'tree>(parsed: &Parsed, keyword: Node<'tree>) -> Node<'tree> {
    let is_qualifier = |token: &Node<'_>| QUALIFIERS.contains(&parsed.text_of(*token));
    let is_argument = |token: &Node<'_>| parsed.text_of(*token).starts_with(['(', '"']);
    std::iter::successors(keyword.prev_sibling(), Node::prev_sibling)
        .take_while(|token| is_qualifier(token) || is_argument(token))
        .filter(is_qualifier)
        .last()
        .unwrap_or(keyword)
}
