//! The three ways of reading a label from a generative model: its completion, a word after a prompt, and a head.

mod completion;
mod decoding;
mod reader;
mod words;

use std::sync::Arc;

use anyhow::{Result, ensure};
use distract_core::{Answer, CheckpointModel, Device, Labels, Model, Query, Splitter, check_uses_words};

pub(crate) use self::completion::Completion;
use self::reader::{Question, Reader};
pub(crate) use self::words::Words;
use crate::architectures::{Decoder, Pass, Reuse};
use crate::classifier::head_answer;
use crate::subwords::Subwords;

const CPU_REUSE_MEGABYTES: usize = 300;
const GPU_REUSE_MEGABYTES: usize = 4_096;
/// Enough subwords to be worth a pass, however little is kept.
const FULL_BATCH: usize = 1_024;
/// Inputs hold their keys and values until they are answered, so only so many subwords are in flight, or a quarter
/// of the reuse budget if that is more.
const SUBWORDS_IN_FLIGHT: usize = 1_536;

pub(crate) struct Generative {
    subwords: Subwords,
    reader: Reader,
    task: GenerativeTask,
    /// Follows the length of recent prompts, and rises faster than it falls.
    usual_length: usize,
    /// Whether any query has got a prediction.
    has_predicted: bool,
}

pub(crate) enum GenerativeTask {
    Completion(Completion),
    Words(Words),
    Head { labels: Vec<String>, padding: Option<i64> },
}

impl Generative {
    pub(crate) fn new(
        mut subwords: Subwords,
        decoder: Box<dyn Decoder>,
        task: GenerativeTask,
        model: &CheckpointModel,
    ) -> Result<Self> {
        let window = decoder.window();
        let written = task.most_written();
        ensure!(
            written < window,
            "the model reads {window} subwords, which leaves no room for code before {written} of its own; lower \
             model.max_new_tokens"
        );
        subwords.limit_to(window - written);
        let default = if model.compute.device == Device::Cpu { CPU_REUSE_MEGABYTES } else { GPU_REUSE_MEGABYTES };
        let bytes = model.reuse_megabytes.unwrap_or(default).saturating_mul(1_000_000);
        Ok(Self {
            subwords,
            reader: Reader { reuse: Reuse::new(bytes / decoder.subword_bytes()), decoder },
            task,
            usual_length: 512,
            has_predicted: false,
        })
    }

    fn answer_in_groups(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        let Self { subwords, reader, task, usual_length, .. } = self;
        let in_flight = SUBWORDS_IN_FLIGHT.max(reader.reuse.most_subwords() / 4);
        subwords.answer(queries, |queries, inputs| {
            let total: usize = inputs.iter().map(|input| input.ids.len()).sum();
            *usual_length = (total / inputs.len().max(1)).max(*usual_length * 7 / 8).max(1);
            let mut answers = Vec::new();
            let mut group = Vec::new();
            let mut size = 0;
            for (index, (query, input)) in queries.iter().zip(inputs).enumerate() {
                group.push(Question { prompt: &input.ids, target: query.target });
                size += input.ids.len() + task.most_written();
                if size >= in_flight || index + 1 == inputs.len() {
                    answers.extend(task.answer(reader, subwords, &std::mem::take(&mut group))?);
                    size = 0;
                }
            }
            Ok(answers)
        })
    }
}

impl GenerativeTask {
    /// The most subwords that may follow a prompt.
    fn most_written(&self) -> usize {
        match self {
            Self::Completion(completion) => completion.length,
            Self::Words(words) => words.longest(),
            Self::Head { .. } => 0,
        }
    }

    fn answer(&self, reader: &mut Reader, subwords: &Subwords, questions: &[Question<'_>]) -> Result<Vec<Answer>> {
        match self {
            Self::Completion(completion) => completion.answer(reader, subwords, questions),
            Self::Words(words) => words.answer(reader, subwords, questions),
            Self::Head { labels, padding } => {
                // As in transformers, the head reads the last subword that is not the padding one.
                let read = |question: &Question<'_>| {
                    let last = question.prompt.iter().rposition(|&id| Some(id.into()) != *padding).unwrap_or(0);
                    reader.pass(Question { prompt: &question.prompt[..=last], ..*question }, &[])
                };
                let passes: Vec<Pass> = questions.iter().map(read).collect();
                let outputs = reader.read(&passes)?.into_iter().zip(questions);
                Ok(outputs.map(|(output, question)| head_answer(labels, &output.logits[0], question.target)).collect())
            }
        }
    }
}

impl Model for Generative {
    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        let answers = self.answer_in_groups(queries)?;
        if !self.has_predicted {
            self.has_predicted = answers.iter().any(|answer| matches!(answer, Answer::Prediction(_)));
            check_uses_words(queries, &answers, |short| self.answer_in_groups(short))?;
        }
        Ok(answers)
    }

    fn labels(&self) -> Labels {
        match &self.task {
            GenerativeTask::Completion(_) => Labels::Text,
            GenerativeTask::Words(Words { labels, .. }) | GenerativeTask::Head { labels, .. } => {
                Labels::Classes(labels.clone())
            }
        }
    }

    fn splitter(&self) -> Option<Arc<dyn Splitter>> {
        Some(self.subwords.splitter())
    }

    fn subwords(&self, query: &Query<'_>) -> Result<Option<usize>> {
        self.subwords.length(query).map(Some)
    }

    /// Each needs room for its last accepted step and a candidate or two. With less, every turn would find its past
    /// gone.
    fn samples_at_once(&self) -> usize {
        (self.reader.reuse.most_subwords() * 2 / (5 * self.usual_length))
            .max(FULL_BATCH.div_ceil(self.usual_length))
            .min(128)
    }
}

#[cfg(test)]
mod tests;
