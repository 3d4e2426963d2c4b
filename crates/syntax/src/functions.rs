//! Finding functions in a file, and telling whether a sample is exactly one.

use anyhow::{Context, Result};
use tree_sitter::Node;

use crate::Language;
use crate::parser::Parsed;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    /// Where it starts, counting from 1. The column counts bytes.
    pub line: usize,
    pub column: usize,
    pub code: String,
}

/// The outermost named functions that have a body, in source order. Those nested in them stay part of them.
pub fn functions(language: &Language, source: &str) -> Result<Vec<Function>> {
    let parsed = Parsed::best(language, source).context("the parser reached its limit of work on this file")?;
    let wrapper_lines = parsed.text[..parsed.inner.start].matches('\n').count();
    let mut found = Vec::new();
    parsed.walk(|node, ancestors| {
        if !language.functions.contains(&node.kind()) || node.child_by_field_name("body").is_none() {
            return true;
        }
        let Some(name) = name_of(node, ancestors.last().copied()) else { return true };
        let is_prefix = |parent: &&Node| matches!(parent.kind(), "decorated_definition" | "template_declaration");
        let whole = ancestors.last().filter(is_prefix).copied().unwrap_or(node);
        let (start, end) = (whole.start_position(), whole.end_byte().min(parsed.inner.end));
        let code = parsed.text.get(whole.start_byte()..end).unwrap_or_default();
        let margin = parsed.text.get(whole.start_byte() - start.column..whole.start_byte()).unwrap_or_default();
        found.push(Function {
            name: parsed.text_of(name).into(),
            line: (start.row + 1).saturating_sub(wrapper_lines),
            column: start.column + 1,
            code: if language.indentation_matters { code.replace(&format!("\n{margin}"), "\n") } else { code.into() },
        });
        false
    });
    Ok(found)
}

fn name_of<'tree>(function: Node<'tree>, parent: Option<Node<'tree>>) -> Option<Node<'tree>> {
    // C hides the name inside declarators, and C++ qualifies it.
    let inner = |node: &Node<'tree>| {
        let wrapped = matches!(node.kind(), "reference_declarator" | "parenthesized_declarator");
        let unlabelled = || node.named_child(0).filter(|_| wrapped);
        node.child_by_field_name("name").or_else(|| node.child_by_field_name("declarator")).or_else(unlabelled)
    };
    // A JavaScript function takes the name that it is assigned to.
    let assigned = || {
        let target = ["name", "key", "left"].iter().find_map(|field| parent?.child_by_field_name(field))?;
        Some(target.child_by_field_name("property").unwrap_or(target))
    };
    std::iter::successors(inner(&function), inner).last().or_else(assigned)
}

pub(crate) fn is_one_function(language: &Language, parsed: &Parsed) -> bool {
    let (mut functions, mut others) = (0, 0);
    parsed.walk(|node, ancestors| {
        let kind = node.kind();
        if ancestors.is_empty() || !parsed.is_in_sample(node) || language.holders.contains(&kind) {
            return true;
        }
        if language.functions.contains(&kind) {
            functions += 1;
        } else {
            let belongs = language.preamble.contains(&kind) || matches!(kind, "decorator" | "template_parameter_list");
            others += usize::from(node.is_named() && !node.is_extra() && !belongs);
        }
        false
    });
    (functions, others) == (1, 0)
}
