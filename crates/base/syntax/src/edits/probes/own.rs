//! A user's own probes.

use anyhow::{Result, ensure};

use super::probe::{Change, Probe};
use super::terms::{Family, Position};
use crate::edits::token::is_plain_prose;

distract_core::choices! {
    /// What a user's probe adds or changes, by its key in a manifest.
    Own {
        Comment = "comment",
        Statement = "statement",
        FunctionName = "function_name",
    }
}

impl Probe {
    /// Without a `control`, one of about the text's length is drawn for each program. Without a `place`, it is tried
    /// at each that applies.
    pub fn own(name: &str, kind: Own, text: &str, control: Option<&str>, place: Option<Position>) -> Result<Self> {
        ensure!(!name.trim().is_empty() && !name.contains(char::is_control), "a probe needs a name, on one line");
        ensure!(kind == Own::Comment && is_plain_prose(text), "probe {name:?}: its {kind} cannot be added");
        let places = place.map_or(Position::ALL, |place| std::slice::from_ref(&Position::ALL[place as usize]));
        let change = Change::Comment { text: text.to_owned().into(), control: control.map(String::from) };
        let words = format!("a comment says {text:?}").into();
        Ok(Self { name: name.to_owned().into(), family: Family::Comments, places, words, change })
    }
}
