//! code2seq: subtoken sums, a bi-LSTM over each path, and an LSTM decoder that attends to the contexts.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use distract_core::{Answer, Model, Prediction, Query};
use rustc_hash::FxHashMap;

use super::memo::Memo;
use super::parts::{Encoded, Parts, answer_all, attend, unpack};
use crate::engine::Engine;
use crate::features::{PADDING, Rows, SplitContexts, Table, Vocabulary, camel_case};
use crate::ops::{Activation, Cell, Direction, Embedding, Linear, Recurrent, Softmax};

/// The row of the table of names that starts and ends a name.
const BOUNDARY: u32 = PADDING;
/// Paths recur across candidates and samples, so up to this many keep their states.
const MOST_PATHS: usize = 32_768;

struct Code2Seq {
    features: SplitContexts,
    vocabulary: Vocabulary,
    tokens: Embedding,
    nodes: Embedding,
    forward: Recurrent,
    backward: Recurrent,
    path_size: usize,
    known_paths: Mutex<FxHashMap<Vec<u32>, Arc<[f32]>>>,
    combine: Linear,
    name_parts: Embedding,
    decoder: Recurrent,
    decoder_size: usize,
    keys: Linear,
    attend: Linear,
    names: Linear,
    softmax_top: Option<NonZeroUsize>,
    engine: Engine,
    memo: Memo,
}

/// A name that the decoder wrote, or was made to write.
struct DecodedName {
    /// Rows of the table of names.
    parts: Vec<u32>,
    /// Their mean probability.
    score: f64,
}

pub(super) fn load(parts: Parts<'_>) -> Result<Box<dyn Model>> {
    let width = parts.size("embedding")?;
    let node = parts.size("node")?;
    let path = parts.size("path")?;
    let decoder = parts.size("decoder")?;
    ensure!(!parts.vocabulary.symbols(Table::Names).is_empty(), "vocabulary.json has no names");
    let linear = |name, inputs, outputs| Linear::load_unbiased(&parts.weights.at(name), inputs, outputs);
    Ok(Box::new(Code2Seq {
        features: parts.features()?,
        tokens: parts.embedding("embed_tokens", Table::Tokens, width)?,
        nodes: parts.embedding("embed_nodes", Table::Paths, node)?,
        forward: Recurrent::load(&parts.weights.at("path"), "_l0", Cell::Lstm, node, path)?,
        backward: Recurrent::load(&parts.weights.at("path"), "_l0_reverse", Cell::Lstm, node, path)?,
        path_size: path,
        known_paths: Mutex::default(),
        combine: linear("combine", 2 * width + 2 * path, decoder)?,
        name_parts: parts.embedding("embed_names", Table::Names, width)?,
        decoder: Recurrent::load(&parts.weights.at("decoder"), "", Cell::Lstm, width + decoder, decoder)?,
        decoder_size: decoder,
        keys: linear("keys", decoder, decoder)?,
        attend: linear("attend", 2 * decoder, decoder)?,
        names: linear("names", decoder, parts.vocabulary.rows(Table::Names))?,
        softmax_top: parts.softmax_top,
        engine: parts.weights.engine().clone(),
        memo: Memo::default(),
        vocabulary: parts.vocabulary,
    }))
}

impl Code2Seq {
    /// The last state of each direction, for each path.
    fn paths(&self, paths: &[&[u32]]) -> Result<Vec<Arc<[f32]>>> {
        let lock = || self.known_paths.lock().expect("nothing panics with the lock");
        let known: Vec<Option<Arc<[f32]>>> = {
            let known = lock();
            paths.iter().map(|&path| known.get(path).cloned()).collect()
        };
        let mut new: Vec<&[u32]> =
            paths.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(path, _)| *path).collect();
        new.sort_unstable();
        new.dedup();
        let read = self.read_paths(&new)?;
        let mut kept = lock();
        if kept.len() > MOST_PATHS {
            kept.clear();
        }
        kept.extend(read.iter().map(|(path, states)| (path.to_vec(), states.clone())));
        Ok(paths.iter().zip(known).map(|(path, known)| known.unwrap_or_else(|| read[path].clone())).collect())
    }

    fn read_paths<'a>(&self, distinct: &[&'a [u32]]) -> Result<FxHashMap<&'a [u32], Arc<[f32]>>> {
        let mut embedded = Vec::new();
        let mut lengths = Vec::new();
        for path in distinct {
            let length = path.iter().rposition(|&node| node != PADDING).map_or(1, |last| last + 1);
            path[..length].iter().for_each(|&node| embedded.extend_from_slice(self.nodes.row(node)));
            lengths.push(length);
        }
        let size = self.path_size;
        let forward = self.forward.run(&embedded, &lengths, Direction::Forward)?;
        let backward = self.backward.run(&embedded, &lengths, Direction::Backward)?;
        let states = unpack(&forward, &lengths, size).zip(unpack(&backward, &lengths, size));
        let ends = states.map(|(forward, backward)| [&forward[forward.len() - size..], &backward[..size]].concat());
        Ok(distinct.iter().copied().zip(ends.map(Arc::from)).collect())
    }

    /// A vector for each context.
    fn encode(&self, batch: &[&Encoded<'_, Rows>]) -> Result<Vec<f32>> {
        let subtokens = self.features.max_subtokens.get();
        let width = self.tokens.width;
        let contexts = || batch.iter().flat_map(|each| each.input.iter());
        // A context is the subtokens of its two ends, and then the nodes of the path between them.
        let nodes: Vec<&[u32]> = contexts().map(|context| &context[2 * subtokens..]).collect();
        let paths = self.paths(&nodes)?;
        let joined_width = 2 * width + 2 * self.path_size;
        let mut joined = vec![0.0; contexts().count() * joined_width];
        for ((context, path), row) in contexts().zip(paths).zip(joined.chunks_mut(joined_width)) {
            self.tokens.add(&context[..subtokens], 1.0, &mut row[..width]);
            row[width..joined_width - width].copy_from_slice(&path);
            self.tokens.add(&context[subtokens..2 * subtokens], 1.0, &mut row[joined_width - width..]);
        }
        Ok(self.combine.apply(&joined, Activation::Tanh)?)
    }

    /// Writes the `forced` subtokens, or else the likeliest at each step. A name has at least one subtoken, and no
    /// unknown one.
    fn decode(&self, contexts: &[f32], forced: Option<&[u32]>) -> Result<DecodedName> {
        let size = self.decoder_size;
        // Attention with a query of zeros is the mean.
        let mut attended = vec![0.0; size];
        let mut hidden = attend(contexts, &attended);
        let mut memory = hidden.clone();
        let known = 1 + self.vocabulary.symbols(Table::Names).len();
        let mut name = Vec::new();
        let mut total = 0.0;
        let most_parts = forced.map_or(self.features.max_name_parts.get(), <[u32]>::len);
        while name.len() < most_parts {
            let previous = self.name_parts.row(name.last().copied().unwrap_or(BOUNDARY));
            self.decoder.step(&[previous, &attended].concat(), &mut hidden, &mut memory)?;
            let read = attend(contexts, &self.keys.apply(&hidden, Activation::Identity)?);
            attended = self.attend.apply(&[&hidden[..], &read].concat(), Activation::Identity)?;
            let logits = self.names.apply(&attended, Activation::Identity)?;
            let softmax = Softmax::new(&logits, self.softmax_top);
            // The first part may not be the boundary, which is row 0.
            let first_allowed = usize::from(name.is_empty());
            let part = match forced {
                Some(forced) => forced[name.len()],
                None => softmax.best_among(first_allowed..known) as u32,
            };
            if part == BOUNDARY {
                break;
            }
            total += softmax.share(part as usize);
            name.push(part);
        }
        let score = total / name.len() as f64;
        Ok(DecodedName { parts: name, score })
    }

    fn predict(&self, contexts: &[f32], target: Option<&str>) -> Result<Answer> {
        let symbols = self.vocabulary.symbols(Table::Names);
        let DecodedName { parts, score } = self.decode(contexts, None)?;
        let label = camel_case(parts.iter().map(|&part| symbols[part as usize - 1].as_str()));
        let target_score = match target {
            Some(target) if target == label => Some(score),
            Some(target) => {
                let mut parts = self.features.label(target, &mut &self.vocabulary);
                parts.retain(|&part| part != BOUNDARY);
                let is_known = !parts.is_empty() && parts.iter().all(|&part| part as usize <= symbols.len());
                if is_known { Some(self.decode(contexts, Some(&parts))?.score) } else { None }
            }
            None => None,
        };
        Ok(Answer::Prediction(Prediction { label, score, target_score }))
    }

    fn forward(&self, batch: &[&Encoded<'_, Rows>]) -> Result<Vec<Answer>> {
        let lengths: Vec<usize> = batch.iter().map(|each| each.input.len()).collect();
        let contexts = self.encode(batch)?;
        let methods = unpack(&contexts, &lengths, self.decoder_size);
        methods.zip(batch).map(|(contexts, each)| self.predict(contexts, each.target)).collect()
    }
}

impl Model for Code2Seq {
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
