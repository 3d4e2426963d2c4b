//! What a run keeps of a model that has no digest.

use distract_store::{Inputs, Run, Stage, StageRecord};

/// The folder of a run in which the inputs that recognise a function or a command are kept.
pub(super) const WITNESSES: &str = ".witnesses";

pub(super) fn last_inputs(run: &Run) -> Option<Inputs> {
    Some(StageRecord::of(&run.folder(Stage::INFER))?.inputs)
}
