//! A check's outcome as JUnit XML, which most CI services show.

use std::fs;
use std::path::Path;

use anyhow::{Context, Error, Result};
use distract_core::excerpt;
use distract_present::render;
use minijinja::{Value, context};

use super::conditions::Condition;
use crate::text::message;

/// A test for each condition, or one error for a check that was refused. XML has no way to write control characters,
/// so `run` and the conditions' messages must hold none.
pub(super) fn write(file: &Path, run: &str, outcome: Result<&[Condition], &Error>) -> Result<()> {
    let conditions = outcome.unwrap_or_default();
    let case =
        |Condition { name, passed, message, .. }: &Condition| context! { name => *name, passed => *passed, message };
    let values = context! {
        run,
        cases => conditions.iter().map(case).collect::<Value>(),
        failures => conditions.iter().filter(|condition| !condition.passed).count(),
        refusal => outcome.err().map(|error| excerpt(&message(error), usize::MAX)),
    };
    let text = render(include_str!("../../templates/junit.xml"), values)?;
    let written = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, text));
    written.with_context(|| format!("cannot write {}", file.display()))
}
