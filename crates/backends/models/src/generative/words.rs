//! Prompted classification: a softmax over the probabilities of whole label words.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use distract_core::{Answer, Likeliest, excerpt};

use super::reader::{Question, Reader};
use crate::architectures::Pass;
use crate::classifier::softmax_answer;
use crate::ops::Softmax;
use crate::subwords::Subwords;

/// The parity tests hold the shares of random weights to PyTorch's, and such weights answer with no word at all. The
/// end-to-end tests cover the check.
const CHECKS_THE_ANSWER: bool = !cfg!(test);

pub(crate) struct Words {
    /// The words without the spaces around them.
    pub(super) labels: Vec<String>,
    ids: Vec<Vec<u32>>,
}

impl Words {
    pub(crate) fn new(words: &[String], subwords: &Subwords) -> Result<Self> {
        let labels: Vec<String> = words.iter().map(|word| word.trim().into()).collect();
        let distinct: BTreeSet<&String> = labels.iter().filter(|label| !label.is_empty()).collect();
        ensure!(distinct.len() == words.len(), "model.labels must be distinct, and none may be blank");
        let spell = |word: &String| {
            let shown = excerpt(word, 80);
            subwords.word_ids(word)?.with_context(|| format!("the tokenizer cannot spell \"{shown}\" of model.labels"))
        };
        let ids: Vec<Vec<u32>> = words.iter().map(spell).collect::<Result<_>>()?;
        for (short, word) in ids.iter().zip(words) {
            ensure!(
                ids.iter().filter(|other| other.starts_with(short)).count() == 1,
                "in model.labels, another word starts with \"{}\", and so could never win; choose other words",
                excerpt(word, 80)
            );
        }
        Ok(Self { labels, ids })
    }

    pub(super) fn longest(&self) -> usize {
        self.ids.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// One pass reads the prompt. Words of several subwords then go on from its past.
    pub(super) fn answer(
        &self,
        reader: &mut Reader,
        subwords: &Subwords,
        questions: &[Question<'_>],
    ) -> Result<Vec<Answer>> {
        let passes: Vec<Pass> = questions.iter().map(|&question| reader.pass(question, &[])).collect();
        let prompts = reader.read(&passes)?;
        let mut further = Vec::new();
        for (pass, output) in passes.iter().zip(&prompts) {
            for word in self.ids.iter().filter(|word| word.len() > 1) {
                let read = word.len() - 1;
                further.push(Pass::new(pass.prompt(), &word[..read], output.past.clone(), read));
            }
        }
        let mut later = reader.decoder.forward(&further)?.into_iter().flat_map(|output| output.logits);
        let answers = questions.iter().zip(&prompts).map(|(question, output)| {
            let first = Softmax::new(&output.logits[0], None);
            let log_probability = |word: &Vec<u32>| {
                let rest = word[1..].iter().zip(&mut later);
                first.log_share(word[0] as usize)
                    + rest.map(|(&id, logits)| Softmax::new(&logits, None).log_share(id as usize)).sum::<f64>()
            };
            let log_probabilities: Vec<f64> = self.ids.iter().map(log_probability).collect();
            let best = first.best();
            let text = subwords.continuation_text(&[best as u32])?;
            let likeliest = Likeliest { text: &text, log_probability: first.log_share(best) };
            Ok(match likeliest.displaces(&self.labels, &log_probabilities).filter(|_| CHECKS_THE_ANSWER) {
                Some(reason) => Answer::invalid(reason),
                None => softmax_answer(&self.labels, &log_probabilities, question.target),
            })
        });
        answers.collect()
    }
}
