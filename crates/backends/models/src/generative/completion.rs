//! Greedy completion. A candidate's target is fed in as a draft, so one pass shows whether the model still writes it.

use std::num::NonZeroUsize;
use std::ops::ControlFlow::{self, Break, Continue};

use anyhow::Result;
use distract_core::{Answer, Prediction};
use rayon::prelude::*;
use serde_json::Value;

use super::decoding;
use super::reader::{Question, Reader};
use crate::architectures::{Output, Pass};
use crate::config::Config;
use crate::ops::Softmax;
use crate::subwords::Subwords;

pub(super) const BROKEN: char = char::REPLACEMENT_CHARACTER;

pub(crate) struct Completion {
    pub(super) length: usize,
    /// The subwords that end a text. They count in the score, and are not part of the label.
    ends: Vec<u32>,
}

/// One completion, as far as it has got.
struct Writing<'a> {
    question: Question<'a>,
    /// The guess at what follows `written`.
    draft: Vec<u32>,
    written: Vec<u32>,
    log_probability: f64,
    target_score: Option<f64>,
    answer: Option<Answer>,
}

impl Completion {
    /// `generation` is generation_config.json. Before there was such a file, its keys were in the model's `config`.
    pub(crate) fn new(
        generation: Option<&Config>,
        config: &Config,
        length: NonZeroUsize,
        is_greedy: bool,
        warn: &dyn Fn(&str),
    ) -> Result<Self> {
        if !is_greedy {
            decoding::check(generation.unwrap_or(config), warn)?;
        }
        // The network takes it from the model's config, and `generate()` from its own.
        if let (Some(generation), Some(true)) = (generation, config.get("is_encoder_decoder")?) {
            let start: Option<u32> = config.get("decoder_start_token_id")?.or(config.get("pad_token_id")?);
            generation.require("decoder_start_token_id", start.unwrap_or(0))?;
        }
        let mut named = generation.into_iter().chain([config]).filter_map(|config| config.fields.get("eos_token_id"));
        let ends = match named.find(|ids| !ids.is_null()) {
            Some(Value::Array(ids)) => &ids[..],
            Some(id) => std::slice::from_ref(id),
            None => &[],
        };
        let ends = ends.iter().filter_map(Value::as_u64).map(u32::try_from).collect::<Result<_, _>>()?;
        Ok(Self { length: length.get(), ends })
    }

    pub(super) fn answer(
        &self,
        reader: &mut Reader,
        subwords: &Subwords,
        questions: &[Question<'_>],
    ) -> Result<Vec<Answer>> {
        let mut writings = Vec::new();
        let mut passes = Vec::new();
        for &question in questions {
            let draft = self.draft(subwords, question.target)?;
            // Nothing is read after a completion's last subword.
            let fed = if self.is_whole(&draft) { draft.len() - 1 } else { draft.len().min(self.length - 1) };
            passes.push(reader.pass(question, &draft[..fed]));
            writings.push(Writing {
                question,
                draft,
                written: Vec::new(),
                log_probability: 0.0,
                target_score: None,
                answer: None,
            });
        }
        let mut outputs = reader.read(&passes)?;
        while !outputs.is_empty() {
            let unfinished: Vec<&mut Writing> =
                writings.iter_mut().filter(|writing| writing.answer.is_none()).collect();
            let next = unfinished
                .into_par_iter()
                .zip(outputs)
                .map(|(writing, output)| self.advance(subwords, writing, output));
            let passes: Vec<Pass> = next.filter_map(Result::transpose).collect::<Result<_>>()?;
            outputs = reader.decoder.forward(&passes)?;
        }
        Ok(writings.into_iter().filter_map(|writing| writing.answer).collect())
    }

    /// The subwords that would write the target. Empty if there is none, or if the tokenizer cannot spell it.
    fn draft(&self, subwords: &Subwords, target: Option<&str>) -> Result<Vec<u32>> {
        let Some(mut ids) = target.map(|target| subwords.continuation_ids(target)).transpose()?.flatten() else {
            return Ok(Vec::new());
        };
        // An encoder-decoder learnt to write texts as its tokenizer cuts them, so a short one has ended. A decoder's
        // short text has more often been written in smaller pieces than the tokenizer's.
        if let [end] = self.ends[..]
            && subwords.is_for_replies()
            && ids.len() < self.length
        {
            ids.push(end);
        }
        Ok(ids)
    }

    /// Whether these subwords are a completion from its start to its end, and so have a score.
    fn is_whole(&self, draft: &[u32]) -> bool {
        let has_ended = draft.last().is_some_and(|last| self.ends.contains(last));
        draft.len() == self.length || (has_ended && draft.len() < self.length)
    }

    /// Gives the writing its answer, or returns its next pass.
    fn advance(&self, subwords: &Subwords, writing: &mut Writing<'_>, output: Output) -> Result<Option<Pass>> {
        let has_ended = self.write(writing, &output).is_break();
        let Writing { question: Question { prompt, target }, written, .. } = writing;
        let is_text = |id: &&u32| !self.ends.contains(id);
        let ids: Vec<u32> = written.iter().filter(is_text).copied().collect();
        let mut label = subwords.continuation_text(&ids)?;
        // Other subwords than the draft's may still spell the target, and a character may be only half written. In a
        // target, half a character can have hidden the whole ones before it.
        let is_lost = target
            .is_some_and(|target| !target.contains(BROKEN) && !target.starts_with(label.trim_end_matches(BROKEN)));
        if !has_ended && !is_lost {
            let past = output.past.cut(prompt.len() + written.len() - 1);
            return Ok(Some(Pass::new(prompt, written, past, 1)));
        }
        // Every half of a character decodes alike, so only the subwords tell two such completions apart.
        if label.contains(BROKEN) {
            label += &format!(" {ids:?}");
        }
        let score = (writing.log_probability / written.len() as f64).exp();
        let target_score = if *target == Some(&label) { Some(score) } else { writing.target_score };
        writing.answer = Some(Answer::Prediction(Prediction { label, score, target_score }));
        Ok(None)
    }

    /// Takes the likeliest subwords for as long as the draft guessed those before them. Breaks at the completion's end.
    fn write(&self, writing: &mut Writing<'_>, output: &Output) -> ControlFlow<()> {
        let next: Vec<Softmax> = output.logits.iter().map(|logits| Softmax::new(logits, None)).collect();
        let draft = std::mem::take(&mut writing.draft);
        if self.is_whole(&draft) {
            let total: f64 = next.iter().zip(&draft).map(|(next, &id)| next.log_share(id as usize)).sum();
            writing.target_score = Some((total / draft.len() as f64).exp());
        }
        for (position, next) in next.iter().enumerate() {
            let best = next.best() as u32;
            writing.written.push(best);
            writing.log_probability += next.log_share(best as usize);
            if self.ends.contains(&best) || writing.written.len() == self.length {
                return Break(());
            }
            if draft.get(position) != Some(&best) {
                break;
            }
        }
        Continue(())
    }
}
