//! The names of a grammar's node kinds. [`Node::kind`] measures and checks a C string each time that it is asked.

use std::sync::LazyLock;

use tree_sitter::Node;

use crate::Language;

pub(crate) struct NodeKinds(Vec<String>);

impl NodeKinds {
    pub(crate) fn in_language(language: &Language) -> &'static Self {
        static ALL: LazyLock<Vec<NodeKinds>> =
            LazyLock::new(|| Language::all().iter().copied().map(NodeKinds::new).collect());
        &ALL[Language::all().iter().position(|&listed| listed == language).expect("every language is listed")]
    }

    fn new(language: &Language) -> Self {
        let grammar = (language.grammar)();
        let name = |id: u16| grammar.node_kind_for_id(id).unwrap_or_default().into();
        Self((0..grammar.node_kind_count() as u16).map(name).collect())
    }

    pub(crate) fn of(&self, node: Node<'_>) -> &str {
        self.0.get(usize::from(node.kind_id())).map_or("ERROR", String::as_str)
    }
}
