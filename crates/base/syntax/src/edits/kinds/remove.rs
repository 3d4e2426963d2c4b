//! Takes the token out of the programs that hold it.

use distract_core::Category;

use crate::Language;
use crate::edits::editor::Editor;
use crate::edits::kind::{Control, Facts, Kind, Subject, Wording};
use crate::edits::outcome::{Edited, Obstacle};
use crate::edits::place::Place;
use crate::edits::token::Token;

const CONTROL_DRAWS: u64 = 4;

pub(super) struct Remove;

impl Kind for Remove {
    fn name(&self) -> &'static str {
        "remove"
    }

    fn suits(&self, token: &Token, _: &'static Language) -> bool {
        !token.is_sentence() && !matches!(token.category, Category::Layout | Category::Punctuation)
    }

    fn make(&self, editor: &Editor, tokens: &[Token], _: Place, _: u64) -> Result<Edited, Obstacle> {
        let [token] = tokens else { return Err(Obstacle::Absent) };
        editor.remove(token)
    }

    fn wording(&self, facts: Facts) -> Wording {
        let (before, after, controls) = if facts.is_comment {
            ("Taking ", " out of comments", "other removals")
        } else if facts.keeps_behaviour {
            ("Renaming the local ", "", "other renamings")
        } else {
            ("Taking out ", ", which may change what the code does,", "other removals")
        };
        Wording { before, after, brief: "taken out", controls }
    }

    fn takes_out(&self) -> bool {
        true
    }

    fn own_controls(&self, editor: &Editor, subject: &Subject, edited: &Edited, draw: u64) -> Vec<Control> {
        let elsewhere = |number| editor.remove_elsewhere(&subject.tokens[0], draw.wrapping_add(number)).ok();
        let is_fair = |control: &Edited| {
            punctuation(control, editor) == punctuation(edited, editor) && !subject.is_spoilt(control, edited, editor)
        };
        (0..CONTROL_DRAWS).filter_map(elsewhere).filter(is_fair).map(Control::without_token).collect()
    }
}

/// What a removal takes along with its token, and a model could count.
fn punctuation(edited: &Edited, editor: &Editor) -> Vec<char> {
    let removed = edited.splices.iter().flat_map(|splice| editor.source[splice.range.clone()].chars());
    let mut punctuation: Vec<char> = removed.filter(|character| "()[]{};,.".contains(*character)).collect();
    punctuation.sort_unstable();
    punctuation
}
