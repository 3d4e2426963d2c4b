//! The trees of texts that have just passed the gate, for a model that reads syntax and would otherwise parse them again.
//!
//! The gate and the model meet only through a query, which holds text, so the trees wait here. A tree depends on its
//! text alone, so nothing but time depends on whether one is found.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::Language;
use crate::parser::{Parsed, Wrapper, wrapped};

/// The texts of several batches. Some are never taken, because their answers were known.
const MOST_BYTES: usize = 1 << 17;

/// The language of the first tree that was asked for. Until then none is kept.
static WANTED: OnceLock<&str> = OnceLock::new();
static WAITING: LazyLock<Mutex<Waiting>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Waiting {
    /// By their texts, with the wrappers.
    trees: HashMap<String, Parsed>,
    /// Those of the texts.
    bytes: usize,
}

fn waiting() -> MutexGuard<'static, Waiting> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `parsed` is valid.
pub(crate) fn offer(language: &Language, parsed: &Parsed) {
    if WANTED.get() != Some(&language.name) {
        return;
    }
    let mut waiting = waiting();
    if waiting.bytes > MOST_BYTES {
        *waiting = Waiting::default();
    }
    if waiting.trees.insert(parsed.text.clone(), parsed.clone()).is_none() {
        waiting.bytes += parsed.text.len();
    }
}

/// What [`Parsed::valid`] would give, if the gate has offered it.
pub(crate) fn take(language: &Language, wrapper: Wrapper, code: &str) -> Option<Parsed> {
    if *WANTED.get_or_init(|| language.name) != language.name {
        return None;
    }
    let text = wrapped(wrapper, code);
    let mut waiting = waiting();
    let parsed = waiting.trees.remove(&text)?;
    waiting.bytes -= text.len();
    // Another wrapper may have given the same text.
    (parsed.code() == code).then_some(parsed)
}
