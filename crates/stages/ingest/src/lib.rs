//! The `ingest` stage: a dataset in its native form becomes the `samples` table.
//!
//! Every record is read and checked, even when few are sampled, so that a bad or repeated one is found on the
//! first run and not on a later one with another seed. The cost is a full pass over the data.
//!
//! [`Dataset::find`] finds the files and tells their format, and [`run`] reads them into a run's folder.
//!
//! ```
//! use distract_ingest::{Dataset, Format, Settings};
//!
//! let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
//! let settings = Settings { path: path.into(), ..Settings::default() };
//! let dataset = Dataset::find(&settings, false)?.expect("only a URL can be absent");
//! // A folder of Rust is a source tree, in which each function is a sample.
//! assert_eq!(dataset.settings.format, Some(Format::Files));
//! # anyhow::Ok(())
//! ```

mod collector;
mod columns;
mod copying;
mod detect;
mod formats;
mod original;
mod settings;
mod splits;
mod stage;
mod unread;

use std::collections::HashSet;
use std::ops::ControlFlow;

use anyhow::{Context, Result, anyhow, bail};
use distract_core::{Digest, listed};
use distract_sources::Location;
use distract_store::{Folder, Job};
use serde::{Deserialize, Serialize};

use crate::collector::{Collected, Collector};
pub use crate::copying::Copier;
pub use crate::original::{NoSample, Original};
pub use crate::settings::{Fields, Format, OnError, Settings};
pub use crate::stage::Ingest;

/// What became of every record. `records` is the sum of the four counts after it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub format: String,
    pub records: u64,
    pub samples: u64,
    pub not_sampled: u64,
    pub other_split: u64,
    pub rejected: u64,
    pub files: u64,
    /// Files of another kind or split.
    pub ignored_files: u64,
    /// The digest of the files' names, if the tables depend on them.
    pub file_names: Option<Digest>,
    /// The dataset's other columns that are in the `columns` table.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// Those that are not, because a sample's value is a list, an object, or text that is not one short line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns_left_out: Vec<String>,
}

impl Report {
    const FILE: &str = "report.json";

    pub fn of(folder: &Folder) -> Result<Option<Self>> {
        folder.read_json(Self::FILE)
    }
}

/// A dataset that has been found, and whose format is known.
#[derive(Debug)]
pub struct Dataset {
    /// With the format filled in, and without what that format does not use.
    pub settings: Settings,
    location: Location,
    /// The files of other kinds.
    passed_over: Vec<String>,
}

impl Dataset {
    /// `None` if the data is at a URL, not in the cache, and `download` is not set.
    pub fn find(settings: &Settings, download: bool) -> Result<Option<Self>> {
        let found = Location::find(&settings.path, settings.sha256.as_deref(), download);
        let or_checksum =
            settings.sha256.as_ref().map_or("", |_| ", and if another file is meant, change or remove ingest.sha256");
        let Some(mut location) = found.map_err(|error| anyhow!("{error:#}; check ingest.path{or_checksum}"))? else {
            return Ok(None);
        };
        if settings.command.is_some() {
            // Another program reads it, so its format is not our concern.
            return Ok(Some(Self { settings: settings.clone(), location, passed_over: Vec::new() }));
        }
        let format = settings.format.map_or_else(|| detect::format(&location, settings), Ok)?;
        let language = settings.language.clone().filter(|_| format == Format::Files);
        let settings = Settings { format: Some(format), language, ..settings.clone() };
        let reader = formats::reader(format, &settings)?;
        let recognised = reader.recognise(&location)?;
        let mut passed_over: Vec<String> = location.names().map(str::to_owned).collect();
        location.retain(|name, named| reader.reads(name, named) || recognised.contains(name));
        drop(reader);
        let retained: HashSet<&str> = location.names().collect();
        passed_over.retain(|name| !retained.contains(name.as_str()));
        Ok(Some(Self { settings, location, passed_over }))
    }

    /// Where a dataset from a URL lies in the cache.
    pub fn downloaded(&self) -> Option<&std::path::Path> {
        self.location.paths().next().filter(|_| distract_sources::is_url(&self.settings.path))
    }

    pub fn digest(&self) -> Result<Digest> {
        self.location.digest()
    }

    pub fn file_names(&self) -> Result<Digest> {
        Digest::of(&self.location.names().collect::<Vec<_>>())
    }
}

pub fn run(job: Job<'_>, dataset: &Dataset) -> Result<()> {
    let Dataset { settings, location, .. } = dataset;
    let format = settings.format.context("the dataset has no format")?;
    let mut reader = formats::reader(format, settings)?;
    reader.prepare(location)?;
    let recognised = reader.recognise(location)?;
    let mut passed_over = dataset.passed_over.clone();
    let mut collector = Collector::new(job, settings, format);
    job.progress.start(0, None);
    location.visit(&mut |mut entry| {
        if !reader.reads(&entry.name, entry.named) && !recognised.contains(&entry.name) {
            passed_over.push(entry.name);
        } else if collector.open(&entry) {
            reader.read(&mut entry, &mut |position, record| collector.take(position, record))?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    let collected = collector.finish()?;
    let unread_places = reader.unread();
    if let (0, Some(first)) = (collected.report.samples, unread_places.first()) {
        bail!("{} holds no function that could be read; see {first}", settings.path);
    }
    check_not_empty(settings, &collected, &passed_over)?;
    unread::write(job.out, &unread_places)?;
    for warning in reader.warnings() {
        job.progress.warn(&warning);
    }

    let mut report = collected.report;
    report.ignored_files += passed_over.len() as u64;
    if collected.uses_file_names || reader.uses_file_names() {
        report.file_names = Some(dataset.file_names()?);
    }
    job.out.write_json(Report::FILE, &report)
}

/// Says why a dataset gave no sample.
fn check_not_empty(settings: &Settings, collected: &Collected, passed_over: &[String]) -> Result<()> {
    let Collected { report, other_splits, .. } = collected;
    if report.samples > 0 {
        return Ok(());
    }
    let path = &settings.path;
    let unread = match passed_over {
        [] => String::new(),
        names => format!(" (passed over: {})", listed(names)),
    };
    let found_files = report.files > 0 || !other_splits.is_empty();
    match (&settings.language, &settings.split) {
        (Some(language), _) if !found_files => bail!(
            "{path} holds no {language} file{unread}; only that language is read, because it is the built-in model's \
             or is set as ingest.language or tokenize.language"
        ),
        _ if !found_files => {
            bail!("{path} holds no file of the {} format{unread}; check ingest.path and ingest.format", report.format)
        }
        (_, Some(split)) if report.rejected == 0 => {
            bail!("{path} has no split \"{split}\" (found: {}){unread}; check ingest.split", listed(other_splits))
        }
        _ => bail!("{path} holds no usable record{unread}; check ingest.path and ingest.format"),
    }
}
