//! code2vec: attention over a method's path contexts, and a softmax over whole names.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use distract_core::{Answer, Model, Prediction, Query};

use super::memo::Memo;
use super::parts::{Encoded, Parts, answer_all, attend, unpack};
use crate::engine::Engine;
use crate::features::{Rows, Table, Vocabulary, WholeContexts, camel_case};
use crate::ops::{Activation, Embedding, Linear, Softmax};

struct Code2Vec {
    features: WholeContexts,
    vocabulary: Vocabulary,
    tokens: Embedding,
    paths: Embedding,
    combine: Linear,
    attention: Vec<f32>,
    names: Linear,
    /// The name of each logit after the one for padding, and the reverse.
    labels: Vec<String>,
    indices: HashMap<String, usize>,
    softmax_top: Option<NonZeroUsize>,
    engine: Engine,
    memo: Memo,
}

pub(super) fn load(parts: Parts<'_>) -> Result<Box<dyn Model>> {
    let token = parts.size("token")?;
    let path = parts.size("path")?;
    let code = parts.size("code")?;
    let labels: Vec<String> =
        parts.vocabulary.symbols(Table::Names).iter().map(|name| camel_case(name.split('|'))).collect();
    ensure!(!labels.is_empty(), "vocabulary.json has no names");
    Ok(Box::new(Code2Vec {
        features: parts.features()?,
        tokens: parts.embedding("embed_tokens", Table::Tokens, token)?,
        paths: parts.embedding("embed_paths", Table::Paths, path)?,
        combine: Linear::load_unbiased(&parts.weights.at("combine"), 2 * token + path, code)?,
        attention: parts.weights.get("attention.weight", &[1, code])?,
        names: Linear::load_unbiased(&parts.weights.at("names"), code, 1 + labels.len())?,
        indices: labels.iter().cloned().zip(0..).collect(),
        labels,
        softmax_top: parts.softmax_top,
        engine: parts.weights.engine().clone(),
        memo: Memo::default(),
        vocabulary: parts.vocabulary,
    }))
}

impl Code2Vec {
    fn forward(&self, batch: &[&Encoded<'_, Rows>]) -> Result<Vec<Answer>> {
        let lengths: Vec<usize> = batch.iter().map(|each| each.input.len()).collect();
        let mut embedded = Vec::new();
        for context in batch.iter().flat_map(|each| each.input.iter()) {
            for (table, &id) in [&self.tokens, &self.paths, &self.tokens].into_iter().zip(context) {
                embedded.extend_from_slice(table.row(id));
            }
        }
        let combined = self.combine.apply(&embedded, Activation::Tanh)?;
        let methods = unpack(&combined, &lengths, self.attention.len());
        let vectors: Vec<f32> = methods.flat_map(|contexts| attend(contexts, &self.attention)).collect();
        let logits = self.names.apply(&vectors, Activation::Identity)?;
        let answers = batch.iter().zip(logits.chunks(1 + self.labels.len())).map(|(each, logits)| {
            let softmax = Softmax::new(&logits[1..], self.softmax_top);
            let best = softmax.best();
            let target_score = each.target.and_then(|name| self.indices.get(name)).map(|&target| softmax.share(target));
            Answer::Prediction(Prediction {
                label: self.labels[best].clone(),
                score: softmax.share(best),
                target_score,
            })
        });
        Ok(answers.collect())
    }
}

impl Model for Code2Vec {
    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        answer_all(
            &self.engine,
            queries,
            |query| self.features.encode(query, &mut &self.vocabulary),
            Rows::len,
            |batch| self.memo.answer(batch, |new| self.forward(new)),
        )
    }
}
