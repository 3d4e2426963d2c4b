//! What a function says about one program.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use distract_core::{Answer, Labels, Prediction};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    /// Each label with its probability.
    Probabilities(Vec<(String, f64)>),
    /// The likeliest label with its probability.
    Label(String, f64),
    /// Why it cannot read the program.
    Invalid(String),
}

fn probability_of(label: &str, probabilities: &[(String, f64)]) -> Option<f64> {
    probabilities.iter().find(|(name, _)| name == label).map(|&(_, probability)| probability)
}

impl Reply {
    /// `target` is the label whose probability is wanted too.
    pub(crate) fn answer(&self, target: Option<&str>) -> Result<Answer> {
        let probabilities = match self {
            Self::Invalid(reason) => return Ok(Answer::invalid(reason)),
            Self::Label(label, score) => &vec![(label.clone(), *score)],
            Self::Probabilities(probabilities) => probabilities,
        };
        // Of two that are equally likely, the first wins, as with an argmax.
        let best = probabilities.iter().reduce(|best, other| if other.1 > best.1 { other } else { best });
        let (label, score) = best.cloned().context("the model gave no label")?;
        let target_score = target.and_then(|target| probability_of(target, probabilities));
        Ok(Answer::Prediction(Prediction { label, score, target_score }))
    }

    /// The largest probability. `None` for a refusal.
    pub(crate) fn score(&self) -> Option<f64> {
        match self {
            Self::Probabilities(probabilities) => probabilities.iter().map(|&(_, score)| score).reduce(f64::max),
            Self::Label(_, score) => Some(*score),
            Self::Invalid(_) => None,
        }
    }

    /// How much further apart the two are than `tolerance`. Another label is never within it.
    pub(crate) fn excess_over(&self, other: &Self, tolerance: f64) -> f64 {
        let excess = |own: f64, other: f64| ((own - other).abs() - tolerance).max(0.0);
        match (self, other) {
            (Self::Probabilities(own), Self::Probabilities(others)) if own.len() == others.len() => {
                let of_label = |(label, score): &(String, f64)| {
                    probability_of(label, others).map_or(1.0, |other| excess(*score, other))
                };
                own.iter().map(of_label).fold(0.0, f64::max)
            }
            (Self::Label(label, score), Self::Label(other_label, other_score)) => match label == other_label {
                true => excess(*score, *other_score),
                // How far the probability of one of two labels has moved.
                false => (score + other_score - 1.0).abs().max(f64::EPSILON),
            },
            (Self::Invalid(_), Self::Invalid(_)) => 0.0,
            _ => 1.0,
        }
    }

    fn labels(&self) -> Option<Vec<&str>> {
        let Self::Probabilities(probabilities) = self else { return None };
        Some(probabilities.iter().map(|(label, _)| label.as_str()).collect())
    }
}

/// Replies that all list the same labels come from a classifier. Its classes are in the order of their numbers, or
/// else in the replies' order, or else, where that varies, in the alphabet's.
pub(crate) fn labels_of(replies: &[Reply]) -> Labels {
    let lists: Option<Vec<Vec<&str>>> = replies.iter().map(Reply::labels).collect();
    let Some(lists) = lists.filter(|lists| !lists.is_empty()) else { return Labels::Open };
    let mut classes = lists[0].clone();
    let known: BTreeSet<&str> = classes.iter().copied().collect();
    if lists.iter().any(|list| list.iter().copied().collect::<BTreeSet<_>>() != known) {
        return Labels::Open;
    }
    // transformers calls a class that has no name LABEL_0, and a pipeline lists the likeliest first.
    let number = |class: &&str| class.trim_start_matches("LABEL_").parse::<i64>().ok();
    if classes.iter().all(|class| number(class).is_some()) {
        classes.sort_by_key(number);
    } else if lists.iter().any(|list| *list != classes) {
        classes.sort_unstable();
    }
    Labels::Classes(classes.into_iter().map(str::to_owned).collect())
}
