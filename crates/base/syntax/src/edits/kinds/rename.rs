//! Gives the token as a name to one local variable.

use crate::Language;
use crate::edits::editor::Editor;
use crate::edits::kind::{Facts, Kind, Wording};
use crate::edits::outcome::{Edited, Obstacle};
use crate::edits::place::Place;
use crate::edits::token::{Form, Token};

pub(super) struct Rename;

impl Kind for Rename {
    fn name(&self) -> &'static str {
        "rename"
    }

    fn suits(&self, token: &Token, language: &'static Language) -> bool {
        token.form(language) == Some(Form::Name)
    }

    fn make(&self, editor: &Editor, tokens: &[Token], _: Place, draw: u64) -> Result<Edited, Obstacle> {
        let [name] = tokens else { return Err(Obstacle::NotAName) };
        editor.rename(&name.text, draw)
    }

    fn wording(&self, _: Facts) -> Wording {
        Wording { before: "Naming a local variable ", after: "", brief: "as a name", controls: "other names" }
    }
}
