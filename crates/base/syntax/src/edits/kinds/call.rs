//! Adds a dead call of a name with a literal, such as `sleep(0)`. Several calls go in as names and literals in turn.

use crate::edits::editor::Editor;
use crate::edits::kind::{Facts, Kind, Wording};
use crate::edits::outcome::{Edited, Obstacle};
use crate::edits::place::Place;
use crate::edits::token::Token;
use crate::languages::Language;

pub(super) struct Call;

impl Kind for Call {
    fn name(&self) -> &'static str {
        "call"
    }

    /// It takes two.
    fn suits(&self, _: &Token, _: &'static Language) -> bool {
        false
    }

    fn make(&self, editor: &Editor, tokens: &[Token], place: Place, _: u64) -> Result<Edited, Obstacle> {
        editor.insert_calls(tokens, place)
    }

    fn wording(&self, _: Facts) -> Wording {
        Wording { before: "Adding a dead call with ", after: "", brief: "as a dead call", controls: "other calls" }
    }

    fn has_place(&self) -> bool {
        true
    }

    fn statement(&self, tokens: &[Token], language: &'static Language) -> Option<String> {
        let [name, literal] = tokens else { return None };
        Some(language.edits.call.replace("$a", "v").replace("$0", &name.text).replace("$1", &literal.text))
    }
}
