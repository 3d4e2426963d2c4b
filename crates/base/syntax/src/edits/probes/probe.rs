//! One probe.

use std::borrow::Cow;

use super::comments;
use super::terms::{Context, Family, Position, Probed};
use crate::edits::editor::Editor;
use crate::edits::outcome::Obstacle;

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

#[derive(Debug, Clone)]
pub(super) enum Change {
    Comment { text: Cow<'static, str>, control: Option<String> },
    Description,
}

impl Probe {
    /// If not, it is measured against the original.
    pub fn has_control(&self) -> bool {
        true
    }

    /// Such a probe is no harmless edit for a model that is to tell the name.
    pub fn renames_function(&self) -> bool {
        false
    }

    /// `place` is one of the probe's `places`, or `None` if it has none. Each [`Edited`](crate::edits::Edited) says
    /// whether it keeps behaviour, as those of the catalogue all do.
    pub fn make(&self, editor: &Editor, place: Option<Position>, context: &Context<'_>) -> Result<Probed, Obstacle> {
        let place = || place.filter(|place| self.places.contains(place)).ok_or(Obstacle::NoPlace);
        match &self.change {
            Change::Comment { text, control } => comments::add(editor, text, control.as_deref(), place()?, context),
            Change::Description => comments::add(editor, comments::described(context), None, place()?, context),
        }
    }
}
