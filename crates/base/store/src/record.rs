use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use distract_core::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Folder;

/// The layout of a run's folder. Every later release opens every earlier version.
pub const FORMAT_VERSION: u32 = 1;

/// Everything that a stage's results depend on, by a name that users know, such as `reduce.gate`.
pub type Inputs = BTreeMap<String, Value>;

/// What a stage's folder was made from, and, once it is finished, what it holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StageRecord {
    pub inputs: Inputs,
    pub files: Option<BTreeMap<String, Digest>>,
}

impl StageRecord {
    pub const FILE: &str = "stage.json";
    /// The input that every stage of ours has.
    pub const REVISION: &str = "the stage's revision";
    /// With a stage's name after it, the input that holds the digest of that stage's results.
    pub const OUTPUT_OF: &str = "the output of";

    /// A damaged record counts as none, so that the stage runs again.
    pub fn of(folder: &Folder) -> Option<Self> {
        folder.read_json(Self::FILE).ok().flatten()
    }

    /// Whether a folder shows by its own record that a stage wrote it.
    pub(crate) fn is_in(folder: &Folder) -> bool {
        Self::of(folder).is_some_and(|record| record.inputs.contains_key(Self::REVISION))
    }

    /// The stages that it was made from, by name, each with the digest that its results had then.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.inputs.iter().filter_map(|(key, output)| Some((key.strip_prefix(Self::OUTPUT_OF)?.trim_start(), output)))
    }

    pub fn begin(folder: &Folder, inputs: &Inputs) -> Result<()> {
        folder.write_json(Self::FILE, &Self { inputs: inputs.clone(), files: None })
    }

    pub fn finish(folder: &Folder, inputs: &Inputs) -> Result<Self> {
        let record = Self { inputs: inputs.clone(), files: Some(contents(folder)?) };
        folder.write_json(Self::FILE, &record)?;
        Ok(record)
    }

    /// The digest of the tables, which is all that later stages depend on.
    pub fn output(&self) -> Result<Digest> {
        let tables = self.files.iter().flatten().filter(|(name, _)| name.ends_with(".parquet"));
        Digest::of(&tables.collect::<Vec<_>>())
    }

    /// The files that have been changed, removed or added to a table since the stage finished.
    pub fn damaged(&self, folder: &Folder) -> Result<Vec<String>> {
        let Some(recorded) = &self.files else { return Ok(Vec::new()) };
        let found = contents(folder)?;
        let changed = recorded.iter().filter(|(name, digest)| found.get(*name) != Some(digest)).map(|(name, _)| name);
        let added = found.keys().filter(|name| name.contains("/part-") && !recorded.contains_key(*name));
        Ok(changed.chain(added).cloned().collect())
    }

    /// Removes the damaged files, so that the stage makes them again.
    pub fn repair(&self, folder: &Folder) -> Result<()> {
        let found = contents(folder)?;
        for name in self.damaged(folder)?.iter().filter(|name| found.contains_key(*name)) {
            let path = folder.path().join(name);
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }
}

fn contents(folder: &Folder) -> Result<BTreeMap<String, Digest>> {
    let mut digests = folder.digests()?;
    digests.remove(StageRecord::FILE);
    Ok(digests)
}
