//! From records to shards: ids, duplicates, splits, bad records and sampling.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use distract_core::{Digest, Sample, excerpt, seeded_rank};
use distract_sources::{Counting, Entry, Position};
use distract_store::{Job, Recorded, Rejected, Shard};
use rustc_hash::FxHashMap;

use crate::columns::ColumnWriter;
use crate::record::Record;
use crate::splits::SplitFilter;
use crate::{Format, Report, Settings};

const REJECTED_PER_FILE: usize = 10_000;

pub(crate) struct Collector<'a> {
    job: Job<'a>,
    settings: &'a Settings,
    format: Format,
    report: Report,
    splits: SplitFilter<'a>,
    /// Each file so far. The last is being read.
    files: Vec<OpenedFile>,
    file_name: String,
    uses_file_names: bool,
    /// By a digest of the id, so that a million long ids stay small.
    ids: FxHashMap<[u8; 12], FirstUse>,
    /// The records of the lowest ranks so far, each with any twin that it held, if only a sample is wanted.
    drawn: BTreeMap<Draw, Vec<Record>>,
    shard: Vec<Record>,
    columns: ColumnWriter,
    rejected: Vec<Rejected>,
}

struct OpenedFile {
    place: String,
    counting: Counting,
}

/// Where an id was first met.
#[derive(Clone, Copy)]
struct FirstUse {
    file: u32,
    number: u32,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Draw {
    rank: u64,
    order_of_reading: u64,
}

pub(crate) struct Collected {
    pub(crate) report: Report,
    /// Whether the tables depend on the files' names.
    pub(crate) uses_file_names: bool,
    /// The splits that were passed over, for a message.
    pub(crate) other_splits: BTreeSet<String>,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(job: Job<'a>, settings: &'a Settings, format: Format) -> Self {
        Self {
            job,
            settings,
            format,
            report: Report { format: format.to_string(), ..Report::default() },
            splits: SplitFilter::new(settings),
            files: Vec::new(),
            file_name: String::new(),
            uses_file_names: settings.split.is_some(),
            ids: FxHashMap::default(),
            drawn: BTreeMap::new(),
            shard: Vec::new(),
            columns: ColumnWriter::default(),
            rejected: Vec::new(),
        }
    }

    /// Starts on a file, unless it is in a folder whose layout puts it in another split.
    pub(crate) fn open(&mut self, entry: &Entry<'_>) -> bool {
        if !self.splits.open(entry) {
            self.report.ignored_files += 1;
            return false;
        }
        self.files.push(OpenedFile { place: entry.place.clone(), counting: Counting::Line });
        self.file_name.clone_from(&entry.name);
        self.report.files += 1;
        true
    }

    pub(crate) fn take(&mut self, position: Position, record: Result<Record>) -> Result<()> {
        self.report.records += 1;
        self.job.progress.advance(1);
        let file = self.files.len() - 1;
        self.files[file].counting = position.counting;
        let mut record = match record {
            Ok(record) => record,
            Err(error) => return self.reject(position.of_fault(&error), error),
        };
        if !self.splits.admits(record.split.as_deref()) {
            self.report.other_split += 1;
            return Ok(());
        }
        if record.sample.sample_id.is_empty() {
            record.sample.sample_id = format!("{}:{}", self.file_name, position.number);
            // A twin takes the next number.
            let has_twins = self.settings.fields.twin.as_ref().is_some_and(|column| !column.is_empty());
            record.sample.ordinal = Some(if has_twins { 2 * self.report.records - 1 } else { self.report.records });
            self.uses_file_names = true;
        }
        let this_use = FirstUse { file: file as u32, number: position.number as u32 };
        // Records that are twins are drawn together.
        let seed = self.job.seed;
        let rank = record.sample.pair.as_ref().map_or_else(|| record.sample.rank(seed), |pair| seeded_rank(seed, pair));
        let records = record.take_twin(self.settings.twin_labels.as_ref()).and_then(|twin| {
            let records: Vec<Record> = [record].into_iter().chain(twin).collect();
            records.iter().try_for_each(|record| self.claim(&record.sample.sample_id, this_use))?;
            Ok(records)
        });
        let records = match records {
            Ok(records) => records,
            Err(error) => return self.reject(position, error),
        };
        let Some(size) = self.settings.sample else { return records.into_iter().try_for_each(|it| self.keep(it)) };
        self.drawn.insert(Draw { rank, order_of_reading: self.report.records }, records);
        if self.drawn.len() > size.get() {
            self.drawn.pop_last();
            self.report.not_sampled += 1;
        }
        Ok(())
    }

    fn claim(&mut self, id: &str, this_use: FirstUse) -> Result<()> {
        let digest = Digest::key(id.as_bytes()).to_le_bytes();
        match self.ids.entry(std::array::from_fn(|index| digest[index])) {
            Slot::Vacant(slot) => {
                slot.insert(this_use);
                Ok(())
            }
            Slot::Occupied(slot) => {
                let FirstUse { file, number } = *slot.get();
                let OpenedFile { place, counting } = &self.files[file as usize];
                bail!("the id \"{}\" is also that of {place} {counting} {number}", excerpt(id, 200))
            }
        }
    }

    fn reject(&mut self, position: Position, error: anyhow::Error) -> Result<()> {
        let place = format!("{} {position}", self.files[self.files.len() - 1].place);
        self.settings.on_error.allow(&place, &error)?;
        if self.report.rejected == 0 {
            self.job.progress.warn(&format!("skipping {place}: {error:#}"));
        }
        self.uses_file_names = true;
        let place = format!("{}:{}", self.file_name, position.number);
        self.rejected.push(Rejected { place, reason: format!("{error:#}") });
        self.report.rejected += 1;
        if self.rejected.len() == REJECTED_PER_FILE { self.write_rejected() } else { Ok(()) }
    }

    fn write_rejected(&mut self) -> Result<()> {
        let earlier = self.report.rejected as usize - self.rejected.len();
        let shard = Shard((earlier / REJECTED_PER_FILE) as u32);
        self.job.out.write(shard, &std::mem::take(&mut self.rejected))
    }

    fn keep(&mut self, record: Record) -> Result<()> {
        self.shard.push(record);
        if self.shard.len() == self.settings.samples_per_shard() { self.write_shard() } else { Ok(()) }
    }

    fn write_shard(&mut self) -> Result<()> {
        let shard = Shard((self.report.samples as usize / self.settings.samples_per_shard()) as u32);
        self.report.samples += self.shard.len() as u64;
        self.columns.write(self.job.out, shard, &self.shard)?;
        if self.format == Format::Sivand {
            let traces: Vec<Recorded> = self.shard.iter_mut().flat_map(|record| record.trace.drain(..)).collect();
            self.job.out.write(shard, &traces)?;
        }
        let samples: Vec<Sample> = self.shard.drain(..).map(|record| record.sample).collect();
        self.job.out.write(shard, &samples)
    }

    pub(crate) fn finish(mut self) -> Result<Collected> {
        let mut drawn: Vec<_> = std::mem::take(&mut self.drawn).into_iter().collect();
        drawn.sort_by_key(|(draw, _)| draw.order_of_reading);
        for record in drawn.into_iter().flat_map(|(_, records)| records) {
            self.keep(record)?;
        }
        if !self.shard.is_empty() {
            self.write_shard()?;
        }
        if !self.rejected.is_empty() || self.report.rejected == 0 {
            self.write_rejected()?;
        }
        self.columns.finish(self.job.out, &self.job.out.shards::<Sample>())?;
        self.report.columns = self.columns.kept.into_iter().collect();
        self.report.columns_left_out = self.columns.left_out.into_iter().collect();
        Ok(Collected { report: self.report, uses_file_names: self.uses_file_names, other_splits: self.splits.others })
    }
}
