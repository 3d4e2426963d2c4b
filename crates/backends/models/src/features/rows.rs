//! What a featuriser gives: rows of ids, or a refusal.

use distract_core::Answer;

/// An encoded input: one row of ids for each token or path context.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rows {
    pub width: usize,
    pub ids: Vec<u32>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.ids.len() / self.width
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, u32> {
        self.ids.chunks_exact(self.width)
    }
}

/// Why a model cannot read an input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub reason: String,
    /// For an overlong input, the number of leading units that would fit.
    pub fits: Option<u32>,
}

impl Refusal {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), fits: None }
    }

    pub(crate) fn overlong(length: usize, limit: usize, fits: usize) -> Self {
        Self { reason: format!("it has {length} tokens, and the model reads {limit}"), fits: Some(fits as u32) }
    }
}

impl From<Refusal> for Answer {
    fn from(Refusal { reason, fits }: Refusal) -> Self {
        Self::Invalid { reason, fits }
    }
}
