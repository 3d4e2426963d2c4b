use anyhow::{Context, Result, ensure};
use distract_core::{Labels, canonical_label, excerpt, listed, seeded_rank};
use distract_store::{Job, Predicted, Shard};

use crate::{Select, Settings};

/// Which samples are reduced.
pub(crate) struct Selection {
    seed: u64,
    select: Select,
    predicted: Option<String>,
    not_predicted: Option<String>,
    /// The seeded rank and the shard of each chosen sample, by rank.
    chosen: Vec<(u64, Shard)>,
}

impl Selection {
    pub(crate) fn new(job: Job<'_>, settings: &Settings, labels: &Labels) -> Result<Self> {
        let known = |key: &str, label: &Option<String>| match (label, labels) {
            (Some(label), Labels::Classes(names)) => labels.expected(label, None).map(Some).with_context(|| {
                format!("reduce.{key} is \"{}\", but the model's labels are: {}", excerpt(label, 60), listed(names))
            }),
            _ => Ok(label.clone()),
        };
        let (predicted, not_predicted) =
            (known("predicted", &settings.predicted)?, known("not_predicted", &settings.not_predicted)?);
        let mut selection =
            Self { seed: job.seed, select: settings.select, predicted, not_predicted, chosen: Vec::new() };
        let (mut chosen, mut any_predicted, mut any_judged) = (Vec::new(), false, false);
        for shard in job.run.shards() {
            for row in job.run.read::<Predicted>(shard)? {
                any_predicted |= row.label.is_some();
                any_judged |= row.correct.is_some();
                if selection.unselected(&row).is_none() {
                    chosen.push((seeded_rank(job.seed, &row.sample_id), shard));
                }
            }
        }
        ensure!(
            settings.select == Select::All || any_judged || !any_predicted,
            "reduce.select = \"{}\" needs labels that match the model's, and no sample has one; set ingest.fields.label",
            settings.select
        );
        chosen.sort_unstable();
        chosen.truncate(settings.limit.map_or(usize::MAX, |limit| limit.get()));
        selection.chosen = chosen;
        Ok(selection)
    }

    /// The chosen samples in these shards, which are in order.
    pub(crate) fn count(&self, shards: &[Shard]) -> u64 {
        self.chosen.iter().filter(|(_, shard)| shards.binary_search(shard).is_ok()).count() as u64
    }

    pub(crate) fn reason_to_skip(&self, row: &Predicted) -> Option<String> {
        let within_limit =
            || self.chosen.last().is_some_and(|(last, _)| seeded_rank(self.seed, &row.sample_id) <= *last);
        self.unselected(row).or_else(|| (!within_limit()).then(|| "not selected: past reduce.limit".into()))
    }

    fn unselected(&self, row: &Predicted) -> Option<String> {
        let Some(label) = row.label.as_ref().filter(|_| row.score.is_some()) else {
            return Some(row.reason.clone().unwrap_or_else(|| "no prediction".into()));
        };
        let is =
            |other: &Option<String>| other.as_deref().map(|other| canonical_label(other) == canonical_label(label));
        let why = match (self.select, row.correct) {
            (Select::Correct | Select::Wrong, None) => "it has no label",
            (Select::Correct, Some(false)) => "the prediction is wrong",
            (Select::Wrong, Some(true)) => "the prediction is correct",
            _ if is(&self.predicted) == Some(false) || is(&self.not_predicted) == Some(true) => {
                "another label was predicted"
            }
            _ => return None,
        };
        Some(format!("not selected: {why}"))
    }
}
