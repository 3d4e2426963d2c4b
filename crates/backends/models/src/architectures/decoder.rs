//! What the generative tasks ask of an architecture.

use std::ops::Range;

use anyhow::Result;

use super::past::PastKeyValues;

/// A network that gives the logits of the next subword, or those of its head.
///
/// An encoder-decoder is one too. It encodes each pass's prompt and decodes what follows. Its encoder reads in both
/// directions, so a past serves only the same prompt, and is never reused for another.
pub(crate) trait Decoder: Send + Sync {
    /// The longest input, in subwords.
    fn window(&self) -> usize;

    /// The memory that one subword's keys and values take. Above 0.
    fn subword_bytes(&self) -> usize;

    fn forward(&self, passes: &[Pass]) -> Result<Vec<Output>>;
}

/// One input of a pass.
pub(crate) struct Pass {
    /// The prompt, and then the subwords that continue it.
    pub(crate) ids: Vec<u32>,
    pub(crate) prompt_length: usize,
    /// The keys and values of leading subwords, none of which is read.
    pub(crate) past: PastKeyValues,
    /// How many of the last subwords have their logits read.
    pub(crate) read: usize,
}

pub(crate) struct Output {
    pub(crate) logits: Vec<Vec<f32>>,
    /// For the whole input.
    pub(crate) past: PastKeyValues,
}

impl Output {
    /// Gives each input of a batch its past, and as many of the rows of logits as it reads.
    pub(super) fn share_out(
        logits: Vec<Vec<f32>>,
        read: impl Iterator<Item = usize>,
        pasts: Vec<PastKeyValues>,
    ) -> Vec<Self> {
        let mut logits = logits.into_iter();
        read.zip(pasts).map(|(read, past)| Self { logits: logits.by_ref().take(read).collect(), past }).collect()
    }
}

impl Pass {
    pub(crate) fn new(prompt: &[u32], continuation: &[u32], past: PastKeyValues, read: usize) -> Self {
        Self { ids: [prompt, continuation].concat(), prompt_length: prompt.len(), past, read }
    }

    pub(crate) fn prompt(&self) -> &[u32] {
        &self.ids[..self.prompt_length]
    }

    /// Those that the past lacks.
    pub(super) fn new_positions(&self) -> Range<usize> {
        self.past.len()..self.ids.len()
    }

    pub(super) fn read_positions(&self) -> Range<usize> {
        self.ids.len() - self.read..self.ids.len()
    }
}
