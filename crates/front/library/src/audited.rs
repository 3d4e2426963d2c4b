//! A run's audit, with all that decides whether it can stand beside another.

use std::collections::BTreeSet;

use anyhow::Result;
use distract_core::listed;
use distract_findings::audit::{self, Audit};
use distract_findings::interventions;
use distract_store::{Inputs, Run, Stage, StageRecord};

/// These name other files, and leave the search as hard as it was.
const FREE_SETTINGS: [&str; 2] = ["intervene.baseline", "intervene.training"];

pub(crate) struct Audited {
    pub(crate) audit: Audit,
    /// The settings of `intervene`, whose findings the audit tries: a weaker search would make a model look steadier.
    /// They are those that the tables were made with, which the manifest on record need not be.
    search: Inputs,
    revision: Option<serde_json::Value>,
}

impl Audited {
    /// `None` unless the audit has finished.
    pub(crate) fn of(run: &Run) -> Result<Option<Self>> {
        let inputs = |stage: Stage| StageRecord::of(&run.folder(stage)).map(|record| record.inputs).unwrap_or_default();
        let mut search = inputs(interventions::STAGE);
        search.retain(|key, _| key.starts_with("intervene.") && !FREE_SETTINGS.contains(&key.as_str()));
        let revision = inputs(audit::STAGE).remove(StageRecord::REVISION);
        Ok(Audit::of(run)?.map(|audit| Self { audit, search, revision }))
    }

    /// Why the two did not try equally hard, as clauses. Empty if they did.
    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        let [own, others] = [self, other].map(|audited| &audited.audit.scorecard.effort);
        let mut differences = own.differences(others);
        let keys = self.search.keys().chain(other.search.keys());
        let changed: BTreeSet<&String> = keys.filter(|&key| self.search.get(key) != other.search.get(key)).collect();
        if !changed.is_empty() && own.with_findings && others.with_findings {
            differences.push(format!("they differ in {}", listed(changed)));
        }
        if self.revision != other.revision {
            differences.push("they were made by releases that audit differently".into());
        }
        differences
    }
}
