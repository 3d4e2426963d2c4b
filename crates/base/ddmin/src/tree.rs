use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::{Ddmin, Reducer};

/// Drops whole syntax nodes, the largest first, and then finishes on single units with [`Ddmin`].
#[derive(Debug, Clone)]
pub struct Tree {
    kept: Vec<u32>,
    /// The same units, to tell at once that a node has gone with its parent.
    kept_by_index: BTreeSet<u32>,
    /// The next node to try is the last.
    nodes: Vec<Range<u32>>,
    finish: Option<Ddmin>,
}

impl Tree {
    /// A node is the range of the units under it. Nodes of one size are tried in the order of `units`.
    pub fn new(units: Vec<u32>, mut nodes: Vec<Range<u32>>) -> Self {
        let places: HashMap<u32, usize> = units.iter().copied().zip(0..).collect();
        nodes.retain(|node| !node.is_empty());
        nodes.sort_by_cached_key(|node| (node.len(), Reverse(places.get(&node.start))));
        Self { kept_by_index: units.iter().copied().collect(), kept: units, nodes, finish: None }
    }

    fn without(&self, node: &Range<u32>) -> Vec<u32> {
        self.kept.iter().copied().filter(|unit| !node.contains(unit)).collect()
    }
}

impl Reducer for Tree {
    fn candidate(&mut self) -> Option<Vec<u32>> {
        while let Some(node) = self.nodes.last() {
            let removed = self.kept_by_index.range(node.clone()).count();
            if (1..self.kept.len()).contains(&removed) {
                return Some(self.without(node));
            }
            self.nodes.pop();
        }
        self.finish.get_or_insert_with(|| Ddmin::new(self.kept.clone())).candidate()
    }

    fn verdict(&mut self, accepted: bool) {
        if let Some(finish) = &mut self.finish {
            finish.verdict(accepted);
        } else if let Some(node) = self.nodes.pop()
            && accepted
        {
            self.kept = self.without(&node);
            self.kept_by_index.extract_if(node, |_| true).for_each(drop);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_nodes_go_first_and_take_their_children_with_them() {
        let mut search = Tree::new((0..6).collect(), vec![0..6, 0..2, 2..5, 3..5]);
        let mut tried = Vec::new();
        while let Some(candidate) = search.candidate() {
            search.verdict(candidate.contains(&0));
            tried.push(candidate);
        }
        assert_eq!(tried, [vec![0, 1, 5], vec![5], vec![0]]);
    }
}
