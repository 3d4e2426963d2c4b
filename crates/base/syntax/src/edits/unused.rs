//! Declarations that can go, because nothing mentions their variable and nothing happens when they run.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::editor::Editor;
use super::erase::erase;
use super::locals::Spelling;
use super::outcome::Splice;
use super::words::{is_word_character, lists};
use crate::parser::walk_under;

/// Where an unused local is declared.
struct Declaration<'tree> {
    statement: Node<'tree>,
    /// Its own part of a statement that may declare several variables, or else the whole statement.
    part: Node<'tree>,
}

impl Editor {
    pub(super) fn unused_declarations(&self) -> Vec<Splice> {
        let mut by_statement: BTreeMap<usize, Vec<Declaration<'_>>> = BTreeMap::new();
        for local in self.locals.iter().filter(|local| local.is_unused && local.may_change()) {
            // In Python, a later `x += 1` counts as a declaration, and needs the first. So all go, or none.
            let all: Option<Vec<_>> = local.spellings.iter().map(|spelling| self.declaration_of(spelling)).collect();
            for declaration in all.into_iter().flatten() {
                by_statement.entry(declaration.statement.start_byte()).or_default().push(declaration);
            }
        }
        let mut splices = Vec::new();
        let mut statements = Vec::new();
        for declarations in by_statement.into_values() {
            let statement = declarations[0].statement;
            let unused: HashSet<usize> = declarations.iter().map(|declaration| declaration.part.id()).collect();
            let parts = parts_of(statement);
            match parts.iter().position(|part| !unused.contains(&part.id())) {
                Some(first_kept) => splices.extend(self.without_parts(&parts, &unused, first_kept)),
                None => statements.push(statement),
            }
        }
        // Statements that go together leave their outer neighbours side by side.
        let runs = statements.chunk_by(|left, right| next_statement(*left) == Some(*right));
        let droppable = runs.flat_map(|run| {
            let all_can_go = self.can_meet(previous_statement(run[0]), next_statement(run[run.len() - 1]));
            &run[..run.len() - usize::from(!all_can_go)]
        });
        splices.extend(self.without_statements(&droppable.copied().collect::<Vec<_>>()));
        splices
    }

    /// `None` unless the declaration can be deleted.
    fn declaration_of(&self, spelling: &Spelling) -> Option<Declaration<'_>> {
        let rules = &self.language.edits.unused;
        let offset = self.parsed.inner.start;
        let root = self.parsed.tree.root_node();
        let name = root.descendant_for_byte_range(offset + spelling.range.start, offset + spelling.range.end)?;
        let is_in_block = |node: &Node<'_>| node.parent().is_some_and(|parent| lists(BLOCKS, parent.kind()));
        let statement = std::iter::successors(Some(name), Node::parent).find(is_in_block)?;
        let parts = parts_of(statement);
        let part = *parts.iter().find(|part| part.byte_range().contains(&name.start_byte()))?;

        let mut is_harmless = lists(rules.statements, statement.kind()) && !statement.has_error();
        walk_under(statement, |node, _| {
            let is_other_part = node != part && parts.contains(&node);
            let is_plain = !node.is_named() || node == name || node == statement || lists(rules.harmless, node.kind());
            is_harmless &= is_other_part || is_plain;
            is_harmless && !is_other_part
        });
        // An attribute would pass to the next statement.
        let is_attached =
            previous_statement(statement).is_some_and(|it| it.is_error() || it.kind() == "attribute_item");
        // In `let a = f, b` without a semicolon, `b` is what keeps a `(` on the next line from calling `f`.
        let ends_statement =
            parts.len() > 1 && parts.last() == Some(&part) && !self.is_apart(statement, next_statement(statement));
        (is_harmless && !is_attached && !ends_statement).then_some(Declaration { statement, part })
    }

    /// Whether two statements mean the same with nothing between them. They may not where a semicolon is left out, or
    /// where a string would become a docstring.
    fn can_meet(&self, previous: Option<Node<'_>>, next: Option<Node<'_>>) -> bool {
        previous.is_none_or(|previous| self.is_apart(previous, next))
            && !next.is_some_and(self.language.edits.is_prologue)
    }

    fn is_apart(&self, previous: Node<'_>, next: Option<Node<'_>>) -> bool {
        self.parsed.text_of(previous).ends_with(';')
            || next.is_none_or(|next| self.parsed.text_of(next).starts_with(is_word_character))
    }

    /// Each unused part goes with one comma.
    fn without_parts(&self, parts: &[Node<'_>], unused: &HashSet<usize>, first_kept: usize) -> Vec<Splice> {
        let range_of = |index: usize| self.parsed.range_of(parts[index]);
        let with_comma = |index: usize| match index < first_kept {
            true => range_of(index).start..range_of(index + 1).start,
            false => range_of(index - 1).end..range_of(index).end,
        };
        let dropped = (0..parts.len()).filter(|&index| unused.contains(&parts[index].id()));
        // In `int*a, b`, nothing else would stand between the type and the first name that is kept.
        let needs_space = |range: &Range<usize>| {
            range.start == range_of(0).start && self.source[..range.start].ends_with(is_word_character)
        };
        let splice = |range| Splice { text: if needs_space(&range) { " ".into() } else { String::new() }, range };
        dropped.map(with_comma).map(splice).collect()
    }

    fn without_statements(&self, statements: &[Node<'_>]) -> Vec<Splice> {
        let rules = self.language.edits;
        let dropped: HashSet<usize> = statements.iter().map(Node::id).collect();
        let is_first_of_emptied_block = |statement: Node<'_>| {
            let mut block = std::iter::successors(Some(statement), |&other| next_statement(other));
            previous_statement(statement).is_none() && block.all(|other| dropped.contains(&other.id()))
        };
        let mut splices = Vec::new();
        let mut ranges = Vec::new();
        for &statement in statements {
            let range = self.parsed.range_of(statement);
            match rules.unused.empty_block {
                Some(text) if is_first_of_emptied_block(statement) => splices.push(Splice { range, text: text.into() }),
                _ => {
                    let semicolon = statement.next_sibling().filter(|next| next.kind() == ";");
                    ranges.push(range.start..self.parsed.range_of(semicolon.unwrap_or(statement)).end);
                }
            }
        }
        splices.extend(erase(rules, &self.source, ranges));
        splices
    }
}

/// The node kinds, in any of the grammars, whose children are statements that nothing else leans on.
const BLOCKS: &str = "compound_statement block constructor_body statement_block statement_list";

/// The declarators of a statement such as `int a, b;`, or else the statement itself.
fn parts_of(statement: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = statement.walk();
    let mut parts: Vec<Node<'_>> = statement.children_by_field_name("declarator", &mut cursor).collect();
    if parts.is_empty() {
        parts.extend(statement.named_children(&mut cursor).filter(|child| child.kind() == "variable_declarator"));
    }
    if parts.is_empty() { vec![statement] } else { parts }
}

fn previous_statement(statement: Node<'_>) -> Option<Node<'_>> {
    std::iter::successors(statement.prev_named_sibling(), Node::prev_named_sibling).find(is_code)
}

fn next_statement(statement: Node<'_>) -> Option<Node<'_>> {
    std::iter::successors(statement.next_named_sibling(), Node::next_named_sibling).find(is_code)
}

fn is_code(node: &Node<'_>) -> bool {
    !node.kind().ends_with("comment")
}
