//! A model that answers from published traces: a sample's recorded programs get their recorded scores, and every
//! other input is refused.
//!
//! That is all ddmin needs to walk the same path again, so the ordinary stages can analyse models that nobody has
//! any more. The cost is that it knows nothing off that path: other units or another gate make no sense with it.
//!
//! ```
//! use distract_core::{Answer, Query, ask};
//! use distract_external::Replay;
//! use distract_store::Recorded;
//!
//! let mut model = Replay::default();
//! model.add(Recorded {
//!     sample_id: "first".into(),
//!     test: 1,
//!     units: 2,
//!     code: "a b".into(),
//!     label: "getName".into(),
//!     score: 0.75,
//! });
//!
//! let original = Query { sample: "first", code: "a b", units: vec!["a", "b"], ..Query::default() };
//! let candidate = Query { code: "a", units: vec!["a"], target: Some("getName"), ..original.clone() };
//! let answers = ask(&mut model, &[original, candidate])?;
//! assert!(matches!(&answers[0], Answer::Prediction(prediction) if prediction.score == 0.75));
//! assert_eq!(answers[1], Answer::invalid("not recorded"));
//! # anyhow::Ok(())
//! ```

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use distract_core::{Answer, Digest, Model, Prediction, Query, excerpt};
use distract_store::{Recorded, Run};

#[derive(Default)]
pub struct Replay {
    /// By sample id.
    traces: HashMap<String, Trace>,
}

struct Trace {
    label: String,
    /// How many the original has.
    units: usize,
    /// By the digest of a program's text.
    scores: HashMap<u128, f64>,
}

impl Replay {
    /// The traces that `ingest` stored in a run.
    pub fn load(run: &Run) -> Result<Self> {
        let mut replay = Self::default();
        for shard in run.shards() {
            let steps = run.read::<Recorded>(shard).ok();
            let steps =
                steps.context("model.source = \"replay\" needs recorded traces; set ingest.format = \"sivand\"")?;
            for step in steps {
                replay.add(step);
            }
        }
        Ok(replay)
    }

    /// Learns one step. A sample's first must be its original.
    pub fn add(&mut self, step: Recorded) {
        let Recorded { sample_id, units, code, label, score, .. } = step;
        let new_trace = Trace { label, units: units as usize, scores: HashMap::new() };
        let trace = self.traces.entry(sample_id).or_insert(new_trace);
        trace.scores.insert(Digest::key(code.as_bytes()), score);
    }

    fn look_up(&self, query: &Query<'_>) -> Result<Answer> {
        let sample = || excerpt(query.sample, 200);
        let trace = self.traces.get(query.sample).with_context(|| format!("sample {} has no trace", sample()))?;
        let is_original = query.target.is_none();
        ensure!(
            !is_original || query.units.len() == trace.units,
            "sample {} was recorded with {} units and now has {}; remove tokenize.units",
            sample(),
            trace.units,
            query.units.len()
        );
        Ok(match trace.scores.get(&Digest::key(query.code.as_bytes())) {
            Some(&score) => Answer::Prediction(Prediction { label: trace.label.clone(), score, target_score: None }),
            None => Answer::invalid("not recorded"),
        })
    }
}

impl Model for Replay {
    fn answer(&mut self, queries: &[Query<'_>]) -> Result<Vec<Answer>> {
        queries.iter().map(|query| self.look_up(query)).collect()
    }
}
