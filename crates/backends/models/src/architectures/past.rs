//! The keys and values of subwords that a decoder has read, and their reuse by inputs that start alike.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use candle_core::{Result, Tensor};

/// Some of the rows that one pass computed for one input, in each layer.
#[derive(Clone)]
struct Piece {
    layers: Arc<[Tensor]>,
    rows: Range<usize>,
}

/// The keys and values of an input's leading subwords.
#[derive(Clone, Default)]
pub(crate) struct PastKeyValues {
    pieces: Vec<Piece>,
    /// For an encoder-decoder, whose `pieces` are then the decoder's own. Their first row is that of the subword which
    /// starts the decoder, and it stands in the place of the prompt's last.
    prompt: Option<Piece>,
}

impl PastKeyValues {
    /// Takes the keys and values by which each layer of a decoder sees a prompt that has been encoded.
    pub(super) fn of_prompt(layers: Vec<Tensor>, length: usize) -> Self {
        Self { pieces: Vec::new(), prompt: Some(Piece { layers: layers.into(), rows: 0..length }) }
    }

    pub(super) fn has_prompt(&self) -> bool {
        self.prompt.is_some()
    }

    pub(super) fn prompt_length(&self) -> usize {
        self.prompt.as_ref().map_or(0, |prompt| prompt.rows.len())
    }

    pub(super) fn prompt_layer(&self, index: usize) -> Option<&Tensor> {
        Some(&self.prompt.as_ref()?.layers[index])
    }

    /// Without an encoded prompt.
    pub(crate) fn len(&self) -> usize {
        self.pieces.iter().map(|piece| piece.rows.len()).sum()
    }

    /// Only the first so many subwords, counted from the start of the prompt. An encoded prompt stays whole.
    pub(crate) fn cut(&self, length: usize) -> Self {
        let mut length = length.saturating_sub(self.prompt_length().saturating_sub(1));
        let mut pieces = Vec::new();
        for Piece { layers, rows } in &self.pieces {
            let count = rows.len().min(length);
            if count == 0 {
                break;
            }
            pieces.push(Piece { layers: layers.clone(), rows: rows.start..rows.start + count });
            length -= count;
        }
        Self { pieces, prompt: self.prompt.clone() }
    }

    fn layer(&self, index: usize) -> Result<Vec<Tensor>> {
        self.pieces.iter().map(|Piece { layers, rows }| layers[index].narrow(0, rows.start, rows.len())).collect()
    }

    fn followed_by(&self, layers: Vec<Tensor>, rows: usize) -> Self {
        let added = Piece { layers: layers.into(), rows: 0..rows };
        Self { pieces: self.pieces.iter().cloned().chain([added]).collect(), prompt: self.prompt.clone() }
    }
}

/// The pasts of a batch's inputs, while a pass adds their new rows, layer by layer.
pub(super) struct GrowingPasts<'a> {
    inputs: Vec<GrowingPast<'a>>,
}

struct GrowingPast<'a> {
    past: &'a PastKeyValues,
    /// Where its new rows are in the batch.
    rows: Range<usize>,
    added: Vec<Tensor>,
}

impl<'a> GrowingPasts<'a> {
    /// Takes each input's past, and its number of new rows.
    pub(super) fn new(pasts: impl Iterator<Item = (&'a PastKeyValues, usize)>) -> Self {
        let mut inputs = Vec::new();
        let mut start = 0;
        for (past, count) in pasts {
            inputs.push(GrowingPast { past, rows: start..start + count, added: Vec::new() });
            start += count;
        }
        Self { inputs }
    }

    /// Takes the next layer's keys and values for the new rows, and gives all those that its attention sees.
    pub(super) fn add_layer(&mut self, keys_values: &Tensor) -> Result<Tensor> {
        let mut seen = Vec::new();
        for GrowingPast { past, rows, added } in &mut self.inputs {
            // A copy, so that keeping it does not keep the whole batch's.
            let own = keys_values.narrow(0, rows.start, rows.len())?.force_contiguous()?;
            seen.extend(past.layer(added.len())?);
            seen.push(own.clone());
            added.push(own);
        }
        Tensor::cat(&seen, 0)
    }

    /// Where so many of each input's last rows are in the batch.
    pub(super) fn last_rows(&self, counts: impl Iterator<Item = usize>) -> Vec<usize> {
        self.inputs.iter().zip(counts).flat_map(|(input, count)| input.rows.end - count..input.rows.end).collect()
    }

    pub(super) fn finish(self) -> Vec<PastKeyValues> {
        self.inputs.into_iter().map(|input| input.past.followed_by(input.added, input.rows.len())).collect()
    }
}

/// The end of an earlier input: the rows that it could not take from one before it.
struct InputTail {
    /// Of the whole input.
    ids: Vec<u32>,
    piece: Piece,
    last_used: u64,
}

impl InputTail {
    /// The position in the input of its first row.
    fn start(&self) -> usize {
        self.ids.len() - self.piece.rows.len()
    }
}

/// A tail that holds some rows of a new input.
struct Overlap<'a> {
    tail: &'a mut InputTail,
    /// The number of leading subwords that the two inputs have in common.
    shared: usize,
}

/// Recent inputs, within a budget. Each candidate uses the last accepted step, which therefore stays, as a prompt does.
pub(crate) struct Reuse {
    tails: Vec<InputTail>,
    most_subwords: usize,
    clock: u64,
}

impl Reuse {
    pub(crate) fn new(most_subwords: usize) -> Self {
        Self { tails: Vec::new(), most_subwords, clock: 0 }
    }

    pub(crate) fn most_subwords(&self) -> usize {
        self.most_subwords
    }

    /// The past of as many of these subwords as are known.
    pub(crate) fn recall(&mut self, ids: &[u32]) -> PastKeyValues {
        let mut overlaps = Vec::new();
        for tail in &mut self.tails {
            let shared = tail.ids.iter().zip(ids).take_while(|(left, right)| left == right).count();
            if shared > tail.start() {
                overlaps.push(Overlap { tail, shared });
            }
        }
        let mut past = PastKeyValues::default();
        let mut known: usize = 0;
        loop {
            // Of the tails that hold the next row, the one that goes furthest.
            let holding = overlaps.iter_mut().filter(|overlap| (overlap.tail.start()..overlap.shared).contains(&known));
            let Some(Overlap { tail, shared }) = holding.max_by_key(|overlap| overlap.shared) else { return past };
            let rows = known - tail.start()..*shared - tail.start();
            past.pieces.push(Piece { layers: tail.piece.layers.clone(), rows });
            tail.last_used = self.clock;
            known = *shared;
        }
    }

    /// Takes inputs with the pasts that one pass gave for them.
    pub(crate) fn keep<'a>(&mut self, inputs: impl Iterator<Item = (&'a [u32], &'a PastKeyValues)>) {
        for (ids, past) in inputs.filter(|(_, past)| !past.has_prompt()) {
            if let Some(piece) = past.pieces.last() {
                self.tails.push(InputTail { ids: ids.into(), piece: piece.clone(), last_used: self.clock });
            }
        }
        self.clock += 1;
        // Rows are useless without those before them, so among equals the later ones go first.
        self.tails.sort_by_key(|tail| (Reverse(tail.last_used), tail.start()));
        let mut total = 0;
        self.tails.retain(|tail| {
            total += tail.piece.rows.len();
            total <= self.most_subwords
        });
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    /// Has a decoder whose keys are its subwords read the input. Gives the number of subwords reused.
    fn read(reuse: &mut Reuse, ids: &[u32]) -> usize {
        let recalled = reuse.recall(&ids[..ids.len() - 1]);
        let new = &ids[recalled.len()..];
        let past = recalled.followed_by(vec![Tensor::new(new, &Device::Cpu).unwrap()], new.len());
        for length in 1..=ids.len() {
            let keys = Tensor::cat(&past.cut(length).layer(0).unwrap(), 0).unwrap();
            assert_eq!(keys.to_vec1::<u32>().unwrap(), ids[..length]);
        }
        reuse.keep([(ids, &past)].into_iter());
        recalled.len()
    }

    #[test]
    fn a_past_is_pieced_together_from_the_inputs_that_start_alike() {
        let mut reuse = Reuse::new(100);
        assert_eq!(read(&mut reuse, &[1, 2, 3, 4, 5]), 0);
        assert_eq!(read(&mut reuse, &[1, 2, 6, 7, 8]), 2);
        assert_eq!(read(&mut reuse, &[1, 2, 6, 7, 9, 9]), 4);
        assert_eq!(read(&mut reuse, &[1, 2, 3, 4, 5]), 4);
        assert_eq!(read(&mut reuse, &[0, 2, 3, 4, 5]), 0);
    }

    #[test]
    fn the_budget_drops_what_was_used_longest_ago() {
        let mut reuse = Reuse::new(7);
        for ids in [[1, 1, 1], [2, 2, 2], [1, 1, 4], [3, 3, 3]] {
            read(&mut reuse, &ids);
        }
        assert_eq!([[1, 1, 4], [2, 2, 2], [3, 3, 3]].map(|ids| reuse.recall(&ids).len()), [3, 0, 3]);
        let mut none = Reuse::new(0);
        assert_eq!([0, 1].map(|_| read(&mut none, &[1, 2, 3])), [0, 0]);
    }
}
