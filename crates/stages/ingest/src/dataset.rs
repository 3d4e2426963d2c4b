//! Finding a dataset's files, and reading them into a run.

use std::collections::HashSet;
use std::ops::ControlFlow;

use anyhow::{Context, Result, anyhow, bail};
use distract_core::{Digest, listed};
use distract_sources::Location;
use distract_store::Job;

use crate::collector::{Collected, Collector};
use crate::{Format, Report, Settings, detect, formats, unread};

/// A dataset that has been found, and whose format is known.
#[derive(Debug)]
pub struct Dataset {
    /// With the format filled in, and without what that format does not use.
    pub settings: Settings,
    pub(crate) location: Location,
    /// The files of other kinds.
    passed_over: Vec<String>,
}

impl Dataset {
    /// Finds the files alone, for another program to read: their format is not our concern.
    pub(crate) fn locate(settings: &Settings, download: bool) -> Result<Option<Self>> {
        let found = Location::find(&settings.path, settings.sha256.as_deref(), download);
        let or_checksum =
            settings.sha256.as_ref().map_or("", |_| ", and if another file is meant, change or remove ingest.sha256");
        let location = found.map_err(|error| anyhow!("{error:#}; check ingest.path{or_checksum}"))?;
        Ok(location.map(|location| Self { settings: settings.clone(), location, passed_over: Vec::new() }))
    }

    /// `None` if the data is at a URL, not in the cache, and `download` is not set.
    pub fn find(settings: &Settings, download: bool) -> Result<Option<Self>> {
        let Some(Self { mut location, .. }) = Self::locate(settings, download)? else { return Ok(None) };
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

pub(crate) fn read(job: Job<'_>, dataset: &Dataset) -> Result<()> {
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
