//! Letting a function that has failed be corrected, without the loss of its answers.
//!
//! Witnesses are filed under the digest of the function's code, so an edit starts afresh. But the edit that follows an
//! exception is most likely its cure. So a failure sets the witnesses aside, for whichever function is next to come
//! without any of its own. That one must still repeat them all.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::function::reply::Reply;
use crate::function::supplied::{Function, Program};

pub(crate) struct Correctable {
    function: Box<dyn Function>,
    own: PathBuf,
    aside: PathBuf,
}

impl Correctable {
    /// `own` is the file of the function's witnesses, and `aside` is where that goes on a failure.
    pub(crate) fn new(function: Box<dyn Function>, own: PathBuf, aside: PathBuf) -> Result<Self> {
        if aside.exists() && !own.exists() {
            fs::rename(&aside, &own).with_context(|| format!("cannot write {}", own.display()))?;
        }
        Ok(Self { function, own, aside })
    }

    fn set_aside(&self) {
        // If this fails, a corrected function merely starts afresh.
        fs::rename(&self.own, &self.aside).ok();
    }
}

impl Function for Correctable {
    fn predict(&self, programs: &[Program]) -> Result<Vec<Reply>> {
        self.function.predict(programs).inspect_err(|_| self.set_aside())
    }

    fn count_subwords(&self, programs: &[Program]) -> Result<Option<Vec<usize>>> {
        self.function.count_subwords(programs).inspect_err(|_| self.set_aside())
    }
}
