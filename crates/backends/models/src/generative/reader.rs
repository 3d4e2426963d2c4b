//! A decoder with its memory of earlier prompts.

use anyhow::Result;

use crate::architectures::{Decoder, Output, Pass, PastKeyValues, Reuse};

#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub(super) prompt: &'a [u32],
    pub(super) target: Option<&'a str>,
}

pub(super) struct Reader {
    pub(super) decoder: Box<dyn Decoder>,
    pub(super) reuse: Reuse,
}

impl Reader {
    /// Reads the logits after the prompt, and after each subword that follows it. An original, which has no target,
    /// is computed afresh, so that the noise floor measures the model and not our memory of it.
    pub(super) fn pass(&mut self, Question { prompt, target }: Question<'_>, following: &[u32]) -> Pass {
        let past =
            if target.is_some() { self.reuse.recall(&prompt[..prompt.len() - 1]) } else { PastKeyValues::default() };
        Pass::new(prompt, following, past, 1 + following.len())
    }

    pub(super) fn read(&mut self, passes: &[Pass]) -> Result<Vec<Output>> {
        let outputs = self.decoder.forward(passes)?;
        self.reuse.keep(passes.iter().zip(&outputs).map(|(pass, output)| (&pass.ids[..], &output.past)));
        Ok(outputs)
    }
}
