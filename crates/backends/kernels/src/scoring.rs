//! Which keys a query sees, and how it scores them. Attention on a GPU follows the same rules.

use std::ops::Range;
use std::sync::Arc;

#[derive(Debug, Clone, Copy)]
pub struct Heads {
    pub queries: usize,
    /// Each serves a group of neighbouring query heads.
    pub keys: usize,
    pub size: usize,
    /// Whether a sequence's queries are its last rows, and see none after their own. Otherwise they are its first.
    pub causal: bool,
}

impl Heads {
    pub fn bidirectional(count: usize, width: usize) -> Self {
        Self { queries: count, keys: count, size: width / count, causal: false }
    }
}

/// How many rows of queries and of keys a sequence has.
///
/// In cross-attention the keys are another sequence's, so the heads are not causal and either number may be the larger.
#[derive(Debug, Clone, Copy)]
pub struct Sequence {
    pub queries: usize,
    pub keys: usize,
}

impl Sequence {
    pub fn whole(length: usize) -> Self {
        Self { queries: length, keys: length }
    }

    /// Where a row of queries stands among the keys.
    pub fn position(self, query: usize, heads: Heads) -> usize {
        if heads.causal { self.keys - self.queries + query } else { query }
    }
}

/// The default is the usual attention: to every key, scaled by the head's size, and with no bias.
#[derive(Debug, Clone, Default)]
pub struct Scoring {
    /// Multiplies the product of a query and a key, in place of one over the root of the head's size.
    pub scale: Option<f32>,
    /// A query sees only the keys that are fewer than this many positions away. It is at least 1.
    pub window: Option<usize>,
    /// Added after the scale.
    pub bias: Option<DistanceBias>,
}

impl Scoring {
    pub fn scale(&self, heads: Heads) -> f32 {
        self.scale.unwrap_or_else(|| (heads.size as f32).sqrt().recip())
    }

    /// The keys that a row of queries sees.
    pub fn visible(&self, heads: Heads, sequence: Sequence, query: usize) -> Range<usize> {
        let position = sequence.position(query, heads);
        let window = self.window.unwrap_or(usize::MAX);
        let end = if heads.causal { position + 1 } else { sequence.keys.min(position.saturating_add(window)) };
        (position + 1).saturating_sub(window)..end
    }
}

/// A term of the score for each query head and each distance, which is the key's position minus the query's.
#[derive(Debug, Clone)]
pub struct DistanceBias {
    values: Arc<[f32]>,
    reach: usize,
}

impl DistanceBias {
    /// `value` takes a head and a distance. A key that is further away than `reach` counts as being at `reach`.
    pub fn new(heads: usize, reach: usize, value: impl Fn(usize, isize) -> f32) -> Self {
        let mut values = Vec::new();
        for head in 0..heads {
            values.extend((-reach.cast_signed()..=reach.cast_signed()).map(|distance| value(head, distance)));
        }
        Self { values: values.into(), reach }
    }

    pub fn reach(&self) -> usize {
        self.reach
    }

    /// A row for each head, from `-reach` to `reach`.
    pub fn table(&self) -> &[f32] {
        &self.values
    }

    pub(crate) fn get(&self, head: usize, position: usize, key: usize) -> f32 {
        let column = (key + self.reach).saturating_sub(position).min(2 * self.reach);
        self.values[head * (2 * self.reach + 1) + column]
    }
}
