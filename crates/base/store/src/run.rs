use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use distract_core::{Digest, Sample};
use serde_json::{Value, json};

use crate::folder::entries;
use crate::{FORMAT_VERSION, Folder, Inputs, Shard, Stage, StageRecord, Table};

/// A run's folder.
#[derive(Debug, Clone)]
pub struct Run {
    root: Folder,
}

impl Run {
    /// The file that marks a folder as a run's, and records how to repeat it.
    pub const FILE: &str = "run.json";

    /// Opens a run, which need not exist yet.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let run = Self { root: Folder::at(path) };
        let format = run.sound_record()?.and_then(|record| record["format"].as_u64()).unwrap_or(0);
        ensure!(
            format <= u64::from(FORMAT_VERSION),
            "{} has format version {format}, and this release reads up to {FORMAT_VERSION}; upgrade distract",
            run.path().display()
        );
        Ok(run)
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    /// `None` if the folder is not a run's. An error if it is one whose record is lost, which the next run mends.
    pub fn record(&self) -> Result<Option<Value>> {
        let record = self.sound_record()?;
        if record.is_none() && self.has_results() {
            bail!("the run's {} is missing or damaged; {}", Self::FILE, self.how_to_mend());
        }
        Ok(record)
    }

    /// `None` if the file is missing, is cut short, or is some other program's.
    pub(crate) fn sound_record(&self) -> Result<Option<Value>> {
        match self.root.read_json::<Value>(Self::FILE) {
            Err(error) if error.is::<serde_json::Error>() => Ok(None),
            record => Ok(record?.filter(|record| record["format"].is_u64())),
        }
    }

    /// Whether any stage has written here.
    pub(crate) fn has_results(&self) -> bool {
        entries(self.path()).unwrap_or_default().into_iter().any(|path| StageRecord::is_in(&Folder::at(path)))
    }

    /// Sets keys of the run's record, and keeps the others.
    pub fn note(&self, entries: impl IntoIterator<Item = (&'static str, Value)>) -> Result<()> {
        let old = self.sound_record()?;
        let mut record = old.clone().unwrap_or_else(|| json!({}));
        record["format"] = FORMAT_VERSION.into();
        for (key, value) in entries {
            record[key] = value;
        }
        if old.as_ref() == Some(&record) { Ok(()) } else { self.root.write_json(Self::FILE, &record) }
    }

    /// Where users find a stage's results.
    pub fn folder(&self, stage: Stage) -> Folder {
        Folder::at(self.path().join(stage.as_str()))
    }

    /// Holds the results of other settings than the published ones.
    pub fn shelves(&self) -> Folder {
        Folder::at(self.path().join(".shelf"))
    }

    /// Where results for these inputs lie while they are not the published ones.
    pub fn shelf(&self, stage: Stage, inputs: &Inputs) -> Result<Folder> {
        let name = format!("{stage}-{}", Digest::of(inputs)?.short());
        Ok(Folder::at(self.shelves().path().join(name)))
    }

    /// Holds a folder of answers for each model that the run has asked.
    pub fn answers(&self) -> Folder {
        Folder::at(self.path().join(".answers"))
    }

    pub fn shards(&self) -> Vec<Shard> {
        self.folder(Stage::INGEST).shards::<Sample>()
    }

    pub fn read<T: Table>(&self, shard: Shard) -> Result<Vec<T>> {
        self.folder(T::STAGE).read(shard)
    }

    pub fn has<T: Table>(&self) -> bool {
        self.folder(T::STAGE).path().join(T::NAME).exists()
    }

    /// No rows if the run lacks the whole table, as it does one that only some settings ask for.
    pub fn read_optional<T: Table>(&self, shard: Shard) -> Result<Vec<T>> {
        if self.has::<T>() { self.read(shard) } else { Ok(Vec::new()) }
    }

    pub fn count_samples(&self, shards: &[Shard]) -> u64 {
        shards.iter().filter_map(|&shard| self.folder(Stage::INGEST).count::<Sample>(shard)).sum()
    }
}
