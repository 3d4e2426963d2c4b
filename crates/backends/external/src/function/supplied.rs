//! A function, and what its caller says about it.

use std::num::NonZeroUsize;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::function::reply::Reply;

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

/// What tells one state of a function from another, before it is asked anything. Two states share no answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Identity {
    /// A name that the caller promises to change whenever the function does.
    Version(String),
    /// The digest of its code, which says nothing about its weights.
    Code(String),
}

#[derive(Debug, Clone, Deserialize)]
pub struct Facts {
    /// Stored runs have it under this name.
    pub edition: Identity,
    /// The most programs that it takes at once.
    pub batch_size: NonZeroUsize,
    /// The most subwords that it may be given.
    pub max_length: Option<NonZeroUsize>,
    /// How far rounding may move a probability between two calls.
    pub tolerance: f64,
    /// Its labels by class index, if they are known without asking it.
    pub classes: Option<Vec<String>>,
    /// Its own tokenizer, as the text of a tokenizer.json. Its edition changes with that.
    pub tokenizer: Option<String>,
}
