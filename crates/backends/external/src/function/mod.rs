//! A function of the calling program, such as one in a notebook, as a model.
//!
//! A function has no digest, and its weights may change under the same name. So it is recognised by what it says:
//! some of its replies are kept as *witnesses*, and it must repeat them all before any stored answer is used again.
//! The cost is a part of the run's questions each time that the run is resumed. A `model.command` is recognised in
//! the same way, through [`QueryWitnesses`].
//!
//! ```
//! use distract_external::{Function, Program, Reply};
//!
//! struct FearsStrcpy;
//!
//! impl Function for FearsStrcpy {
//!     fn predict(&self, programs: &[Program]) -> anyhow::Result<Vec<Reply>> {
//!         let label = |program: &Program| if program.code.contains("strcpy") { "unsafe" } else { "safe" };
//!         Ok(programs.iter().map(|program| Reply::Label(label(program).into(), 0.9)).collect())
//!     }
//! }
//!
//! let program = Program { code: "strcpy(to, from);".into(), query: None };
//! assert_eq!(FearsStrcpy.predict(&[program])?, [Reply::Label("unsafe".into(), 0.9)]);
//! # anyhow::Ok(())
//! ```

mod checked;
mod mending;
mod pairs;
mod recheck;
mod reply;
#[cfg(test)]
mod tests;
mod window;
mod witnessed;
mod witnesses;

use std::num::NonZeroUsize;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use crate::function::checked::CheckedFunction;
pub use crate::function::recheck::Recheck;
pub use crate::function::reply::Reply;
pub use crate::function::witnessed::QueryWitnesses;

/// All that a function is told about a candidate.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    pub code: String,
    pub query: Option<String>,
}

pub trait Function {
    /// One reply for each program, in order.
    fn predict(&self, programs: &[Program]) -> Result<Vec<Reply>>;

    /// Each program's length as it counts against the model's window. `None` if the function cannot tell.
    fn count_subwords(&self, _programs: &[Program]) -> Result<Option<Vec<usize>>> {
        Ok(None)
    }
}

/// A function, and what its caller knows about it.
pub struct Supplied {
    pub function: Box<dyn Function>,
    pub facts: Facts,
}

/// What tells one state of a function from another, before it is asked anything. Two editions share no answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edition {
    /// A name that the caller promises to change whenever the function does.
    Version(String),
    /// The digest of its code, which says nothing about its weights.
    Code(String),
}

#[derive(Debug, Clone, Deserialize)]
pub struct Facts {
    pub edition: Edition,
    /// The most programs that it takes at once.
    pub batch_size: NonZeroUsize,
    /// The most subwords that it may be given.
    pub max_length: Option<NonZeroUsize>,
    /// How far rounding may move a probability between two calls.
    pub tolerance: f64,
    /// Its labels by class index, if they are known without asking it.
    pub classes: Option<Vec<String>>,
}
