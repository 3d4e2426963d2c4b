//! Between texts and subwords, through the server's tokenizer. Each answer costs a request, and so is remembered.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::client::locked;
use crate::dialect::Scorer;

/// It bounds the memory, however long the study.
const MOST_REMEMBERED: usize = 50_000;

/// The results of a function that is slow to call.
pub(crate) struct Memo<Key, Output>(Mutex<HashMap<Key, Output>>);

impl<Key, Output> Default for Memo<Key, Output> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash, Output: Clone> Memo<Key, Output> {
    pub(crate) fn get_or(&self, key: Key, compute: impl FnOnce() -> Result<Output>) -> Result<Output> {
        if let Some(known) = locked(&self.0).get(&key) {
            return Ok(known.clone());
        }
        let output = compute()?;
        self.insert(key, output.clone());
        Ok(output)
    }

    pub(crate) fn insert(&self, key: Key, output: Output) {
        let mut known = locked(&self.0);
        if known.len() == MOST_REMEMBERED {
            known.clear();
        }
        known.insert(key, output);
    }
}

#[derive(Default)]
pub(crate) struct Vocabulary {
    ids: Memo<String, Vec<u32>>,
    texts: Memo<Vec<u32>, String>,
}

impl Vocabulary {
    /// What these subwords add to a text. Alone, SentencePiece would drop their leading space.
    pub(crate) fn continuation_text(&self, scorer: &dyn Scorer, ids: &[u32]) -> Result<String> {
        let decode = |ids: &[u32]| self.texts.get_or(ids.into(), || scorer.detokenize(ids));
        let start = self.tokenize(scorer, "a")?;
        let whole = decode(&[&start, ids].concat())?;
        Ok(whole.strip_prefix(&decode(&start)?).context("the server cannot decode its subwords")?.into())
    }

    /// Subwords that add exactly this to a text, if the tokenizer gives any. Alone, SentencePiece would add a space.
    pub(crate) fn continuation_ids(&self, scorer: &dyn Scorer, text: &str) -> Result<Option<Vec<u32>>> {
        for start in ["", "\n", "a"] {
            let whole = self.tokenize(scorer, &[start, text].concat())?;
            if let Some(ids) = whole.strip_prefix(&self.tokenize(scorer, start)?[..])
                && self.continuation_text(scorer, ids)? == text
            {
                return Ok(Some(ids.into()));
            }
        }
        Ok(None)
    }

    fn tokenize(&self, scorer: &dyn Scorer, text: &str) -> Result<Vec<u32>> {
        self.ids.get_or(text.into(), || if text.is_empty() { Ok(Vec::new()) } else { scorer.tokenize(text) })
    }
}
