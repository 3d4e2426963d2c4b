//! The variable-misuse models of "Global Relational Models of Source Code": an encoder and two pointers.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use distract_core::{Answer, Model, Prediction, Query, UnitIndex};

use super::parts::{Encoded, Parts, answer_all, unpack};
use super::transformer::Transformer;
use crate::engine::Engine;
use crate::features::{Misuse, MisuseInput, PADDING, Table, Vocabulary};
use crate::ops::{Activation, Cell, Direction, Embedding, Linear, Recurrent, Softmax};

const NO_BUG: &str = "0";

enum Encoder {
    /// Each layer's two directions.
    Gru(Vec<[Recurrent; 2]>),
    Transformer(Transformer),
}

struct Pointers {
    features: Misuse,
    vocabulary: Vocabulary,
    subtokens: Embedding,
    marks: Embedding,
    encoder: Encoder,
    pointers: Linear,
    softmax_top: Option<NonZeroUsize>,
    engine: Engine,
}

pub(super) fn rnn(parts: Parts<'_>) -> Result<Box<dyn Model>> {
    let width = parts.size("hidden")?;
    let scope = parts.weights.at("encoder");
    ensure!(width.is_multiple_of(2), "config.json: sizes.hidden must be even, since each direction gets half");
    let half = |suffix: String| Recurrent::load(&scope, &suffix, Cell::Gru, width, width / 2);
    let layer = |index| Ok([half(format!("_l{index}"))?, half(format!("_l{index}_reverse"))?]);
    let layers = (0..parts.size("layers")?).map(layer).collect::<Result<_>>()?;
    load(parts, Encoder::Gru(layers))
}

pub(super) fn transformer(parts: Parts<'_>) -> Result<Box<dyn Model>> {
    let encoder = Transformer::load(&parts, parts.features::<Misuse>()?.max_length.get())?;
    load(parts, Encoder::Transformer(encoder))
}

fn load(parts: Parts<'_>, encoder: Encoder) -> Result<Box<dyn Model>> {
    let width = parts.size("hidden")?;
    Ok(Box::new(Pointers {
        features: parts.features()?,
        subtokens: parts.embedding("embed", Table::Tokens, width)?,
        marks: Embedding::load(&parts.weights.at("embed_marks"), Misuse::MARKS, width)?,
        encoder,
        pointers: Linear::load(&parts.weights.at("pointers"), width, 2)?,
        softmax_top: parts.softmax_top,
        engine: parts.weights.engine().clone(),
        vocabulary: parts.vocabulary,
    }))
}

impl Pointers {
    fn forward(&self, batch: &[&Encoded<'_, MisuseInput>]) -> Result<Vec<Answer>> {
        let width = self.marks.width;
        let lengths: Vec<usize> = batch.iter().map(|each| each.input.rows.len()).collect();
        let mut states = vec![0.0; lengths.iter().sum::<usize>() * width];
        for (row, state) in batch.iter().flat_map(|each| each.input.rows.iter()).zip(states.chunks_mut(width)) {
            let (subtokens, marks) = row.split_at(self.features.max_subtokens.get());
            // A token's vector is the mean of its subtokens', plus its marks'.
            let count = subtokens.iter().filter(|&&id| id != PADDING).count();
            self.subtokens.add(subtokens, (count as f32).recip(), state);
            self.marks.add(marks, 1.0, state);
        }
        match &self.encoder {
            Encoder::Transformer(transformer) => states = transformer.forward(&self.engine, states, &lengths)?,
            Encoder::Gru(layers) => {
                for [forward, backward] in layers {
                    let forward = forward.run(&states, &lengths, Direction::Forward)?;
                    let backward = backward.run(&states, &lengths, Direction::Backward)?;
                    states.clear();
                    for (forward, backward) in forward.chunks(width / 2).zip(backward.chunks(width / 2)) {
                        states.extend(forward.iter().chain(backward));
                    }
                }
            }
        }
        let logits = self.pointers.apply(&states, Activation::Identity)?;
        Ok(unpack(&logits, &lengths, 2).zip(batch).map(|(logits, each)| self.point(logits, each)).collect())
    }

    /// `logits` has each token's logit for the location, and then for the repair.
    fn point(&self, logits: &[f32], encoded: &Encoded<'_, MisuseInput>) -> Answer {
        let Encoded { input, target } = encoded;
        let occurrences = &input.occurrences;
        // The choices of location are "no bug", and then the occurrences.
        let rows = [0].into_iter().chain(occurrences.iter().map(|occurrence| occurrence.row));
        let locations: Vec<f32> = rows.map(|row| logits[2 * row]).collect();
        let location = Softmax::new(&locations, self.softmax_top);
        let share = |unit: Option<UnitIndex>| {
            let Some(unit) = unit else { return location.share(0) };
            let inside = (1..).zip(occurrences).filter(|(_, occurrence)| occurrence.unit == unit);
            inside.fold(0.0, |sum, (choice, _)| sum + location.share(choice)).min(1.0)
        };
        let target_score = target.and_then(|target| match target.split_once(':') {
            Some((unit, _)) => Some(share(Some(unit.parse().ok()?))),
            None => (target == NO_BUG).then(|| share(None)),
        });
        let unit = location.best().checked_sub(1).map(|best| occurrences[best].unit);
        let label = unit.map_or(NO_BUG.into(), |unit| format!("{unit}:{}", repair(logits, input)));
        Answer::Prediction(Prediction { label, score: share(unit), target_score })
    }
}

/// The variable whose occurrences have the most probability together.
fn repair<'a>(logits: &[f32], input: &'a MisuseInput) -> &'a str {
    let repairs: Vec<f32> = input.occurrences.iter().map(|occurrence| logits[2 * occurrence.row + 1]).collect();
    let softmax = Softmax::new(&repairs, None);
    let mut sums = vec![0f64; input.variables.len()];
    for (index, occurrence) in input.occurrences.iter().enumerate() {
        sums[occurrence.variable] += softmax.share(index);
    }
    // The first wins a tie, where `max_by` would take the last.
    let best = (1..sums.len()).fold(0, |best, index| if sums[index] > sums[best] { index } else { best });
    &input.variables[best]
}

impl Model for Pointers {
    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        let encode = |query: &Query<'_>| self.features.encode(query, &mut &self.vocabulary);
        answer_all(&self.engine, queries, encode, |input| input.rows.len(), |batch| self.forward(batch))
    }

    fn subwords(&self, query: &Query<'_>) -> Result<Option<usize>> {
        let mut unlimited = self.features.clone();
        unlimited.max_length = NonZeroUsize::MAX;
        Ok(unlimited.encode(query, &mut &self.vocabulary).ok().map(|input| input.rows.len()))
    }
}
