//! Tries edits on a run's programs, each beside a control, for any stage that needs to.
//!
//! A [`Survey`] lists the programs of the search part and of the held-out part. A [`Bench`] makes a [`Suspect`]'s edit
//! in them, with a stand-in from [`Controls`], and asks the model. [`Evidence`] reads the answers, and gives the verdict.
//! Every choice goes by the seed and the sample, so a trial can be made again, and its stored answer found. The cost is
//! that a resumed stage repeats its edits, though not its model calls.

mod bench;
mod controls;
mod evidence;
mod loaded;
mod measure;
mod ruler;
mod survey;
mod suspect;

pub use crate::bench::{Assignment, Bench, Outcome, Pair};
pub use crate::controls::Controls;
pub use crate::evidence::Evidence;
pub use crate::measure::Measure;
pub use crate::survey::{Member, Spelling, Survey, Vocabulary, Word};
pub use crate::suspect::Suspect;
