//! The dead statements that differ from a keyword's or an operator's own in that token alone.
//!
//! A model may count anything: semicolons, braces, or the names that fill a statement. So only against such a control
//! can a shift be put down to the token.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use super::words::is_word_character;
use crate::Language;

pub(super) struct Matched {
    /// With no place left for a token.
    pub(super) template: String,
    /// What it holds in the token's place, if anything.
    pub(super) stand_in: Option<&'static str>,
}

/// How often each lexeme occurs.
type Bag = BTreeMap<String, isize>;

/// By language and token.
static MATCHED: LazyLock<HashMap<(&str, &str), Vec<Matched>>> = LazyLock::new(|| {
    let mut all = HashMap::new();
    for language in Language::all() {
        let own = spelt_out(language.edits.statements);
        let others = [own.as_slice(), &spelt_out(language.edits.controls)].concat();
        let tokens: Vec<&str> = own.iter().map(|statement| statement.token).collect();
        for statement in &own {
            let mut matched: Vec<Matched> =
                others.iter().filter_map(|other| statement.matched(other, &tokens)).collect();
            matched.sort_by(|left, right| left.template.cmp(&right.template));
            matched.dedup_by(|left, right| left.template == right.template);
            all.insert((language.name, statement.token), matched);
        }
    }
    all
});

pub(super) fn matched(language: &'static Language, token: &str) -> &'static [Matched] {
    let mut known = language.edits.statements.iter().flat_map(|(tokens, _)| tokens.split_whitespace());
    known.find(|known| *known == token).map_or(&[], |token| &MATCHED[&(language.name, token)])
}

#[derive(Clone)]
struct Statement {
    token: &'static str,
    template: String,
    bag: Bag,
}

fn spelt_out(table: &[(&'static str, &'static str)]) -> Vec<Statement> {
    let statement = |token: &'static str, template: &str| {
        let template = template.replace("$0", token);
        Statement { token, bag: bag(&template), template }
    };
    table
        .iter()
        .flat_map(|(tokens, template)| tokens.split(' ').map(|token| statement(token.trim(), template)))
        .collect()
}

impl Statement {
    /// `tokens` are those that may stand in for another: the keywords and operators.
    fn matched(&self, other: &Self, tokens: &[&'static str]) -> Option<Matched> {
        let mut excess = other.bag.clone();
        self.bag.iter().for_each(|(lexeme, count)| *excess.entry(lexeme.clone()).or_default() -= count);
        excess.remove(self.token).filter(|&count| count == -1 && !other.bag.contains_key(self.token))?;
        excess.retain(|_, count| *count != 0);
        let stand_in = match excess.pop_first() {
            None => None,
            Some((lexeme, 1)) if excess.is_empty() => Some(*tokens.iter().find(|token| **token == lexeme)?),
            Some(_) => return None,
        };
        Some(Matched { template: other.template.clone(), stand_in })
    }
}

/// The templates are ours, and keep their operators apart, so this needs no grammar.
fn bag(template: &str) -> Bag {
    let is_operator = |character: char| "+-*/%&|^<>=!~?:@.".contains(character);
    let mut bag = Bag::new();
    let mut rest = template.trim_start_matches(' ');
    while let Some(first) = rest.chars().next() {
        let goes_on = |next: char| match is_operator(first) {
            true => is_operator(next),
            false => (is_word_character(first) || "$#".contains(first)) && is_word_character(next),
        };
        let length = 1 + rest[1..].find(|next| !goes_on(next)).unwrap_or(rest.len() - 1);
        *bag.entry(rest[..length].into()).or_default() += 1;
        rest = rest[length..].trim_start_matches(' ');
    }
    bag
}

#[cfg(test)]
mod tests {
    use super::*;

    fn controls(language: &str, token: &str) -> Vec<&'static str> {
        matched(Language::named(language).unwrap(), token).iter().map(|control| control.template.as_str()).collect()
    }

    #[test]
    fn a_control_has_its_statements_semicolons_braces_and_names() {
        assert_eq!(controls("c", "for"), ["if (0) {;;}", "while (0) {;;}", "{ (0);; }"]);
        assert_eq!(controls("c", "++"), ["if (0) { int $a; $a--; }", "if (0) { int $a; $a; }"]);
        assert_eq!(controls("python", "try"), [""; 0]);
    }

    #[test]
    fn no_control_is_listed_in_vain() {
        for &language in Language::all() {
            let tokens = language.edits.statements.iter().flat_map(|(tokens, _)| tokens.split_whitespace());
            let used: Vec<&str> = tokens.flat_map(|token| controls(language.name, token)).collect();
            for listed in spelt_out(language.edits.controls) {
                assert!(used.contains(&listed.template.as_str()), "{} in {}", listed.template, language.name);
            }
        }
    }
}
