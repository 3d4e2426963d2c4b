//! Both forms of attention against its definition.

use candle_core::{Device, Tensor};
use distract_core::Dtype;
use distract_kernels::{DistanceBias, Heads, Scoring, Sequence};

use super::attention::Attention;
use super::padded_attention::PaddedAttention;
use crate::engine::{Engine, to_values};

const REACH: isize = 9;

/// Values between -2 and 2, with no pattern that a wrong index would match.
fn noise(count: usize, seed: usize) -> Vec<f32> {
    (0..count).map(|index| ((index + 7919 * seed) as f64).powf(1.5).sin() as f32 * 2.0).collect()
}

fn bias(head: usize, distance: isize) -> f32 {
    (head as f32 + 0.7 * distance as f32).sin() * 3.0
}

/// A batch, with its inputs.
struct Case {
    heads: Heads,
    scoring: Scoring,
    sequences: Vec<Sequence>,
    queries: Vec<f32>,
    keys_values: Vec<f32>,
}

impl Case {
    fn new(heads: Heads, scoring: Scoring, lengths: &[[usize; 2]]) -> Self {
        let sequences: Vec<Sequence> = lengths.iter().map(|&[queries, keys]| Sequence { queries, keys }).collect();
        let queries: usize = sequences.iter().map(|sequence| sequence.queries).sum();
        let keys: usize = sequences.iter().map(|sequence| sequence.keys).sum();
        Self {
            heads,
            scoring,
            sequences,
            queries: noise(queries * heads.queries * heads.size, 1),
            keys_values: noise(keys * 2 * heads.keys * heads.size, 2),
        }
    }

    fn run(&self, forward: impl Fn(&Tensor, &Tensor) -> candle_core::Result<Tensor>) -> Vec<f32> {
        let Heads { queries, keys, size, .. } = self.heads;
        let queries = Engine::default().matrix(self.queries.clone(), queries * size).unwrap();
        let keys_values = Engine::default().matrix(self.keys_values.clone(), 2 * keys * size).unwrap();
        to_values(&forward(&queries, &keys_values).unwrap()).unwrap()
    }

    fn on(&self, engine: &Engine) -> Vec<f32> {
        let attention = Attention::with_scoring(engine, self.heads, &self.scoring, self.sequences.clone()).unwrap();
        self.run(|queries, keys_values| attention.forward(queries, keys_values))
    }

    fn by_definition(&self) -> Vec<f64> {
        let Heads { queries: heads, keys: key_heads, size, causal } = self.heads;
        let scale = self.scoring.scale.map_or(1.0 / (size as f64).sqrt(), f64::from);
        let mut queries = self.queries.chunks(size);
        let mut keys_values = self.keys_values.chunks(2 * key_heads * size);
        let mut output = Vec::new();
        for sequence in &self.sequences {
            let rows: Vec<&[f32]> = keys_values.by_ref().take(sequence.keys).collect();
            let first_position = if causal { sequence.keys - sequence.queries } else { 0 };
            for (index, query) in queries.by_ref().take(sequence.queries * heads).enumerate() {
                let head = index % heads;
                let column = head / (heads / key_heads) * size;
                let mut total = 0.0;
                let mut mixed = vec![0.0; size];
                for (key, row) in rows.iter().enumerate() {
                    let distance = key as isize - (first_position + index / heads) as isize;
                    let is_too_far = self.scoring.window.is_some_and(|window| distance.unsigned_abs() >= window);
                    if is_too_far || (causal && distance > 0) {
                        continue;
                    }
                    let product: f64 = query.iter().zip(&row[column..]).map(|(a, b)| f64::from(a * b)).sum();
                    let term = self.scoring.bias.as_ref().map_or(0.0, |_| bias(head, distance.clamp(-REACH, REACH)));
                    let weight = (product * scale + f64::from(term)).exp();
                    total += weight;
                    for (mixed, &value) in mixed.iter_mut().zip(&row[key_heads * size + column..]) {
                        *mixed += weight * f64::from(value);
                    }
                }
                output.extend(mixed.iter().map(|mixed| mixed / total));
            }
        }
        output
    }

    fn check(&self) {
        let plain = Engine::plain(Device::Cpu, Dtype::F32);
        let cut = PaddedAttention::new(&plain, self.heads, &self.scoring, &self.sequences, 3000).unwrap();
        let in_blocks = self.run(|queries, keys_values| cut.forward(queries, keys_values));
        let expected = self.by_definition();
        for (form, found) in [("tuned", self.on(&Engine::default())), ("plain", self.on(&plain)), ("cut", in_blocks)] {
            assert_eq!(found.len(), expected.len());
            let is_close = found.iter().zip(&expected).all(|(&found, right)| (f64::from(found) - right).abs() < 3e-5);
            assert!(is_close, "{form}: {:?}, {:?}", self.heads, self.scoring);
        }
    }
}

fn scorings(heads: usize) -> [Scoring; 5] {
    let bias = Some(DistanceBias::new(heads, REACH as usize, bias));
    [
        Scoring::default(),
        Scoring { window: Some(1), ..Scoring::default() },
        Scoring { window: Some(21), ..Scoring::default() },
        Scoring { scale: Some(0.5), window: None, bias: bias.clone() },
        Scoring { scale: Some(0.1), window: Some(13), bias },
    ]
}

#[test]
fn every_scoring_matches_the_definition() {
    for causal in [false, true] {
        for (keys, size) in [(4, 1), (4, 12), (2, 7), (1, 40)] {
            for scoring in scorings(4) {
                let lengths = [[70, 70], [1, 1], [1, 37], [19, 50], [5, 5]];
                Case::new(Heads { queries: 4, keys, size, causal }, scoring, &lengths).check();
            }
        }
    }
}

#[test]
fn cross_attention_may_have_more_queries_than_keys() {
    let scoring = Scoring { scale: Some(1.0), ..Scoring::default() };
    Case::new(Heads::bidirectional(3, 24), scoring.clone(), &[[60, 3], [1, 90], [7, 1]]).check();
    Case::new(Heads::bidirectional(3, 24), scoring, &[[2, 9], [2, 9]]).check();
}

#[test]
fn a_causal_row_has_the_same_bits_whichever_rows_are_computed_with_it() {
    const LENGTH: usize = 300;
    let heads = Heads { queries: 4, keys: 2, size: 12, causal: true };
    let width = heads.queries * heads.size;
    for scoring in scorings(4) {
        let whole = Case::new(heads, scoring.clone(), &[[LENGTH, LENGTH]]);
        let expected = whole.on(&Engine::default());
        for rows in [0..1, 40..41, 299..300, 3..20, 17..290] {
            let values = rows.start * width..rows.end * width;
            let mut part = Case::new(heads, scoring.clone(), &[[rows.len(), rows.end]]);
            part.queries = whole.queries[values.clone()].into();
            assert_eq!(part.on(&Engine::default()), expected[values], "{rows:?}, {scoring:?}");
        }
    }
}
