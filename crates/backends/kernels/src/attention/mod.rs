//! Attention in one kernel: scores, softmax and mixing for a few queries at a time, whose scores stay in the cache.
//!
//! Each lane of a vector holds a different query. So a head of any size fills the vectors, and a softmax needs no sum
//! across them.

mod exp;
mod steps;

use std::cell::RefCell;

use rayon::prelude::*;

use self::steps::{Exponentiate, MOST_QUERIES, Mix, STRIP, Score, Visible};
use crate::aligned::Aligned;
use crate::processor::{Processor, Widest, has_32_registers};
use crate::{Heads, Scoring, Sequence};

/// Multi-head attention within each sequence of a packed batch. Each row of `keys_values` is a key and then a value.
///
/// Unseen keys get weights of exactly zero, so later rows never change a causal row's bits.
pub fn attend(
    heads: Heads,
    scoring: &Scoring,
    sequences: &[Sequence],
    queries: &[f32],
    keys_values: &[f32],
) -> Vec<f32> {
    attend_on(Widest, heads, scoring, sequences, queries, keys_values)
}

pub(crate) fn attend_on(
    processor: impl Processor,
    heads: Heads,
    scoring: &Scoring,
    sequences: &[Sequence],
    mut queries: &[f32],
    mut keys_values: &[f32],
) -> Vec<f32> {
    let width = heads.queries * heads.size;
    let mut output = vec![0.0; queries.len()];
    let mut pieces = output.chunks_mut(width / heads.keys);
    let mut tasks = Vec::with_capacity(sequences.len() * heads.keys);
    for &sequence in sequences {
        let first = tasks.len();
        tasks.extend((0..heads.keys).map(|head| HeadTask {
            heads,
            scoring,
            sequence,
            head,
            queries,
            keys_values,
            output: Vec::with_capacity(sequence.queries),
        }));
        for _ in 0..sequence.queries {
            tasks[first..].iter_mut().zip(&mut pieces).for_each(|(task, piece)| task.output.push(piece));
        }
        queries = &queries[sequence.queries * width..];
        keys_values = &keys_values[sequence.keys * 2 * heads.keys * heads.size..];
    }
    tasks.into_par_iter().for_each(|task| SCRATCH.with_borrow_mut(|scratch| task.run(processor, scratch)));
    output
}

/// One head of keys in one sequence, with the group of query heads that it serves.
struct HeadTask<'a> {
    heads: Heads,
    scoring: &'a Scoring,
    sequence: Sequence,
    head: usize,
    /// From the sequence's first row on.
    queries: &'a [f32],
    keys_values: &'a [f32],
    /// The group's piece of each row.
    output: Vec<&'a mut [f32]>,
}

/// What a lane holds.
struct Query {
    row: usize,
    /// Which of the group's heads.
    member: usize,
}

#[derive(Default)]
struct Scratch {
    /// The head's keys, cut into strips of columns. Each strip has a row for each key.
    keys: Vec<[f32; STRIP]>,
    values: Vec<[f32; STRIP]>,
    /// One query head's bias, by falling distance, so that neighbouring queries have neighbouring terms.
    bias: Vec<f32>,
    /// A row of lanes for each column of the head: first of the queries, and then of the output.
    columns: Aligned,
    /// A row of lanes for each key.
    scores: Aligned,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl HeadTask<'_> {
    fn run(mut self, processor: impl Processor, scratch: &mut Scratch) {
        let lanes = processor.lanes();
        let together = if has_32_registers(lanes) { 2 * lanes } else { lanes };
        let group = self.heads.queries / self.heads.keys;
        let rows = self.sequence.queries;
        self.cut_into_strips(self.head, &mut scratch.keys);
        self.cut_into_strips(self.heads.keys + self.head, &mut scratch.values);
        let mut queries = Vec::with_capacity(together);
        for member in 0..group {
            self.lay_out_bias(self.head * group + member, &mut scratch.bias);
            for row in 0..rows {
                queries.push(Query { row, member });
                // The heads of a group share vectors, unless each has a bias of its own.
                let is_last = row + 1 == rows && (member + 1 == group || self.scoring.bias.is_some());
                if queries.len() < together && !is_last {
                    continue;
                }
                match (lanes, queries.len() > lanes) {
                    (16, true) => self.attend::<2, 32>(processor, &queries, scratch),
                    (16, false) => self.attend::<1, 16>(processor, &queries, scratch),
                    (8, _) => self.attend::<1, 8>(processor, &queries, scratch),
                    _ => self.attend::<2, 8>(processor, &queries, scratch),
                }
                queries.clear();
            }
        }
    }

    /// The rows in a strip. The last keys that are scored together may overhang the sequence.
    fn padded_keys(&self) -> usize {
        self.sequence.keys.next_multiple_of(STRIP)
    }

    /// `place` counts the heads in a row of `keys_values`. What pads a strip is arbitrary, and never reaches the output.
    fn cut_into_strips(&self, place: usize, strips: &mut Vec<[f32; STRIP]>) {
        let Heads { keys: key_heads, size, .. } = self.heads;
        let stride = 2 * key_heads * size;
        let rows = self.padded_keys();
        strips.resize(strips.len().max(size.div_ceil(STRIP) * rows), [0.0; STRIP]);
        for (strip, rows) in strips.chunks_mut(rows).take(size.div_ceil(STRIP)).enumerate() {
            let mut source = &self.keys_values[place * size + strip * STRIP..];
            for row in &mut rows[..self.sequence.keys] {
                match source.first_chunk() {
                    Some(columns) => *row = *columns,
                    None => row[..source.len()].copy_from_slice(source),
                }
                source = source.get(stride..).unwrap_or_default();
            }
        }
    }

    /// The term for a row of queries and a key is then at `row + padded_keys - key`.
    fn lay_out_bias(&self, head: usize, terms: &mut Vec<f32>) {
        let Some(bias) = &self.scoring.bias else { return };
        let first = self.sequence.position(0, self.heads);
        let keys = self.padded_keys();
        terms.clear();
        terms.extend((0..keys + self.sequence.queries + MOST_QUERIES).map(|index| bias.get(head, first + index, keys)));
    }

    fn visible(&self, queries: &[Query]) -> Visible {
        let keys = self.sequence.keys;
        // Spare lanes see every key, with scores of zero.
        let mut visible = Visible {
            starts: [0.0; MOST_QUERIES],
            ends: [keys as f32; MOST_QUERIES],
            to_any: 0..keys,
            to_all: 0..keys,
        };
        if !self.heads.causal && self.scoring.window.is_none() {
            return visible;
        }
        visible.to_any = self.scoring.visible(self.heads, self.sequence, queries[0].row);
        for (lane, query) in queries.iter().enumerate() {
            let own = self.scoring.visible(self.heads, self.sequence, query.row);
            visible.starts[lane] = own.start as f32;
            visible.ends[lane] = own.end as f32;
            visible.to_any = visible.to_any.start.min(own.start)..visible.to_any.end.max(own.end);
            visible.to_all = visible.to_all.start.max(own.start)..visible.to_all.end.min(own.end);
        }
        visible
    }

    /// `WIDTH` is the lanes of all the vectors.
    fn attend<const VECTORS: usize, const WIDTH: usize>(
        &mut self,
        processor: impl Processor,
        queries: &[Query],
        scratch: &mut Scratch,
    ) {
        assert_eq!(WIDTH, VECTORS * processor.lanes());
        let Heads { queries: heads, keys: key_heads, size, .. } = self.heads;
        let padded_keys = self.padded_keys();
        let columns = scratch.columns.first(size.next_multiple_of(STRIP) * WIDTH);
        let scores = scratch.scores.first(padded_keys * WIDTH);
        let first_head = self.head * (heads / key_heads);
        if queries.len() < WIDTH {
            columns.fill(0.0);
        }
        for (lane, query) in (0..WIDTH).zip(queries) {
            let values = &self.queries[(query.row * heads + first_head + query.member) * size..][..size];
            write_lane::<WIDTH>(values, columns, lane);
        }

        let visible = &self.visible(queries);
        let largest = &processor.run(Score::<VECTORS> {
            queries: &columns[..size * WIDTH],
            keys: &scratch.keys,
            padded_keys,
            scale: self.scoring.scale(self.heads),
            bias: self.scoring.bias.as_ref().map(|_| &scratch.bias[queries[0].row..]),
            visible,
            scores,
        });
        let shares = &processor.run(Exponentiate::<VECTORS> { scores, keys: visible.to_any.clone(), largest });
        let weights = &*scores;
        for (strip, output) in columns.chunks_mut(STRIP * WIDTH).enumerate() {
            let values = &scratch.values[strip * padded_keys..];
            let keys = visible.to_any.clone();
            match size - strip * STRIP {
                ..=4 => processor.run(Mix::<VECTORS, 4> { weights, shares, values, keys, output }),
                5..=8 => processor.run(Mix::<VECTORS, 8> { weights, shares, values, keys, output }),
                _ => processor.run(Mix::<VECTORS, STRIP> { weights, shares, values, keys, output }),
            }
        }

        for (lane, query) in (0..WIDTH).zip(queries) {
            read_lane::<WIDTH>(columns, lane, &mut self.output[query.row][query.member * size..][..size]);
        }
    }
}

/// Four values at a time, because with small heads the loop would otherwise cost more than its body.
#[inline(always)]
fn write_lane<const WIDTH: usize>(values: &[f32], columns: &mut [f32], lane: usize) {
    let (columns, _) = columns.as_chunks_mut::<WIDTH>();
    let (fours, rest) = values.as_chunks::<4>();
    for (columns, values) in columns.as_chunks_mut::<4>().0.iter_mut().zip(fours) {
        columns.iter_mut().zip(values).for_each(|(column, &value)| column[lane] = value);
    }
    columns[4 * fours.len()..].iter_mut().zip(rest).for_each(|(column, &value)| column[lane] = value);
}

#[inline(always)]
fn read_lane<const WIDTH: usize>(columns: &[f32], lane: usize, values: &mut [f32]) {
    let (columns, _) = columns.as_chunks::<WIDTH>();
    let (fours, rest) = values.as_chunks_mut::<4>();
    for (values, columns) in fours.iter_mut().zip(columns.as_chunks::<4>().0) {
        *values = columns.each_ref().map(|column| column[lane]);
    }
    rest.iter_mut().zip(&columns[4 * fours.len()..]).for_each(|(value, column)| *value = column[lane]);
}
