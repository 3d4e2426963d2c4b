//! A node with the nodes around it. Asking a node for its parent would search the tree from the root.

use tree_sitter::Node;

use super::words::lists;

/// A node on the way from the root to the one being visited.
#[derive(Clone, Copy)]
pub(super) struct Step<'tree> {
    pub(super) node: Node<'tree>,
    pub(super) kind: &'tree str,
    /// Its field in its parent.
    pub(super) field: Option<&'tree str>,
    pub(super) function: Option<usize>,
    pub(super) barrier: usize,
    pub(super) is_in_error: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Ancestry<'a> {
    /// From the root to the node, so never empty.
    pub(super) path: &'a [Step<'a>],
    /// All that was parsed.
    pub(super) text: &'a str,
}

impl<'a> Ancestry<'a> {
    pub(super) fn node(self) -> Node<'a> {
        self.path[self.path.len() - 1].node
    }

    pub(super) fn is(self, kinds: &str) -> bool {
        lists(kinds, self.path[self.path.len() - 1].kind)
    }

    pub(super) fn is_in(self, slots: &str) -> bool {
        is_in_any(slots, self.path)
    }

    /// The node itself, and then each node around it.
    pub(super) fn outwards(self) -> impl Iterator<Item = Self> {
        (1..=self.path.len()).rev().map(move |length| Self { path: &self.path[..length], ..self })
    }

    pub(super) fn text_of(self, node: Node<'_>) -> &'a str {
        &self.text[node.byte_range()]
    }

    /// Empty if the node lacks the field.
    pub(super) fn field(self, name: &str) -> &'a str {
        self.node().child_by_field_name(name).map_or("", |child| self.text_of(child))
    }

    /// The last name in a field, as `query` is in `table.query`.
    pub(super) fn last_name_in(self, field: &str) -> &'a str {
        self.field(field).rsplit('.').next().unwrap_or_default().trim()
    }
}

/// Whether the path's last node stands in one of the slots.
pub(super) fn is_in_any(slots: &str, path: &[Step<'_>]) -> bool {
    let Some(parent) = path.iter().rev().nth(1) else { return false };
    slots.contains(parent.kind) && slots.split_whitespace().any(|slot| is_in(slot, path))
}

fn is_in(slot: &str, path: &[Step<'_>]) -> bool {
    let mut upwards = path.windows(2).rev();
    slot.rsplit('/').all(|part| {
        let Some([parent, child]) = upwards.next() else { return false };
        match part.split_once('.') {
            Some((kind, field)) => parent.kind == kind && child.field == Some(field),
            None => parent.kind == part && child.field.is_none(),
        }
    })
}
