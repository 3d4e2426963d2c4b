//! Models that live elsewhere: in a child process, in the calling program, or in the traces that someone published.
//!
//! None has weights that we could take a digest of, so the first two are recognised by what they answer.

mod function;
mod protocol;
mod replay;

pub use crate::function::*;
pub use crate::protocol::*;
pub use crate::replay::Replay;
