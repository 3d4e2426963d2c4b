//! A reporter for stages that run in a temporary folder, and are no concern of the user's.

use distract_pipeline::Reporter;
use distract_store::{Progress, Stage};

/// Passes warnings on, if it has someone to pass them to, and says nothing about the stages.
pub(crate) struct Quiet<'a>(pub(crate) Option<&'a dyn Reporter>);

impl Progress for Quiet<'_> {
    fn start(&self, _done: u64, _total: Option<u64>) {}
    fn advance(&self, _samples: u64) {}
    fn note(&self, _message: &str) {}
    fn warn(&self, message: &str) {
        self.0.inspect(|reporter| reporter.warn(message));
    }
}

impl Reporter for Quiet<'_> {
    fn up_to_date(&self, _stage: Stage) {}
    fn begin(&self, _stage: Stage, _reason: Option<&str>) {}
    fn end(&self) {}
    fn pulse(&self) {
        self.0.inspect(|reporter| reporter.pulse());
    }
}
