//! What each way of reading a file finds in it.

use std::fmt;
use std::ops::Range;

use tree_sitter::Node;

use crate::parser::Parsed;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GapCause {
    SyntaxError,
    UnmatchedBracket,
    /// Statements that stand under nothing that looks like a function's header.
    NoHeader,
    /// A macro that makes functions, or takes them as arguments.
    Macro,
}

impl fmt::Display for GapCause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::SyntaxError => "the code does not parse",
            Self::UnmatchedBracket => "a bracket has no partner",
            Self::NoHeader => "statements stand outside any function that could be recognised",
            Self::Macro => "a macro makes a function, and macros are not expanded",
        })
    }
}

/// A survey in bytes of the source, and in any order.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) functions: Vec<Extent>,
    pub(super) gaps: Vec<GapAt>,
}

/// A function's name, and the bytes that it covers.
#[derive(Clone)]
pub(super) struct Extent {
    pub(super) name: String,
    pub(super) range: Range<usize>,
}

pub(super) struct GapAt {
    pub(super) byte: usize,
    pub(super) cause: GapCause,
}

/// A function as the grammar read it.
pub(super) struct FunctionNode<'tree> {
    pub(super) node: Node<'tree>,
    pub(super) body: Node<'tree>,
    pub(super) extent: Extent,
}

pub(super) fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether the line that starts at this byte of the source, which is not the first, starts inside a string.
pub(super) fn continues_string(parsed: &Parsed, line_start: usize) -> bool {
    let start = parsed.inner.start + line_start;
    let around = parsed.tree.root_node().descendant_for_byte_range(start - 1, start + 1);
    around.is_some_and(|node| node.kind().starts_with("string") || node.kind() == "escape_sequence")
}
