//! Every mention of a name that may be a variable's, and the text in which each declaration holds.
//!
//! The rules err to one side: a declaration may hold in more text than they say, and never in less.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::Node;

use super::ancestry::{Ancestry, Step, is_in_any};
use super::rules::{Binder, Reach, Rules};
use super::spellings::possible_names;
use super::words::lists;
use crate::Language;
use crate::parser::Parsed;

/// Ranges are bytes of the source.
#[derive(Debug)]
pub(super) struct Mention {
    pub(super) range: Range<usize>,
    pub(super) role: Role,
    /// The outermost function around it, by its start. In a tree with errors it is always 0, since one function may
    /// have been torn into several.
    pub(super) function: usize,
    /// The innermost class or function around it that may not see the locals outside, by its start.
    pub(super) barrier: usize,
    /// Whether it names a field too, as in `{ x }`.
    pub(super) is_shorthand: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Role {
    Declaration(Declaration),
    Use,
    /// Its spelling may matter, or it may not be a variable at all.
    Fixed,
}

#[derive(Debug, PartialEq)]
pub(super) struct Declaration {
    pub(super) visible: Vec<Range<usize>>,
    /// Whether callers may spell the name, as they may a Python parameter's.
    pub(super) is_public: bool,
    /// If an expression or a macro could be written just like this declaration, as `a * b;` can.
    pub(super) ambiguity: Option<Ambiguity>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Ambiguity {
    /// What the grammar took for the type.
    pub(super) first_word: String,
    /// Whether it is a pointer without a value.
    pub(super) is_product: bool,
}

#[derive(Debug, Default)]
pub(super) struct Names {
    /// Those in functions, ascending.
    pub(super) mentions: Vec<Mention>,
    /// Spellings that may not change anywhere in the sample.
    pub(super) fixed_everywhere: HashSet<String>,
    pub(super) uses_reflection: bool,
    /// Whether something in the sample may read any local by its name, though it would not notice a new one.
    pub(super) exposes_all: bool,
    /// In C and C++, every name that the sample declares as a variable, a parameter or a member.
    pub(super) objects: HashSet<String>,
}

/// Where C and C++ name what they declare, unless that is a function.
const OBJECT_SLOTS: &str = "declaration.declarator parameter_declaration.declarator field_declaration.declarator \
    optional_parameter_declaration.declarator init_declarator.declarator pointer_declarator.declarator \
    array_declarator.declarator reference_declarator for_range_loop.declarator";

struct NameFinder<'tree> {
    language: &'tree Language,
    rules: &'static Rules,
    parsed: &'tree Parsed,
    has_errors: bool,
    /// The last leaf that was not a comment.
    previous_leaf: &'tree str,
    names: Names,
}

impl Names {
    pub(super) fn of(language: &Language, parsed: &Parsed) -> Self {
        let has_errors = parsed.tree.root_node().has_error();
        let rules = language.edits;
        let mut finder = NameFinder { language, rules, parsed, has_errors, previous_leaf: "", names: Self::default() };
        let mut cursor = parsed.tree.walk();
        let mut path = Vec::new();
        loop {
            path.push(finder.step(cursor.node(), cursor.field_name(), path.last()));
            if finder.visit(&path) && cursor.goto_first_child() {
                continue;
            }
            path.pop();
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return finder.finish();
                }
                path.pop();
            }
        }
    }
}

impl<'tree> NameFinder<'tree> {
    fn step(&self, node: Node<'tree>, field: Option<&'tree str>, parent: Option<&Step<'tree>>) -> Step<'tree> {
        let kind = node.kind();
        let mut step = match parent {
            Some(parent) => Step { node, kind, field, ..*parent },
            None => Step { node, kind, field, function: self.has_errors.then_some(0), barrier: 0, is_in_error: false },
        };
        if step.function.is_none() && self.language.functions.contains(&kind) {
            step.function = Some(node.start_byte());
        }
        if lists(self.rules.scopes.barriers, kind) {
            step.barrier = node.start_byte();
        }
        step.is_in_error |= node.is_error();
        step
    }

    /// Records the mentions in the path's last node, and says whether its children are still to be visited.
    fn visit(&mut self, path: &[Step<'tree>]) -> bool {
        let scopes = &self.rules.scopes;
        let step = &path[path.len() - 1];
        let node = step.node;
        let text = self.parsed.text_of(node);
        if step.kind.ends_with("comment") {
            return false;
        }
        let is_leaf = node.child_count() == 0;
        if node.is_named() && (lists(scopes.opaque, step.kind) || (is_leaf && is_in_any(scopes.constants, path))) {
            self.fix_everywhere(text);
            self.previous_leaf = "";
            return false;
        }
        if node.is_named() {
            let ancestry = Ancestry { path, text: &self.parsed.text };
            self.names.exposes_all |= (scopes.exposes_all)(ancestry);
            if (scopes.quotes_names)(ancestry) {
                self.fix_everywhere(text);
            }
        }
        let previous_leaf = self.previous_leaf;
        let is_unread = is_leaf && node.is_error();
        if is_unread || (node.is_named() && (scopes.exposes_names)(node, &self.parsed.text)) {
            for word in possible_names(text) {
                self.record(step, node.start_byte() + word.start..node.start_byte() + word.end, Role::Fixed, false);
            }
            self.previous_leaf = "";
            return false;
        }
        if !is_leaf {
            return true;
        }
        self.previous_leaf = text;
        if is_in_any(OBJECT_SLOTS, path) {
            self.names.objects.insert(text.into());
        }
        self.names.uses_reflection |= lists(scopes.reflective_words, text) && !step.kind.starts_with("string");
        if !text.is_empty()
            && !lists(scopes.accessors, previous_leaf)
            && let Some(role) = self.role(path, text)
        {
            let parent_kind = path.iter().rev().nth(1).map_or("", |parent| parent.kind);
            let is_shorthand = lists(scopes.shorthands, step.kind) || lists(scopes.shorthands, parent_kind);
            self.record(step, node.byte_range(), role, is_shorthand);
        }
        false
    }

    fn fix_everywhere(&mut self, text: &str) {
        self.names.fixed_everywhere.extend(possible_names(text).map(|name| text[name].to_owned()));
    }

    /// `declarer` and `declarator` are what the grammar took for a declaration, and for one of its parts.
    fn ambiguity(&self, declarer: Node<'_>, declarator: Node<'_>) -> Option<Ambiguity> {
        let first = declarer.child(0).filter(|_| declarer.kind() == "declaration")?;
        let name = first.child_by_field_name("name").unwrap_or(first);
        let is_product = declarator.kind() == "pointer_declarator";
        lists("type_identifier template_type qualified_identifier", first.kind())
            .then(|| Ambiguity { first_word: self.parsed.text_of(name).into(), is_product })
    }

    /// `None` for a leaf that is surely no variable.
    fn role(&self, path: &[Step<'tree>], text: &str) -> Option<Role> {
        let scopes = &self.rules.scopes;
        let leaf = &path[path.len() - 1];
        if !lists(scopes.variables, leaf.kind) {
            let is_keyword = !leaf.node.is_named() && text.starts_with(char::is_alphabetic);
            let may_be_misread =
                lists(scopes.lookalikes, leaf.kind) || (self.has_errors && leaf.kind.ends_with("identifier"));
            return (is_keyword || may_be_misread).then_some(Role::Fixed);
        }
        // Macros fill C with errors that mean nothing. Elsewhere an error may hide what a name is.
        if (leaf.is_in_error && !self.rules.has_preprocessor) || is_in_any(scopes.fixed, path) {
            return Some(Role::Fixed);
        }
        if is_in_any(scopes.members, path) {
            return None;
        }
        let mut path = path;
        loop {
            let owners = &path[..path.len() - 1];
            let binds = |binder: &&Binder| is_in_any(binder.slots, path) && has_sign(binder, owners);
            if let Some(binder) = scopes.binders.iter().find(binds) {
                let is_public = binder.is_public || (scopes.binds_by_name)(Ancestry { path, text: &self.parsed.text });
                let ambiguity = self.ambiguity(owners.last()?.node, path[path.len() - 1].node);
                let declare = |visible| Role::Declaration(Declaration { visible, is_public, ambiguity });
                return Some(self.visible(binder.reach, leaf.node, owners).map_or(Role::Fixed, declare));
            }
            if !is_in_any(scopes.patterns, path) {
                return Some(Role::Use);
            }
            path = owners;
        }
    }

    /// Where a declaration holds, or `None` if it is not local. `owners` ends with the node that declares.
    fn visible(&self, reach: Reach, name: Node<'_>, owners: &[Step<'tree>]) -> Option<Vec<Range<usize>>> {
        let scopes = &self.rules.scopes;
        let (declarer, outer) = owners.split_last()?;
        let nearest = |steps: &[Step<'tree>], kinds| steps.iter().rfind(|step| lists(kinds, step.kind)).copied();
        let block = || nearest(outer, scopes.blocks).map(|block| block.node);
        let own_block = || nearest(owners, scopes.blocks).map(|block| block.node);
        let declarer_end = declarer.node.end_byte();
        let range = match reach {
            Reach::Nowhere => return None,
            Reach::FromName => name.end_byte()..block()?.end_byte(),
            Reach::AfterDeclaration => declarer_end..block()?.end_byte(),
            Reach::AfterValue => declarer.node.child_by_field_name("value")?.end_byte()..declarer_end,
            Reach::WholeBlock => own_block()?.byte_range(),
            Reach::Body => body_of(own_block()?)?.byte_range(),
            Reach::ThroughBody => declarer_end..body_of(block()?)?.end_byte(),
            Reach::WholeFunction => {
                let function = nearest(owners, scopes.functions).filter(|found| !lists(scopes.classes, found.kind))?;
                Some(body_of(function.node)?.byte_range()).filter(|body| body.contains(&name.start_byte()))?
            }
            Reach::Comprehension => {
                let whole = outer.last()?.node;
                let first_clause = whole.children(&mut whole.walk()).find(|child| child.kind() == declarer.kind)?;
                let first_iterable = first_clause.child_by_field_name("right")?;
                let before = whole.start_byte()..first_iterable.start_byte();
                let after = first_clause.end_byte()..whole.end_byte();
                return Some(vec![self.in_source(before), self.in_source(after)]);
            }
        };
        Some(vec![self.in_source(range)])
    }

    fn record(&mut self, step: &Step<'_>, range: Range<usize>, role: Role, is_shorthand: bool) {
        let is_in_sample = self.parsed.inner.contains(&range.start) && range.end <= self.parsed.inner.end;
        if let Some(function) = step.function.filter(|_| is_in_sample) {
            let range = self.in_source(range);
            self.names.mentions.push(Mention { range, role, function, barrier: step.barrier, is_shorthand });
        }
    }

    fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let offset = self.parsed.inner.start;
        range.start.saturating_sub(offset)..range.end.saturating_sub(offset)
    }

    fn finish(mut self) -> Names {
        let source = &self.parsed.text[self.parsed.inner.clone()];
        for function in self.rules.scopes.reflective_functions.split_whitespace() {
            let mentions = || self.names.mentions.iter().filter(|mention| source[mention.range.clone()] == *function);
            let is_declared = mentions().any(|mention| matches!(mention.role, Role::Declaration(_)));
            let is_called = mentions().any(|mention| source[mention.range.end..].trim_start().starts_with('('));
            self.names.uses_reflection |= is_called || (mentions().next().is_some() && !is_declared);
        }
        self.names
    }
}

fn body_of(node: Node<'_>) -> Option<Node<'_>> {
    node.child_by_field_name("body").or(node.child_by_field_name("consequence"))
}

fn has_sign(binder: &Binder, owners: &[Step<'_>]) -> bool {
    let Some(declarer) = owners.last().map(|step| step.node) else { return false };
    binder.signs.is_empty() || declarer.children(&mut declarer.walk()).any(|child| lists(binder.signs, child.kind()))
}
