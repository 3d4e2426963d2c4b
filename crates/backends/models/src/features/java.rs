//! The input of the models that name a Java method.

use std::fmt::Write;
use std::num::NonZeroUsize;

use distract_core::{Query, excerpt};
use distract_syntax::{Extractor, Method, PathContext, name_parts};
use serde::Deserialize;

use super::rows::{Refusal, Rows};
use super::vocabulary::{PADDING, Symbols, Table, stable_hash};

/// The most nodes in a path.
const PATH_NODES: usize = 9;

/// code2vec's input. A row is a terminal, a whole path and a terminal.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WholeContexts {
    pub max_contexts: NonZeroUsize,
}

impl WholeContexts {
    pub fn encode(&self, query: &Query<'_>, symbols: &mut impl Symbols) -> Result<Rows, Refusal> {
        let method = parse(query, Extractor::Code2Vec)?;
        let mut ids = Vec::new();
        let mut hashed_path = String::new();
        for PathContext { left, path, right } in chosen(&method, self.max_contexts) {
            hashed_path.clear();
            write!(hashed_path, "{}", java_hash(path)).expect("a string takes any text");
            let row = [
                symbols.id(Table::Tokens, left),
                symbols.id(Table::Paths, &hashed_path),
                symbols.id(Table::Tokens, right),
            ];
            // code2vec takes a context with nothing known in it for padding.
            if row != [PADDING; 3] {
                ids.extend(row);
            }
        }
        if ids.is_empty() {
            return Err(Refusal::new("the model knows none of its path contexts"));
        }
        Ok(Rows { width: 3, ids })
    }

    /// A name's id, or padding for one that the model cannot give.
    pub fn label(name: &str, symbols: &mut impl Symbols) -> u32 {
        symbols.id(Table::Names, &name_parts(name).join("|"))
    }
}

/// code2seq's input. A row is the subtokens of one terminal, those of the other, and then the nodes of the path.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitContexts {
    pub max_contexts: NonZeroUsize,
    pub max_subtokens: NonZeroUsize,
    pub max_name_parts: NonZeroUsize,
}

impl SplitContexts {
    pub fn encode(&self, query: &Query<'_>, symbols: &mut impl Symbols) -> Result<Rows, Refusal> {
        let method = parse(query, Extractor::Code2Seq)?;
        let subtokens = self.max_subtokens.get();
        let mut ids = Vec::new();
        let mut fill = |table: Table, text: &str, slots: usize| {
            let end = ids.len() + slots;
            ids.extend(text.split('|').take(slots).map(|part| symbols.id(table, part)));
            ids.resize(end, PADDING);
        };
        for PathContext { left, path, right } in chosen(&method, self.max_contexts) {
            fill(Table::Tokens, left, subtokens);
            fill(Table::Tokens, right, subtokens);
            fill(Table::Paths, path, PATH_NODES);
        }
        Ok(Rows { width: 2 * subtokens + PATH_NODES, ids })
    }

    /// The ids of a name's subtokens. Padding follows them, and marks the end of the name.
    pub fn label(&self, name: &str, symbols: &mut impl Symbols) -> Vec<u32> {
        let mut ids: Vec<u32> = name_parts(name).iter().map(|part| symbols.id(Table::Names, part)).collect();
        ids.resize(self.max_name_parts.get(), PADDING);
        ids
    }
}

/// Subtokens as a Java name: `set`, `rim` and `color` give `setRimColor`.
pub(crate) fn camel_case<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut name = String::new();
    for part in parts {
        let mut letters = part.chars();
        if !name.is_empty() {
            name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        }
        name.extend(letters);
    }
    name
}

fn parse(query: &Query<'_>, extractor: Extractor) -> Result<Method, Refusal> {
    let method = Method::read(query.code, extractor).map_err(|cause| Refusal::new(cause.to_string()))?;
    match query.name {
        Some(name) if name != method.name => {
            Err(Refusal::new(format!("the method is not named {}", excerpt(name, 80))))
        }
        _ => Ok(method),
    }
}

/// Past the limit, the contexts with the lowest hashes. A context's rank depends on nothing else in the method, so
/// removing a unit never reshuffles the others, as the authors' random choice does.
fn chosen(method: &Method, limit: NonZeroUsize) -> Vec<PathContext<'_>> {
    let mut contexts: Vec<_> = method.contexts().collect();
    if contexts.len() > limit.get() {
        contexts.sort_by_cached_key(|context| stable_hash([context.left, context.path, context.right]));
        contexts.truncate(limit.get());
    }
    contexts
}

/// Java's `String.hashCode`, by which code2vec's vocabulary knows a path. Paths are ASCII.
fn java_hash(path: &str) -> i32 {
    let extend = |hash: i32, bytes: &[u8]| {
        bytes.iter().fold(hash, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
    };
    // The hash of each eight bytes does not wait for that of the bytes before them.
    let (blocks, rest) = path.as_bytes().as_chunks::<8>();
    let join = |hash: i32, block: &[u8; 8]| hash.wrapping_mul(31_i32.wrapping_pow(8)).wrapping_add(extend(0, block));
    extend(blocks.iter().fold(0, join), rest)
}
