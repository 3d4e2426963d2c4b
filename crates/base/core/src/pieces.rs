//! The subwords of a model, for a search that wants to try them all.

use std::ops::Range;

use anyhow::Result;

/// One subword, as it is spelt in text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Piece {
    pub text: String,
    /// The same letters are another subword after a space than inside a word.
    pub starts_word: bool,
}

/// How a model cuts text into subwords.
pub trait Splitter: Send + Sync {
    /// Every subword that can stand in a name, in a fixed order.
    fn pieces(&self) -> Vec<Piece>;

    /// Those of a word that follows a space, each with its bytes in the word.
    fn split(&self, word: &str) -> Result<Vec<(Piece, Range<usize>)>>;

    /// How many subwords a text has after a space, with any that stand for whitespace alone.
    fn count(&self, text: &str) -> Result<usize> {
        Ok(self.split(text)?.len())
    }
}
