//! The remedies that change a program before the model reads it.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use distract_core::Sample;
use distract_syntax::edits::{Editor, Token};

use crate::draft::{Edit, Reading, has_pins};

/// Three steps are usual. One may make room for another, as when a comment kept a declaration from parsing.
const MOST_STEPS: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Preprocessor {
    /// Gives these tokens neutral names, where that keeps behaviour.
    Neutralise(Vec<Token>),
    /// Drops comments and unused locals, and names locals by their order.
    Normalise,
}

/// A sample after preprocessing.
#[derive(Debug)]
pub struct Cleaned {
    pub sample: Sample,
    /// The findings that it still holds.
    pub left: BTreeSet<String>,
    /// Whether normalising has had to leave some local its name.
    pub fixed_locals: bool,
}

impl Preprocessor {
    /// Raised when a release changes what a preprocessor makes of some program.
    pub const REVISION: u32 = 2;

    /// Applied to its own result, it changes nothing. An error says why the sample must stay as it is.
    pub fn apply(&self, original: &Sample, reading: Reading) -> Result<Cleaned> {
        let mut left = BTreeSet::new();
        let mut fixed_locals = false;
        let mut step = |editor: &Editor| {
            fixed_locals |= *self == Self::Normalise && editor.has_fixed_locals();
            Ok(match self {
                Self::Normalise if has_pins(original) => editor.name_locals_by_order(),
                Self::Normalise => editor.normalising_step(),
                Self::Neutralise(tokens) => {
                    let neutralised = editor.neutralise(tokens);
                    left.extend(neutralised.left);
                    Some(neutralised.edited)
                }
            })
        };
        let mut sample = original.clone();
        for _ in 0..MOST_STEPS {
            let has_changed = take_step(&mut sample, reading, &mut step)?;
            if !has_changed || matches!(self, Self::Neutralise(_)) {
                reading.follow_pins(original, &mut sample)?;
                return Ok(Cleaned { sample, left, fixed_locals });
            }
        }
        bail!("it does not settle into one form")
    }
}

/// Says whether anything has changed.
fn take_step(sample: &mut Sample, reading: Reading, step: Edit<'_>) -> Result<bool> {
    let mut has_changed = reading.edit(sample, step)?;
    if let Some(other) = sample.query.as_mut().filter(|_| reading.has_two_programs) {
        has_changed |= !reading.edit_text(other, step)?.is_empty();
    }
    Ok(has_changed)
}
