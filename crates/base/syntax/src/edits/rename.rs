//! Giving a local variable another name.

use super::editor::Editor;
use super::locals::{Local, Spelling};
use super::outcome::{Edited, Obstacle, Splice};
use super::token::is_name;
use super::words::lists;

impl Editor {
    /// Gives the name to one local variable. Which one depends on the program and `draw`, and never on the name.
    pub fn rename(&self, name: &str, draw: u64) -> Result<Edited, Obstacle> {
        if !is_name(self.language, name) || self.language.edits.may_be_constant(name) {
            return Err(Obstacle::NotAName);
        }
        let choices: Vec<&Local> = self.renamable_locals().collect();
        let index = draw.checked_rem(choices.len() as u64).ok_or_else(|| self.why_none_is_renamable())?;
        if self.held_words.contains(name) {
            return Err(Obstacle::NameInUse);
        }
        self.give_name(&[choices[index as usize]], name)
    }

    /// The name must be one that the program does not hold.
    pub(super) fn give_name(&self, locals: &[&Local], name: &str) -> Result<Edited, Obstacle> {
        let splices = locals.iter().flat_map(|local| self.respell(local, name)).collect();
        let is_safe = locals.iter().all(|local| local.is_safe);
        let edited = Edited::new(&self.source, splices, is_safe);
        if (!is_safe || self.is_known_to_grammar(name)) && !self.still_parses(&edited.code) {
            return Err(Obstacle::WouldNotParse);
        }
        Ok(edited)
    }

    pub(super) fn respell(&self, local: &Local, name: &str) -> Vec<Splice> {
        let respell = |spelling: &Spelling| {
            let range = spelling.range.clone();
            let old_name = &self.source[range.clone()];
            let text = if spelling.is_shorthand { format!("{old_name}: {name}") } else { name.into() };
            Splice { range, text }
        };
        local.spellings.iter().map(respell).collect()
    }

    /// Whether the grammar reads the name as a word of its own in some places, as Python's does `print`. Any other
    /// name parses wherever a variable does, so an edit with it needs no parser.
    pub(super) fn is_known_to_grammar(&self, name: &str) -> bool {
        let is_anonymous_node = (self.language.grammar)().id_for_node_kind(name, false) != 0;
        is_anonymous_node || lists(self.language.edits.grammar_words, name)
    }

    pub(super) fn may_edit_all_of(&self, local: &Local) -> bool {
        local.spellings.iter().all(|spelling| self.may_edit(&spelling.range))
    }

    /// Those that [`Editor::rename`] chooses from. It takes the one at `draw`, modulo their number.
    pub(super) fn renamable_locals(&self) -> impl Iterator<Item = &Local> {
        self.locals.iter().filter(|local| {
            local.is_safe && self.may_edit_all_of(local) && self.is_read(local.spellings[0].range.start)
        })
    }

    pub(super) fn why_none_is_renamable(&self) -> Obstacle {
        if self.locals.is_empty() {
            Obstacle::NoLocal
        } else if self.uses_reflection {
            Obstacle::Reflection
        } else if self.locals.iter().any(|local| local.is_safe) {
            if self.end.is_some() { Obstacle::PastTheEnd } else { Obstacle::PastTheWindow }
        } else {
            Obstacle::NoSafeLocal
        }
    }
}
