//! Where the statements of a valid text start, so that a similar text can be judged without most of them.
//!
//! A candidate differs from a text that has passed the gate in one place. Statements far from that place parse as they
//! did, so they are cut out, and the parser gets an excerpt: the change, its neighbours, and what encloses them.
//!
//! ```text
//! void f() { a(); b(); c(); if (x) { d(); e(); CHANGE g(); h(); i(); } j(); k(); l(); }
//! void f() {                if (x) {      e(); CHANGE g();      i(); } j();      l(); }
//! ```
//!
//! tree-sitter's own reuse of an old tree does not serve here: its time still grows with the whole text.
//!
//! The excerpt's verdict is the whole text's in two cases, and the gate uses it in no other.
//!
//! - The excerpt has an error before the first cut that follows the change. The cuts before the change leave the parser
//!   in the state that it would have been in, because a list takes as its first item whatever it takes as a later one.
//! - The excerpt parses, and each cut still lies between two items of the same kind of list.

use std::ops::Range;

use tree_sitter::Node;

use crate::Language;
use crate::node_kinds::NodeKinds;
use crate::parser::Parsed;

/// The lists of a text: blocks, bodies of classes and the like, as [`Language::lists`] names them.
#[derive(Debug)]
pub(crate) struct Outline {
    /// In its wrapper.
    text: String,
    /// Those of two items or more, in no order.
    lists: Vec<List>,
}

#[derive(Debug, Clone)]
pub(crate) struct List {
    /// The grammar's own rule. Two rules that take different items may go by one name.
    kind: u16,
    /// The byte at which each item starts. Ascending, and not empty.
    starts: Vec<usize>,
    /// The last item's end, or later.
    end: usize,
}

/// Neighbouring items of one list, from the start of the first to the start of the item after them.
#[derive(Debug, Clone)]
pub(crate) struct Cut<'a> {
    list: &'a List,
    items: Range<usize>,
    /// What to add to a position in the outline's text, to find it in the new one.
    shift: isize,
    follows_change: bool,
}

/// The one place in which two texts differ, as bytes of the first.
fn difference(old: &[u8], new: &[u8]) -> Range<usize> {
    /// Bytes are compared in blocks first, which takes a fraction of the time.
    const BLOCK: usize = 32;
    let same_blocks = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(|(old, new)| old == new);
    let mut start = BLOCK * same_blocks.count();
    start += old[start..].iter().zip(&new[start..]).take_while(|(old, new)| old == new).count();

    let old_rest = &old[start..];
    let new_rest = &new[start..];
    let blocks = old_rest.rchunks_exact(BLOCK).zip(new_rest.rchunks_exact(BLOCK));
    let mut tail = BLOCK * blocks.take_while(|(old, new)| old == new).count();
    let bytes = old_rest.iter().rev().skip(tail).zip(new_rest.iter().rev().skip(tail));
    tail += bytes.take_while(|(old, new)| old == new).count();
    start..old.len() - tail
}

impl List {
    /// `None` if the node has no items.
    fn of(node: Node<'_>) -> Option<Self> {
        let mut starts = Vec::new();
        let mut end = 0;
        let mut cursor = node.walk();
        let mut has_child = cursor.goto_first_child();
        while has_child {
            let child = cursor.node();
            let is_part_of_directive = matches!(cursor.field_name(), Some("name" | "condition" | "alternative"));
            has_child = cursor.goto_next_sibling();
            if !child.is_named() {
                // What comes before these is a label.
                if matches!(child.kind(), "{" | ":") {
                    starts.clear();
                }
            } else if !is_part_of_directive && !child.is_extra() && !child.byte_range().is_empty() {
                starts.push(child.start_byte());
                end = child.end_byte();
            }
        }
        (!starts.is_empty()).then(|| Self { kind: node.grammar_id(), starts, end })
    }

    /// Every list of a tree, or only those inside functions. None at all if a token may depend on a far item.
    pub(crate) fn all_of(language: &Language, parsed: &Parsed, only_in_functions: bool) -> Vec<Self> {
        let kinds = NodeKinds::in_language(language);
        let mut lists = Vec::new();
        parsed.walk(|node, ancestors| {
            let is_in_function = || ancestors.iter().any(|&outer| language.is_function(kinds.of(outer)));
            if language.lists.contains(&kinds.of(node)) && (!only_in_functions || is_in_function()) {
                lists.extend(Self::of(node));
            }
            true
        });
        if lists.iter().flat_map(|list| &list.starts).any(|&start| start > parsed.depends_on_end) {
            lists.clear();
        }
        lists
    }

    fn moved(&self, place: impl Fn(usize) -> usize) -> Self {
        Self { kind: self.kind, starts: self.starts.iter().map(|&start| place(start)).collect(), end: place(self.end) }
    }

    /// The start of the last item that starts before the change.
    fn last_start_before(&self, change: &Range<usize>) -> Option<usize> {
        self.starts[..self.starts.partition_point(|&start| start < change.start)].last().copied()
    }

    /// All before the last item that is sure to start where it did: one that ends before the change, or that holds
    /// `innermost_start`, which is the last start before the change in any list.
    fn items_before(&self, change: &Range<usize>, innermost_start: Option<usize>) -> Range<usize> {
        let started = self.starts.partition_point(|&start| start < change.start);
        let is_last_sure = self.end < change.start || self.last_start_before(change) < innermost_start;
        0..started.saturating_sub(if is_last_sure { 1 } else { 2 })
    }

    /// All between the first that lies wholly after the change, and the last.
    fn items_after(&self, change: &Range<usize>) -> Range<usize> {
        let neighbour = self.starts.partition_point(|&start| start <= change.end);
        neighbour + 1..self.starts.len() - 1
    }
}

impl Cut<'_> {
    pub(crate) fn follows_change(&self) -> bool {
        self.follows_change
    }

    /// In the outline's text.
    fn old_bytes(&self) -> Range<usize> {
        self.list.starts[self.items.start]..self.list.starts[self.items.end]
    }

    fn bytes(&self) -> Range<usize> {
        let old = self.old_bytes();
        self.in_new_text(old.start)..self.in_new_text(old.end)
    }

    fn in_new_text(&self, position: usize) -> usize {
        position.strict_add_signed(self.shift)
    }

    /// Puts the items back into the list that has their old neighbours side by side. `None` if none has.
    fn mend(&self, lists: &mut [List]) -> Option<()> {
        let start_of = |item: usize| self.in_new_text(self.list.starts[item]);
        let previous = self.items.start.checked_sub(1).map(start_of);
        let next = start_of(self.items.end);
        lists.iter_mut().filter(|list| list.kind == self.list.kind).find_map(|list| {
            let place = list.starts.binary_search(&next).ok()?;
            let actual_previous = place.checked_sub(1).map(|item| list.starts[item]);
            (actual_previous == previous)
                .then(|| drop(list.starts.splice(place..place, self.items.clone().map(start_of))))
        })
    }
}

/// A text without its cuts.
pub(crate) struct Excerpt {
    pub(crate) text: String,
    /// Where in `text` the cuts that follow the change were made.
    pub(crate) gaps_after_change: Vec<usize>,
}

impl Excerpt {
    /// `cuts` are ascending.
    pub(crate) fn of(whole: &str, cuts: &[Cut<'_>]) -> Self {
        let mut text = String::new();
        let mut gaps_after_change = Vec::new();
        let mut position = 0;
        for cut in cuts {
            let bytes = cut.bytes();
            text.push_str(&whole[position..bytes.start]);
            position = bytes.end;
            if cut.follows_change {
                gaps_after_change.push(text.len());
            }
        }
        text.push_str(&whole[position..]);
        Self { text, gaps_after_change }
    }
}

impl Outline {
    pub(crate) fn new(text: String, mut lists: Vec<List>) -> Self {
        lists.retain(|list| list.starts.len() > 1);
        Self { text, lists }
    }

    /// What need not be parsed of another text. Ascending, and none inside another.
    pub(crate) fn cuts(&self, new_text: &str) -> Vec<Cut<'_>> {
        let change = difference(self.text.as_bytes(), new_text.as_bytes());
        let growth = new_text.len().cast_signed() - self.text.len().cast_signed();
        let innermost_start = self.lists.iter().filter_map(|list| list.last_start_before(&change)).max();
        let mut cuts = Vec::new();
        for list in &self.lists {
            let before =
                Cut { list, items: list.items_before(&change, innermost_start), shift: 0, follows_change: false };
            let after = Cut { list, items: list.items_after(&change), shift: growth, follows_change: true };
            cuts.extend([before, after].into_iter().filter(|cut| !cut.items.is_empty()));
        }
        cuts.sort_by_cached_key(|cut| cut.old_bytes().start);
        let mut covered = 0;
        cuts.retain(|cut| {
            let bytes = cut.old_bytes();
            let is_outermost = bytes.start >= covered;
            covered = covered.max(bytes.end);
            is_outermost
        });
        cuts
    }

    /// The lists of a new text, from those of its excerpt and those of ours that were cut out of it.
    /// `None` if the change has given any cut a place where its items might not parse.
    pub(crate) fn lists_with_cuts(&self, cuts: &[Cut<'_>], of_excerpt: &[List]) -> Option<Vec<List>> {
        let in_whole = |mut position: usize| {
            for bytes in cuts.iter().map(Cut::bytes) {
                if bytes.start > position {
                    break;
                }
                position += bytes.len();
            }
            position
        };
        let mut lists: Vec<List> = of_excerpt.iter().map(|list| list.moved(in_whole)).collect();
        for cut in cuts {
            cut.mend(&mut lists)?;
        }
        for list in &self.lists {
            let start = list.starts[0];
            let earlier = &cuts[..cuts.partition_point(|cut| cut.old_bytes().start < start)];
            if let Some(cut) = earlier.last().filter(|cut| start < cut.old_bytes().end) {
                // Past the cut, the text may have changed.
                let end = list.end.min(cut.old_bytes().end);
                lists.push(list.moved(|position| cut.in_new_text(position.min(end))));
            }
        }
        Some(lists)
    }
}
