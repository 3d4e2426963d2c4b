//! Giving neutral names to several tokens at once, and only where that keeps behaviour.

use std::collections::HashSet;

use distract_core::Category;

use super::editor::{Editor, Occurrence};
use super::outcome::{Edited, Splice};
use super::token::Token;
use super::words::words;

/// What [`Editor::neutralise`] gives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Neutralised {
    pub edited: Edited,
    /// The tokens that the program still holds, as a type, a keyword or a variable whose name may matter.
    pub left: Vec<String>,
}

impl Editor {
    /// Respells each local variable that has one of these names, and each of these words in a comment.
    pub fn neutralise(&self, tokens: &[Token]) -> Neutralised {
        let is_remark = |token: &&Token| token.category == Category::Comment;
        let in_comments: HashSet<&str> = tokens.iter().filter(is_remark).flat_map(|token| words(&token.text)).collect();
        let in_code: HashSet<&str> =
            tokens.iter().filter(|token| !is_remark(token)).map(|token| &*token.text).collect();
        let is_sought = |occurrence: &&Occurrence| {
            let sought = if occurrence.category == Category::Comment { &in_comments } else { &in_code };
            sought.contains(self.text_of(occurrence))
        };
        let is_free = |name: &String| !in_code.contains(name.as_str()) && !in_comments.contains(name.as_str());
        let mut names = self.neutral_names().filter(is_free);
        let mut next_name = || names.next().expect("there is no last neutral name");

        let mut splices = Vec::new();
        for local in self.locals.iter().filter(|local| local.may_change() && in_code.contains(local.name.as_str())) {
            splices.extend(self.respell(local, &next_name()));
        }
        let word = next_name();
        let remarks = self.occurrences.iter().filter(is_sought).filter(|occurrence| occurrence.is_inert);
        splices.extend(remarks.map(|occurrence| Splice { range: occurrence.range.clone(), text: word.clone() }));

        let respelt: HashSet<usize> = splices.iter().map(|splice| splice.range.start).collect();
        let untouched = self.occurrences.iter().filter(is_sought).filter(|it| !respelt.contains(&it.range.start));
        let mut left: Vec<String> = untouched.map(|occurrence| self.text_of(occurrence).into()).collect();
        left.sort();
        left.dedup();
        Neutralised { edited: Edited::new(&self.source, splices, true), left }
    }
}
