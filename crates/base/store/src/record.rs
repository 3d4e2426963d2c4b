use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use distract_core::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Folder;

/// The layout of a run's folder. Every later release opens every earlier version.
pub const FORMAT_VERSION: u32 = 1;

const FILE: &str = "stage.json";

/// Everything that a stage's results depend on, by a name that users know, such as `reduce.gate`.
pub type Inputs = BTreeMap<String, Value>;

/// What a stage's folder was made from, and, once it is finished, what it holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StageRecord {
    pub inputs: Inputs,
    pub files: Option<BTreeMap<String, Digest>>,
}

impl StageRecord {
    /// With a stage's name after it, the input that holds the digest of that stage's results.
    pub const OUTPUT_OF: &str = "the output of";

    /// A damaged record counts as none, so that the stage runs again.
    pub fn of(folder: &Folder) -> Option<Self> {
        folder.read_json(FILE).ok().flatten()
    }

    pub fn begin(folder: &Folder, inputs: &Inputs) -> Result<()> {
        folder.write_json(FILE, &Self { inputs: inputs.clone(), files: None })
    }

    pub fn finish(folder: &Folder, inputs: &Inputs) -> Result<Self> {
        let record = Self { inputs: inputs.clone(), files: Some(contents(folder)?) };
        folder.write_json(FILE, &record)?;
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
    digests.remove(FILE);
    Ok(digests)
}
