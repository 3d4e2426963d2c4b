//! Noticing a function that returns one label with the probability of the other, as `(int(risk > 0.5), risk)` does.
//! That would turn round every change of score for the label 0.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use distract_core::excerpt;

use crate::function::reply::Reply;

/// Of two labels, the predicted one is seldom the less probable, and never every time.
#[derive(Default)]
pub(crate) struct Pairs {
    /// How many different labels the dataset has.
    pub(crate) dataset_labels: usize,
    /// For each of the first three labels: how often it was given, and its highest score.
    seen: BTreeMap<String, (usize, f64)>,
}

impl Pairs {
    /// Fails once one of two labels has been given `enough` times, and never with a score of a half.
    pub(crate) fn check<'a>(&mut self, replies: impl Iterator<Item = &'a Reply>, enough: usize) -> Result<()> {
        for reply in replies {
            if let Reply::Label(label, score) = reply
                && self.seen.len() <= 2
            {
                let (times, highest) = self.seen.entry(label.clone()).or_default();
                *times += 1;
                *highest = highest.max(*score);
            }
        }
        let has_two_classes = self.seen.len().max(self.dataset_labels) == 2;
        match self.seen.iter().find(|(_, (times, highest))| has_two_classes && *times >= enough && *highest < 0.5) {
            Some((label, (_, highest))) => bail!(
                "the function predicts \"{}\" with a score of at most {highest:.3}; the score in a pair must be the \
                 probability of that pair's own label, so return every label's, as in {{0: 1 - risk, 1: risk}}",
                excerpt(label, 60)
            ),
            None => Ok(()),
        }
    }
}
