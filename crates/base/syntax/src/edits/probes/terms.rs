//! What a probe is given, and what it gives.

use crate::edits::outcome::{Edited, Obstacle};
use crate::edits::place::Place;

distract_core::choices! {
    Family {
        Comments = "comments",
        Names = "names",
        Structure = "structure",
        Layout = "layout",
        Padding = "padding",
    }
}

distract_core::choices! {
    /// Where a probe adds its text: above the function, or at the start or the end of its body.
    Position {
        Above = "above",
        Start = "start",
        End = "end",
    }
}

impl Position {
    pub(super) const IN_BODY: &'static [Self] = &[Self::Start, Self::End];

    pub(super) fn in_body(self) -> Option<Place> {
        match self {
            Self::Above => None,
            Self::Start => Some(Place::Start),
            Self::End => Some(Place::End),
        }
    }
}

/// What a probe needs beyond the program.
#[derive(Debug, Clone, Copy, Default)]
pub struct Context<'a> {
    /// Chooses among controls. It should differ from program to program.
    pub draw: u64,
    /// Another function's [`description`](super::description). Without one, a built-in one is drawn.
    pub description: Option<&'a str>,
    /// How many bytes of plain code surely fill the model's window, if it has one.
    pub window_bytes: Option<usize>,
}

/// A program after a probe, and after the probe's control.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Probed {
    pub edited: Edited,
    /// `None` if the probe has none, and is measured against the original.
    pub control: Option<Edited>,
}

impl Probed {
    pub(super) fn pair(edited: Edited, control: Result<Edited, Obstacle>) -> Result<Self, Obstacle> {
        let control = control.ok().filter(|control| control.code != edited.code).ok_or(Obstacle::NoControl)?;
        Ok(Self { edited, control: Some(control) })
    }
}
