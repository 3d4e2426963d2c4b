//! Which locals are plain numbers, whose operators no program can have overloaded.

use std::collections::HashSet;

use tree_sitter::Node;

use super::rewrite::{Tree, parts};
use crate::edits::locals::{Local, Spelling};
use crate::edits::words::{lists, words};

const TYPES: &str = "byte char short int long signed unsigned float double size_t ssize_t ptrdiff_t int8_t int16_t \
    int32_t int64_t uint8_t uint16_t uint32_t uint64_t i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64";
const LITERALS: &str = "number_literal number integer float integer_literal float_literal int_literal \
    decimal_integer_literal hex_integer_literal decimal_floating_point_literal";

/// The starts of their mentions.
pub(super) struct Numbers(HashSet<usize>);

impl Numbers {
    pub(super) fn of(tree: &Tree<'_>) -> Self {
        let is_number = |local: &&Local| local.is_safe && local.spellings.iter().all(|it| keeps_number(tree, it));
        let spellings = tree.editor.locals.iter().filter(is_number).flat_map(|local| &local.spellings);
        Self(spellings.map(|spelling| spelling.range.start).collect())
    }

    pub(super) fn has(&self, tree: &Tree<'_>, node: Node<'_>) -> bool {
        node.kind() == "identifier" && self.0.contains(&tree.range(node).start)
    }
}

/// JavaScript's `1n` does not mix with `1`.
pub(super) fn is_number_literal(tree: &Tree<'_>, node: Node<'_>) -> bool {
    lists(LITERALS, node.kind()) && !tree.text(node).ends_with('n')
}

/// Whether this mention declares its variable as a number, or leaves it one.
fn keeps_number(tree: &Tree<'_>, spelling: &Spelling) -> bool {
    let is_untyped = tree.is("python javascript");
    if !is_untyped && !spelling.is_declaration {
        return true;
    }
    let parsed = &tree.editor.parsed;
    let [start, end] = [spelling.range.start, spelling.range.end].map(|byte| byte + parsed.inner.start);
    let name = parsed.tree.root_node().descendant_for_byte_range(start, end);
    let Some((name, parent)) = name.and_then(|name| Some((name, name.parent()?))) else { return false };
    let is_target = parent.child_by_field_name("left") == Some(name) && parent.kind().contains("assignment");
    if is_untyped && !spelling.is_declaration && !is_target {
        return !parent.kind().contains("pattern")
            && !lists("for_in_statement parenthesized_expression", parent.kind());
    }
    let declarer =
        if lists("init_declarator variable_declarator", parent.kind()) { parent.parent() } else { Some(parent) };
    if let Some(declared) = declarer.and_then(|it| it.child_by_field_name("type")).filter(|_| !is_untyped) {
        let is_plain = tree.text(declared).split_whitespace().all(|word| lists(TYPES, word));
        return is_plain && parent.child_by_field_name("dimensions").is_none();
    }
    let Some(value) = parent.child_by_field_name("value").or(parent.child_by_field_name("right")) else { return false };
    match parent.kind() {
        "for_expression" => {
            value.kind() == "range_expression" && parts(value).into_iter().any(|end| is_number_literal(tree, end))
        }
        "for_statement" => {
            value.kind() == "call"
                && words(tree.text(value)).next() == Some("range")
                && is_built_in(tree, "range")
                && value.child_by_field_name("function").is_some_and(|callee| callee.kind() == "identifier")
        }
        kind => !kind.contains("pattern") && is_number_literal(tree, value),
    }
}

/// Whether a Python program only ever calls the name, and so leaves it the built-in function's.
pub(super) fn is_built_in(tree: &Tree<'_>, name: &str) -> bool {
    let source = &tree.editor.source;
    let mut mentions = tree.editor.lexemes.iter().filter(|lexeme| source.get(lexeme.range.clone()) == Some(name));
    mentions.all(|mention| {
        let before = source[..mention.range.start].trim_end();
        let is_defined = before.ends_with("def") || before.ends_with("class");
        before.ends_with('.') || (source[mention.range.end..].starts_with('(') && !is_defined)
    })
}
