//! What every kind of server can be asked.

use anyhow::Result;
use serde_json::Value;

use crate::continuation::Continuation;

/// The text that a model is to go on from.
pub(crate) struct Prompt {
    /// The filled template. In a chat, it is the user's message.
    pub(crate) text: String,
    /// All that the model reads, if the server has a [`Scorer`], and else nothing.
    pub(crate) ids: Vec<u32>,
}

pub(crate) trait Dialect: Send + Sync {
    /// The likeliest continuation of up to `length` subwords, with so many alternatives to each. The server has read
    /// the whole prompt.
    fn write(&self, prompt: &Prompt, length: usize, alternatives: usize) -> Result<Continuation>;

    /// What the server says of the model's weights. It costs no forward pass.
    fn facts(&self) -> Result<Value>;

    /// The most subwords in a prompt and its continuation together, if the server says. The model must have written
    /// something first.
    fn window(&self) -> Result<Option<usize>>;

    fn scorer(&self) -> Option<&dyn Scorer> {
        None
    }
}

/// A server that shows its tokenizer, and tells the probability of any continuation.
pub(crate) trait Scorer {
    /// A prompt's subwords, with the chat template and the special subwords that the model expects.
    fn encode(&self, text: &str) -> Result<Vec<u32>>;

    /// The subwords of the text alone.
    fn tokenize(&self, text: &str) -> Result<Vec<u32>>;

    fn detokenize(&self, ids: &[u32]) -> Result<String>;

    /// The log-probability that `following` comes after `prompt`. `None` if the server does not give it.
    fn score(&self, prompt: &[u32], following: &[u32]) -> Result<Option<f64>>;
}
