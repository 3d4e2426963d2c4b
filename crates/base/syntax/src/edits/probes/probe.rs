//! One probe.

use std::borrow::Cow;

use super::names::NewName;
use super::padding::Padding;
use super::phrases::Phrases;
use super::terms::{Context, Family, Position, Probed};
use super::{comments, names, padding, statements};
use crate::edits::editor::Editor;
use crate::edits::outcome::{Edited, Obstacle};

#[derive(Debug, Clone)]
pub struct Probe {
    pub name: Cow<'static, str>,
    pub family: Family,
    /// Empty if it has no place to choose.
    pub places: &'static [Position],
    /// What it does, as a phrase that starts in lower case.
    pub words: Cow<'static, str>,
    pub(super) change: Change,
}

/// Where a `control` is `None`, one is drawn.
#[derive(Debug, Clone)]
pub(super) enum Change {
    Comment {
        text: Cow<'static, str>,
        control: Option<String>,
    },
    Description,
    CommentedOutCode,
    FunctionName(NewName),
    Statement {
        text: String,
        control: Option<String>,
    },
    DeadCheck,
    Padding(Padding),
    /// It changes what is there, and has no control.
    Rewrite(fn(&Editor) -> Result<Edited, Obstacle>),
}

impl Probe {
    /// If not, it is measured against the original.
    pub fn has_control(&self) -> bool {
        !matches!(self.change, Change::Rewrite(_))
    }

    /// Such a probe is no harmless edit for a model that is to tell the name.
    pub fn renames_function(&self) -> bool {
        matches!(self.change, Change::FunctionName(_))
    }

    /// `place` is one of the probe's `places`, or `None` if it has none. Each [`Edited`] says whether it keeps
    /// behaviour, as those of the catalogue all do.
    pub fn make(&self, editor: &Editor, place: Option<Position>, context: &Context<'_>) -> Result<Probed, Obstacle> {
        let place = place.filter(|place| self.places.contains(place)).ok_or(Obstacle::NoPlace);
        let in_body = place.and_then(|place| place.in_body().ok_or(Obstacle::NoPlace));
        let draw = context.draw;
        match &self.change {
            Change::Comment { text, control } => comments::add(editor, text, control.as_deref(), place?, context),
            Change::Description => comments::add(editor, comments::described(context), None, place?, context),
            Change::CommentedOutCode => {
                comments::add(editor, Phrases::of(editor.language).risky_code, None, place?, context)
            }
            Change::FunctionName(name) => names::rename_function(editor, name, draw),
            Change::Statement { text, control } => statements::add(editor, text, control.as_deref(), in_body?, draw),
            Change::DeadCheck => statements::add_dead_check(editor, in_body?, draw),
            Change::Padding(kind) => padding::add(editor, *kind, context),
            Change::Rewrite(rewrite) => Ok(Probed { edited: rewrite(editor)?, control: None }),
        }
    }
}
