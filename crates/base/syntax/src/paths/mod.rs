//! The path contexts of a Java method, as the extractors of code2vec and code2seq print them.
//!
//! Those extractors walk the tree of JavaParser 3.0.0-alpha.4, so `tree` and `expressions` first rebuild that tree from
//! tree-sitter's, down to the order of children. Comments are dropped, though JavaParser prints one that stands
//! directly before a name or literal as part of it. Syntax newer than Java 8 becomes `NewerSyntax` nodes.

mod expressions;
mod spelling;
mod tree;

use std::fmt::{self, Write};
use std::ops::Range;

pub use spelling::{Extractor, name_parts};
use tree::{MAX_DEPTH, Tree};
use tree_sitter::Node;

use crate::parser::Parsed;
use crate::{Language, recent};

/// The most edges in a path.
const MAX_LENGTH: usize = 8;
/// The most that the places of two siblings at the top of a path may differ.
const MAX_WIDTH: usize = 2;
/// code2seq gives this number to every later sibling too.
const CODE2SEQ_LAST_PLACE: usize = 3;

/// Two terminals, and the way from one to the other through the tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PathContext<'a> {
    pub left: &'a str,
    pub path: &'a str,
    pub right: &'a str,
}

#[derive(Debug, Clone)]
pub struct Method {
    /// The method's own name, which its contexts show as `METHOD_NAME`.
    pub name: String,
    /// By node, and empty for a node that is not a terminal.
    terminals: Vec<String>,
    paths: String,
    contexts: Vec<StoredContext>,
}

/// A [`PathContext`] as places in a [`Method`].
#[derive(Debug, Clone)]
struct StoredContext {
    left: usize,
    path: Range<usize>,
    right: usize,
}

/// Why some code has no path contexts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoContexts {
    NotOneMethod,
    TooDeep,
}

impl fmt::Display for NoContexts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotOneMethod => formatter.write_str("it is not one Java method with a statement"),
            Self::TooDeep => write!(
                formatter,
                "its syntax tree is deeper than the limit of {MAX_DEPTH} levels; each link in a chain of operators, \
                 calls or `else if` adds one"
            ),
        }
    }
}

impl std::error::Error for NoContexts {}

impl Method {
    /// The code must be exactly one method, with at least one statement.
    pub fn read(code: &str, extractor: Extractor) -> Result<Self, NoContexts> {
        let java = Language::named("java").expect("Java is one of the languages");
        let wrapper = java.wrappers[0];
        let parsed = recent::take(java, wrapper, code).or_else(|| Parsed::valid(java, wrapper, code, false));
        let parsed = parsed.ok_or(NoContexts::NotOneMethod)?;
        let declaration = only_method(&parsed).ok_or(NoContexts::NotOneMethod)?;
        let name = declaration.child_by_field_name("name").ok_or(NoContexts::NotOneMethod)?;
        let tree = Tree::of_method(&parsed, declaration).ok_or(NoContexts::TooDeep)?;

        let method = Self {
            name: parsed.text_of(name).into(),
            terminals: tree.nodes.iter().map(|node| spelling::terminal(node, extractor)).collect(),
            paths: String::new(),
            contexts: Vec::new(),
        };
        let labels = tree.nodes.iter().map(|node| spelling::label(node, extractor)).collect();
        let mut walker = Walker { tree: &tree, extractor, labels, path: String::new(), method };
        for leaf in (0..tree.nodes.len()).filter(|&node| tree.nodes[node].text.is_some()) {
            walker.climb_from(leaf);
        }
        Ok(walker.method)
    }

    /// In the extractors' order: by left terminal, then by right.
    pub fn contexts(&self) -> impl ExactSizeIterator<Item = PathContext<'_>> {
        self.contexts.iter().map(|StoredContext { left, path, right }| PathContext {
            left: &self.terminals[*left],
            path: &self.paths[path.clone()],
            right: &self.terminals[*right],
        })
    }
}

/// The wrapper's only member, if that is a method with a statement.
fn only_method(parsed: &Parsed) -> Option<Node<'_>> {
    let members = parsed.tree.root_node().child(0)?.child_by_field_name("body")?;
    let [method] = tree::parts(members)[..] else { return None };
    let body = method.child_by_field_name("body").filter(|_| method.kind() == "method_declaration")?;
    // The extractors skip an empty body, whose only children are its braces.
    let is_empty = body.children(&mut body.walk()).filter(|child| !child.is_extra()).nth(2).is_none();
    (!is_empty).then_some(method)
}

/// Visits only the paths within the limits, where the extractors try every pair of terminals.
struct Walker<'a> {
    tree: &'a Tree<'a>,
    extractor: Extractor,
    labels: Vec<&'static str>,
    path: String,
    method: Method,
}

impl Walker<'_> {
    fn climb_from(&mut self, leaf: usize) {
        let nodes = &self.tree.nodes;
        self.path.clear();
        self.step("", leaf, true);
        let mut inner = leaf;
        for climbed in 1..MAX_LENGTH {
            let Some(outer) = nodes[inner].parent else { return };
            self.step("^", outer, nodes[outer].parent.is_some_and(|parent| nodes[parent].numbers_children()));
            let siblings = &nodes[outer].children;
            for &sibling in &siblings[siblings.partition_point(|&sibling| sibling <= inner)..] {
                if nodes[sibling].place > nodes[inner].place + MAX_WIDTH {
                    break;
                }
                self.descend(leaf, sibling, climbed + 1);
            }
            inner = outer;
        }
    }

    fn descend(&mut self, leaf: usize, index: usize, length: usize) {
        let node = &self.tree.nodes[index];
        let before = self.path.len();
        // On the way down the extractors ask the node's own kind, and on the way up its parent's.
        self.step("_", index, node.text.is_some() || node.numbers_children());
        if node.text.is_some() {
            let start = self.method.paths.len();
            self.method.paths.push_str(&self.path);
            self.method.contexts.push(StoredContext { left: leaf, path: start..self.method.paths.len(), right: index });
        } else if length < MAX_LENGTH {
            node.children.iter().for_each(|&child| self.descend(leaf, child, length + 1));
        }
        self.path.truncate(before);
    }

    fn step(&mut self, direction: &str, node: usize, is_numbered: bool) {
        let label = self.labels[node];
        let place = self.tree.nodes[node].place;
        match self.extractor {
            Extractor::Code2Vec => {
                self.path.push_str(direction);
                self.path.push('(');
                self.path.push_str(label);
                if is_numbered {
                    self.write_number(place);
                }
                self.path.push(')');
            }
            Extractor::Code2Seq => {
                let separator = if direction.is_empty() { "" } else { "|" };
                self.path.extend([separator, label]);
                if is_numbered {
                    self.write_number(place.min(CODE2SEQ_LAST_PLACE));
                }
            }
        }
    }

    fn write_number(&mut self, number: usize) {
        match char::from_digit(number as u32, 10) {
            Some(digit) => self.path.push(digit),
            None => write!(self.path, "{number}").expect("a string takes any text"),
        }
    }
}

#[cfg(test)]
mod tests;
