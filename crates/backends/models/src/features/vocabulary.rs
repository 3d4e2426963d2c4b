//! From symbols to the rows of embedding tables.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Row 0 of every table. It also stands for an unknown symbol where the table has no buckets.
pub const PADDING: u32 = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Table {
    /// Tokens, or their subtokens.
    Tokens,
    /// Whole paths, or their nodes.
    Paths,
    /// Methods' names, or their subtokens.
    Names,
}

/// Gives symbols their ids. Featurisers are generic over it, so that counting sees exactly what encoding will.
pub trait Symbols {
    fn id(&mut self, table: Table, symbol: &str) -> u32;
}

/// A table's rows are padding, then its symbols in order, then buckets that unknown symbols are hashed into.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    symbols: Vec<String>,
    #[serde(default)]
    buckets: u32,
    #[serde(skip)]
    ids: FxHashMap<String, u32>,
}

/// A checkpoint's `vocabulary.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "BTreeMap<Table, Listing>")]
pub struct Vocabulary(BTreeMap<Table, Listing>);

impl From<BTreeMap<Table, Listing>> for Vocabulary {
    fn from(mut tables: BTreeMap<Table, Listing>) -> Self {
        for listing in tables.values_mut() {
            listing.ids = listing.symbols.iter().cloned().zip(1..).collect();
        }
        Self(tables)
    }
}

impl Vocabulary {
    /// The number of rows that the table's weights have.
    pub fn rows(&self, table: Table) -> usize {
        1 + self.0.get(&table).map_or(0, |listing| listing.symbols.len() + listing.buckets as usize)
    }

    /// The first has the id 1.
    pub fn symbols(&self, table: Table) -> &[String] {
        self.0.get(&table).map_or(&[], |listing| &listing.symbols)
    }
}

impl Symbols for &Vocabulary {
    fn id(&mut self, table: Table, symbol: &str) -> u32 {
        let Some(listing) = self.0.get(&table) else { return PADDING };
        if let Some(&id) = listing.ids.get(symbol) {
            return id;
        }
        if listing.buckets == 0 {
            return PADDING;
        }
        let first_bucket = 1 + listing.symbols.len() as u32;
        first_bucket + (stable_hash([symbol]) % u64::from(listing.buckets)) as u32
    }
}

/// FNV-1a with a final mix. Shipped weights depend on it, so it can never change.
pub(crate) fn stable_hash<'a>(texts: impl IntoIterator<Item = &'a str>) -> u64 {
    let bytes = texts.into_iter().flat_map(|text| text.bytes().chain([0xff]));
    let hash =
        bytes.fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    let mixed = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 29)
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableSize {
    pub symbols: usize,
    #[serde(default)]
    pub buckets: u32,
}

/// How often each symbol occurs in a corpus.
#[derive(Debug, Default)]
pub struct Counts(BTreeMap<Table, FxHashMap<String, u64>>);

impl Symbols for Counts {
    fn id(&mut self, table: Table, symbol: &str) -> u32 {
        let counts = self.0.entry(table).or_default();
        match counts.get_mut(symbol) {
            Some(count) => *count += 1,
            None => {
                counts.insert(symbol.into(), 1);
            }
        }
        PADDING
    }
}

impl Counts {
    /// The commonest symbols of each table, with ties in alphabetical order.
    pub fn into_vocabulary(mut self, sizes: &BTreeMap<Table, TableSize>) -> Vocabulary {
        let listings = sizes.iter().map(|(&table, size)| {
            let mut counted: Vec<_> = self.0.remove(&table).unwrap_or_default().into_iter().collect();
            counted.sort_unstable_by(|(left, left_count), (right, right_count)| {
                right_count.cmp(left_count).then_with(|| left.cmp(right))
            });
            let symbols = counted.into_iter().take(size.symbols).map(|(symbol, _)| symbol).collect();
            (table, Listing { symbols, buckets: size.buckets, ids: FxHashMap::default() })
        });
        listings.collect::<BTreeMap<_, _>>().into()
    }
}
