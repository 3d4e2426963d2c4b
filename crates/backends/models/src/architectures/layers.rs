//! The parts that the generative architectures have in common.

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;

use super::network::Head;
use crate::advice::MERGE;
use crate::ops::{Activation, Embedding, Linear, Norm};
use crate::weights::Scope;

/// The half of a layer that works on each row alone.
pub(super) struct FeedForward {
    pub(super) norm: Norm,
    pub(super) activation: Activation,
    /// If there is one, the activation is applied to it and not to `up`, and the two are multiplied.
    pub(super) gate: Option<Linear>,
    pub(super) up: Linear,
    pub(super) down: Linear,
}

impl FeedForward {
    pub(super) fn add_to(&self, hidden: &Tensor) -> candle_core::Result<Tensor> {
        let input = self.norm.forward(hidden)?;
        let inner = match &self.gate {
            Some(gate) => gate.gate(&self.up.forward(&input, Activation::Identity)?, &input, self.activation)?,
            None => self.up.forward(&input, self.activation)?,
        };
        self.down.add_to(hidden, &inner, None)
    }
}

pub(super) fn word(words: &Embedding, id: u32) -> Result<&[f32]> {
    words.get(id as usize).context("a subword is not in the model; check model.tokenizer")
}

/// Where a network finds the layer that gives its logits.
pub(super) struct Logits<'a> {
    pub(super) head: Option<Head<'a>>,
    /// The layer for the next subword, which serves where there is no head.
    pub(super) own: Scope<'a>,
    /// Where the subwords' vectors were read from, if they stand in for an `own` that was not saved.
    pub(super) tied_to: Option<Scope<'a>>,
}

impl Logits<'_> {
    pub(super) fn load(self, words: &Embedding) -> Result<Linear> {
        match (self.head, self.tied_to) {
            (Some(head), _) => Linear::load_as_saved(&head.scope, words.width, head.logits),
            (None, Some(table)) if !self.own.has("weight") => {
                ensure!(
                    !table.is_adapted("weight"),
                    "the adapter changes {} and holds no lm_head, so it does not say whether the two are still tied; \
                     {MERGE}",
                    table.name()
                );
                Ok(Linear::new(table.engine(), &words.values, vec![0.0; words.rows()])?)
            }
            (None, _) => Linear::load_unbiased(&self.own, words.width, words.rows()),
        }
    }
}
