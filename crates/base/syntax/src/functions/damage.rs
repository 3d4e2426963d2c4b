//! Which of a tree's syntax errors can have cost a function, or a part of one.

use std::ops::Range;

use tree_sitter::Node;

use super::reading::{FunctionNode, GapAt, GapCause, Reading, continues_string};
use crate::Language;
use crate::parser::{Parsed, walk_under};
use crate::scan::Brackets;

/// The grammar's functions, with a gap at each error that is not plainly harmless.
pub(super) fn read(language: &Language, parsed: &Parsed, functions: &[FunctionNode<'_>]) -> Reading {
    let mut gaps = Vec::new();
    parsed.walk(|node, _| {
        if !node.has_error() {
            return false;
        }
        let place = functions.binary_search_by_key(&node.start_byte(), |function| function.node.start_byte());
        let function = place.ok().map(|index| &functions[index]).filter(|function| function.node == node);
        if function.is_some_and(|function| is_whole(language, parsed, function)) {
            return false;
        }
        let range = parsed.range_of(node);
        if node.is_missing() && matches!(node.kind(), ")" | "]" | "}") {
            gaps.push(GapAt { byte: range.start, cause: GapCause::UnmatchedBracket });
        } else if function.is_some() || (node.is_error() && may_hold_function(parsed.code(), range.clone())) {
            gaps.push(GapAt { byte: range.start, cause: GapCause::SyntaxError });
        }
        function.is_none()
    });
    Reading { functions: functions.iter().map(|function| function.extent.clone()).collect(), gaps }
}

/// Whether the lines of an error have any of the signs that a function needs. An `import` has none.
fn may_hold_function(code: &str, error: Range<usize>) -> bool {
    let start = code[..error.start].rfind('\n').map_or(0, |line_break| line_break + 1);
    let end = code[error.end..].find('\n').map_or(code.len(), |length| error.end + length);
    let lines = &code[start..end];
    lines.contains(['(', ')', '{', '}']) || lines.contains("=>")
}

/// Whether a function with errors in it starts and ends where its brackets and its indentation say.
fn is_whole(language: &Language, parsed: &Parsed, function: &FunctionNode<'_>) -> bool {
    function.node.end_byte() <= parsed.inner.end
        && brackets_match(function.node)
        && brackets_match(function.body)
        && (!language.indentation_matters || fits_indentation(parsed, function.node))
}

fn brackets_match(node: Node<'_>) -> bool {
    let mut brackets = Brackets::default();
    let mut all_match = true;
    walk_under(node, |inner, _| {
        if let [.., last] = inner.kind().as_bytes()
            && !inner.is_named()
            && !inner.is_missing()
        {
            all_match &= brackets.take(*last);
        }
        true
    });
    all_match && brackets.are_closed()
}

/// Whether the lines that are indented under a function's first line are exactly its own.
fn fits_indentation(parsed: &Parsed, function: Node<'_>) -> bool {
    let range = parsed.range_of(function);
    let mut lines = parsed.code()[range.start..].split_inclusive('\n');
    let mut start = range.start + lines.next().map_or(0, str::len);
    for line in lines {
        let text = line.trim_start();
        let is_indented = line.len() - text.len() > function.start_position().column;
        let starts_statement = !text.is_empty() && !text.starts_with(['#', ')', ']', '}']);
        if starts_statement && start >= range.end {
            return !is_indented;
        }
        if starts_statement && !is_indented && !continues_string(parsed, start) {
            return false;
        }
        start += line.len();
    }
    true
}
