//! A function of the calling program, such as one in a notebook, as a model.
//!
//! A function has no digest, and its weights may change under the same name. So it is recognised by what it says:
//! some of its replies are kept as *witnesses*, and it must repeat them all before any stored answer is used again.
//! The cost is a part of the run's questions each time that the run is resumed. A `model.command` is recognised in
//! the same way, through [`QueryWitnesses`].

mod after_failure;
mod checked;
mod pairs;
mod recheck;
mod reply;
mod supplied;
#[cfg(test)]
mod tests;
mod window;
mod witnessed;
mod witnesses;

pub use crate::function::checked::CheckedFunction;
pub use crate::function::recheck::Recheck;
pub use crate::function::reply::Reply;
pub use crate::function::supplied::{Facts, Function, Identity, Program, Supplied};
pub use crate::function::witnessed::QueryWitnesses;
