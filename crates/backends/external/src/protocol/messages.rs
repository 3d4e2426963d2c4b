//! The lines that the two sides exchange.

use anyhow::{Context, Result, bail};
use distract_core::{
    Answer, Labels, Prediction, Query, UnitIndex, deserialize_label, excerpt, listed, null_as_default,
};
use serde::{Deserialize, Serialize};

pub(crate) const VERSION: u32 = 1;

/// The model's first line.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub(crate) protocol: u32,
    pub(crate) model: String,
    /// Class names by index, with which a dataset's `1` can match the model's `vulnerable`.
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<String>>,
    /// "search" for a model whose label is the best-matching query.
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<String>,
    /// Doubts about the model that its user should see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

impl Hello {
    pub(crate) fn new(model: String, labels: Labels) -> Self {
        let task = (labels == Labels::Queries).then(|| "search".into());
        let labels = match labels {
            Labels::Classes(names) => Some(names),
            _ => None,
        };
        Self { protocol: VERSION, model, labels, task, warnings: Vec::new() }
    }

    pub(crate) fn labels(&self) -> Labels {
        match (&self.labels, self.task.as_deref()) {
            (_, Some("search")) => Labels::Queries,
            (Some(names), _) => Labels::Classes(names.clone()),
            (None, _) => Labels::Open,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Request<Q> {
    pub(crate) queries: Q,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Response<A> {
    pub(crate) answers: A,
}

/// A [`Query`] that owns its parts. Only `code` is required.
#[derive(Clone, Serialize, Deserialize)]
pub struct OwnedQuery {
    code: String,
    #[serde(default, deserialize_with = "null_as_default")]
    sample: String,
    #[serde(default, deserialize_with = "null_as_default")]
    units: Vec<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    kept: Vec<UnitIndex>,
    #[serde(default, deserialize_with = "null_as_default")]
    pinned: Vec<UnitIndex>,
    #[serde(default, deserialize_with = "null_as_default")]
    candidates: Vec<UnitIndex>,
    query: Option<String>,
    name: Option<String>,
    target: Option<String>,
}

impl OwnedQuery {
    pub fn of(query: &Query<'_>) -> Self {
        Self {
            code: query.code.into(),
            sample: query.sample.into(),
            units: query.units.iter().map(|&unit| unit.into()).collect(),
            kept: query.kept.into(),
            pinned: query.pinned.into(),
            candidates: query.candidates.into(),
            query: query.query.map(Into::into),
            name: query.name.map(Into::into),
            target: query.target.map(Into::into),
        }
    }

    pub fn borrow(&self) -> Query<'_> {
        Query {
            sample: &self.sample,
            code: &self.code,
            units: self.units.iter().map(String::as_str).collect(),
            kept: &self.kept,
            query: self.query.as_deref(),
            pinned: &self.pinned,
            candidates: &self.candidates,
            name: self.name.as_deref(),
            target: self.target.as_deref(),
        }
    }
}

/// An [`Answer`] before it is checked.
#[derive(Deserialize)]
pub(crate) struct ReceivedAnswer {
    #[serde(default, deserialize_with = "deserialize_label")]
    label: Option<String>,
    score: Option<f64>,
    target_score: Option<f64>,
    invalid: Option<String>,
    fits: Option<u32>,
}

impl ReceivedAnswer {
    pub(crate) fn check(self, labels: &Labels) -> Result<Answer> {
        Ok(match self {
            Self { invalid: Some(reason), label: None, fits, .. } => Answer::Invalid { reason, fits },
            Self { invalid: None, label: Some(label), score: Some(score), target_score, .. } => {
                let label = match labels {
                    Labels::Classes(names) => labels.expected(&label, None).with_context(|| {
                        format!("it gave the label \"{}\", but listed only: {}", excerpt(&label, 60), listed(names))
                    })?,
                    _ => label,
                };
                Answer::Prediction(Prediction { label, score, target_score })
            }
            _ => bail!("an answer must have either a \"label\" and a numeric \"score\", or \"invalid\""),
        })
    }
}
