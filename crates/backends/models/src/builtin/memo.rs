//! Candidates that differ in text often encode alike, as when only a space has gone. They are computed once.

use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use distract_core::{Answer, Digest};
use rustc_hash::FxHashMap;

use super::parts::Encoded;
use crate::features::Rows;

/// Several times what the samples in flight ask between two of their steps.
const MOST_ANSWERS: usize = 16_384;

#[derive(Default)]
pub(super) struct Memo(Mutex<FxHashMap<u128, Answer>>);

impl Memo {
    /// An original, which has no target, is always computed, so that the noise floor measures the model.
    pub(super) fn answer<'a>(
        &self,
        batch: &[&Encoded<'a, Rows>],
        forward: impl Fn(&[&Encoded<'a, Rows>]) -> Result<Vec<Answer>>,
    ) -> Result<Vec<Answer>> {
        let key = |each: &&Encoded<'_, Rows>| {
            let input = Digest::key(bytemuck::cast_slice(&each.input.ids)).to_le_bytes();
            Some(Digest::key(&[&input, each.target?.as_bytes()].concat()))
        };
        let keys: Vec<Option<u128>> = batch.iter().map(key).collect();
        let mut answers: Vec<Option<Answer>> = keys.iter().map(|key| self.known().get(&(*key)?).cloned()).collect();
        let new: Vec<usize> = (0..batch.len()).filter(|&index| answers[index].is_none()).collect();
        if !new.is_empty() {
            let questions: Vec<_> = new.iter().map(|&index| batch[index]).collect();
            let given = forward(&questions)?;
            let mut known = self.known();
            if known.len() > MOST_ANSWERS {
                known.clear();
            }
            for (index, answer) in new.into_iter().zip(given) {
                if let Some(key) = keys[index] {
                    known.insert(key, answer.clone());
                }
                answers[index] = Some(answer);
            }
        }
        Ok(answers.into_iter().flatten().collect())
    }

    fn known(&self) -> MutexGuard<'_, FxHashMap<u128, Answer>> {
        self.0.lock().expect("nothing panics with the lock")
    }
}
