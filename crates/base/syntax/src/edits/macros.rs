//! Signs that a C macro knows a local by its name. A sample seldom holds its macros' definitions, so these are
//! heuristics, which go by the custom of writing macros in capitals.

use std::collections::{HashMap, HashSet};

use distract_core::Category;

use super::scopes::{Mention, Role};
use super::words::{line_after, lists, starts_line, words};
use crate::lexemes::Lexeme;

/// Well-known macros in lower case that take a member's name, or paste or quote an argument.
const LOWER_CASE_MACROS: &str =
    "container_of offsetof list_entry list_for_each_entry list_for_each_entry_safe glue xglue stringify";
/// Words in the name of a macro that quotes all of its argument.
const QUOTING_WORDS: &str = "STR XSTR STRINGIFY STRINGIZE TOSTRING QUOTE NAMEOF stringify";
const ASSIGNMENTS: &str = "= += -= *= /= %= &= |= ^= <<= >>= ++ --";

#[derive(Default)]
pub(super) struct MacroSigns<'a> {
    source: &'a str,
    code: &'a [Lexeme],
    /// The starts of a macro's whole arguments, which it may quote, paste or take for members' names.
    arguments: HashSet<usize>,
    /// The starts of macros that may use any local in reach: those that stand as statements, those named like
    /// `STRINGIFY`, and those that the sample defines with `#` or `##`.
    intruders: Vec<usize>,
    /// The starts of macros that are given arguments.
    calls: Vec<usize>,
    /// The starts of all that look like macros.
    macros: Vec<usize>,
}

impl<'a> MacroSigns<'a> {
    pub(super) fn of(source: &'a str, code: &'a [Lexeme]) -> Self {
        let mut signs = Self { source, code, ..Self::default() };
        let quoting_macros = signs.own_macros_with(&["#"]);
        let member_macros = signs.own_macros_with(&[".", "->", "::", "offsetof", "container_of"]);
        // What stands before each parenthesis that is still open.
        let mut callees = Vec::new();
        for (index, lexeme) in code.iter().enumerate() {
            let text = signs.text(index);
            let previous = signs.text_before(index);
            if text == "(" {
                callees.push(previous);
            } else if text == ")" {
                callees.pop();
            }
            let is_whole_argument = lists("( ,", previous) && lists(") ,", signs.text(index + 1));
            if is_whole_argument
                && callees.last().is_some_and(|callee| is_macro(callee) || member_macros.contains(callee))
            {
                signs.arguments.insert(lexeme.range.start);
            }
            let is_unseen_macro = is_macro(text) && lexeme.category != Category::Literal;
            signs.macros.extend(is_unseen_macro.then_some(lexeme.range.start));
            if is_unseen_macro && signs.text(index + 1) == "(" {
                signs.calls.push(lexeme.range.start);
                signs
                    .intruders
                    .extend(text.split('_').any(|word| lists(QUOTING_WORDS, word)).then_some(lexeme.range.start));
            }
            if quoting_macros.contains(text) || (is_unseen_macro && signs.is_statement(index)) {
                signs.intruders.push(lexeme.range.start);
            }
        }
        signs
    }

    /// Whether a macro may depend on the spelling of the local that has these mentions.
    pub(super) fn point_to(&self, mentions: &[&Mention]) -> bool {
        let is_argument = mentions.iter().any(|mention| self.arguments.contains(&mention.range.start));
        // A local that is itself named in capitals is no sign of a macro.
        let has_macros = self.macros.iter().any(|start| mentions.iter().all(|mention| mention.range.start != *start));
        is_argument || reaches(mentions, &self.intruders) || (has_macros && self.is_half_used(mentions))
    }

    /// Whether no macro can need an unused local with these declarations. It has no value, so a macro would have to
    /// set it, which one that stands for a constant does not.
    pub(super) fn pass_by(&self, declarations: &[&Mention]) -> bool {
        let has_no_value = |mention: &&Mention| self.ends_without_value(self.index_of(mention));
        declarations.iter().all(has_no_value)
            && !reaches(declarations, &self.intruders)
            && !reaches(declarations, &self.calls)
    }

    fn index_of(&self, mention: &Mention) -> usize {
        self.code.partition_point(|lexeme| lexeme.range.start < mention.range.start)
    }

    /// A local that is never read, or never set, suggests a macro that does so.
    fn is_half_used(&self, mentions: &[&Mention]) -> bool {
        let mut is_read = false;
        let mut is_set = false;
        for mention in mentions {
            let index = self.index_of(mention);
            let next = self.text(index + 1);
            if mention.role == Role::Use {
                is_read |= next != "=";
                is_set |= lists(ASSIGNMENTS, next) || lists(". [", next) || self.text_before(index) == "&";
            } else {
                is_set |= !self.ends_without_value(index);
            }
        }
        !is_read || !is_set
    }

    /// Whether a declared name has no initialiser, and is no parameter.
    fn ends_without_value(&self, index: usize) -> bool {
        let mut later = (index + 1..self.code.len()).map(|later| self.text(later));
        lists("; ,", self.text(index + 1)) && later.find(|text| lists("; {", text)) == Some(";")
    }

    /// Whether a name is a statement by itself or with arguments, and not the type that starts a declaration.
    fn is_statement(&self, index: usize) -> bool {
        let range = &self.code[index].range;
        let is_alone_on_line =
            starts_line(self.source, range.start) && line_after(self.source, range.end).trim().is_empty();
        let is_whole = lists("; (", self.text(index + 1)) || is_alone_on_line;
        is_whole && self.starts_statement(index)
    }

    fn starts_statement(&self, index: usize) -> bool {
        match self.text_before(index) {
            // Within a line, these may as well end a cast or be part of a conditional.
            ")" | ":" if starts_line(self.source, self.code[index].range.start) => true,
            ")" => self.is_after_condition(index),
            previous => lists("; { } do else", previous),
        }
    }

    /// Whether the parentheses that end just before a lexeme are those of an `if`, `for` or `while`.
    fn is_after_condition(&self, index: usize) -> bool {
        let mut depth = 0;
        for earlier in (0..index).rev() {
            match self.text(earlier) {
                ")" => depth += 1,
                "(" if depth == 1 => return lists("if for while", self.text_before(earlier)),
                "(" => depth -= 1,
                _ => {}
            }
        }
        false
    }

    /// The macros that the sample defines with one of these signs, and those that it defines by way of such a macro.
    fn own_macros_with(&self, signs: &[&str]) -> HashSet<&'a str> {
        let is_definition = |&index: &usize| self.text(index).starts_with('#') && self.text(index).ends_with("define");
        let mut pending = Vec::new();
        let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
        for index in (0..self.code.len()).filter(is_definition) {
            let name = self.text(index + 1);
            for line in self.source[self.code[index].range.end..].lines() {
                pending.extend(signs.iter().any(|sign| line.contains(sign)).then_some(name));
                words(line).for_each(|word| users.entry(word).or_default().push(name));
                if !line.ends_with('\\') {
                    break;
                }
            }
        }
        let mut found = HashSet::new();
        while let Some(name) = pending.pop() {
            found.insert(name);
            pending.extend(users.remove(name).unwrap_or_default());
        }
        found
    }

    fn text(&self, index: usize) -> &'a str {
        self.code.get(index).map_or("", |lexeme| &self.source[lexeme.range.clone()])
    }

    fn text_before(&self, index: usize) -> &'a str {
        index.checked_sub(1).map_or("", |previous| self.text(previous))
    }
}

/// Whether a declaration among the mentions holds at one of these places.
fn reaches(mentions: &[&Mention], places: &[usize]) -> bool {
    mentions.iter().any(|mention| match &mention.role {
        Role::Declaration(declaration) => {
            declaration.visible.iter().any(|range| places.iter().any(|place| range.contains(place)))
        }
        _ => false,
    })
}

pub(super) fn is_macro(name: &str) -> bool {
    let is_in_capitals =
        name.starts_with(|first: char| first.is_ascii_uppercase()) && !name.contains(char::is_lowercase);
    is_in_capitals || lists(LOWER_CASE_MACROS, name)
}
