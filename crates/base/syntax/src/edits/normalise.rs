//! The steps that bring a program to one form, whatever its comments, its unused locals and its locals' names were.

use std::collections::HashSet;

use super::editor::Editor;
use super::erase::erase;
use super::locals::Local;
use super::outcome::{Edited, Splice};
use super::spellings::ambiguous_names;
use super::words::words;

impl Editor {
    /// The first of these that changes the program: drop its comments, drop its unused locals, and name its locals by
    /// their order. A program is normalised once there is no step left.
    pub fn normalising_step(&self) -> Option<Edited> {
        let deleting = |splices: Vec<Splice>| {
            let edited = (!splices.is_empty()).then(|| Edited::new(&self.source, splices, true))?;
            self.still_parses(&edited.code).then_some(edited)
        };
        // Where line breaks are tokens such as `#NEWLINE#`, deleting a line would take some of them along.
        if self.parsed.code().starts_with(&self.source) {
            let step = deleting(erase(self.language.edits, &self.source, self.comments.clone()));
            if let Some(step) = step.or_else(|| deleting(self.unused_declarations())) {
                return Some(step);
            }
        }
        self.name_locals_by_order()
    }

    /// Whether some local keeps its name, because a caller, a macro or reflection may depend on it.
    pub fn has_fixed_locals(&self) -> bool {
        self.locals.iter().any(|local| !local.may_change())
    }

    /// Calls the locals `v1`, `v2` and so on, passing over any such name that means something else here. `None` if
    /// they are called so already.
    pub fn name_locals_by_order(&self) -> Option<Edited> {
        let locals: Vec<&Local> = self.locals.iter().filter(|local| local.may_change()).collect();
        let without_locals = locals.iter().flat_map(|local| self.respell(local, " ")).collect();
        let rest = Edited::new(&self.source, without_locals, false).code;
        let ambiguous = ambiguous_names(&rest);
        let taken: HashSet<&str> = words(&rest).chain(ambiguous.iter().map(String::as_str)).collect();
        let names = (1..).map(|number: usize| format!("v{number}")).filter(|name| !taken.contains(name.as_str()));

        let renamed = locals.iter().zip(names).filter(|(local, name)| local.name != *name);
        let splices: Vec<Splice> = renamed.flat_map(|(local, name)| self.respell(local, &name)).collect();
        (!splices.is_empty()).then(|| Edited::new(&self.source, splices, true))
    }
}
