use distract_store::{Progress, Stage};

/// Where a run tells users what it is doing.
pub trait Reporter: Progress {
    fn up_to_date(&self, stage: Stage);
    fn begin(&self, stage: Stage, reason: Option<&str>);
    fn end(&self);
    /// Called every few seconds while a model works. A caller that wants to stop the run may unwind from here.
    fn pulse(&self) {}
}
