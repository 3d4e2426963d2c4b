//! Reading a dataset in order to write it again: every record, with every column.
//!
//! The new file has another name, so what a record owed to its file's name goes into a column: its id and its split.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use distract_sources::{Entry, Location, Position, Row};
use distract_store::OtherColumns;

use crate::formats::{self, Columns, Field};
use crate::original::{NoSample, Original};
use crate::record::Record;
use crate::splits::SplitFilter;
use crate::{Dataset, Format, Settings};

/// Takes what [`Dataset::copy`] reads.
pub trait Copier {
    /// That of a plain table in the kind of file that it writes.
    fn format(&self) -> Format;

    /// A Parquet file whose records come next.
    fn open_parquet(&mut self, file: File) -> Result<()>;

    fn take(&mut self, original: Original) -> Result<()>;

    /// A bad record that has not even columns, which `ingest.on_error` skips.
    fn lose(&mut self, place: &str);
}

struct Copying<'a> {
    settings: &'a Settings,
    copier: &'a mut dyn Copier,
    splits: SplitFilter<'a>,
    records: u64,
}

impl Dataset {
    /// Whether a file is one of the dataset's, or would be once it is written.
    pub fn would_hold(&self, file: &Path) -> Result<bool> {
        Ok(self.location.holds(file) || Location::would_find(&self.settings.path, file)?)
    }

    /// The format in which a copy is read, given that of a plain table in the copy's kind of file. A published
    /// format keeps its own columns only in JSON Lines.
    pub fn format_of_copy(&self, table: Format) -> Format {
        let is_json = matches!(self.settings.format, Some(Format::CodeSearchNet | Format::Great));
        self.settings.format.filter(|_| is_json && table == Format::Jsonl).unwrap_or(table)
    }

    /// Reads every record, whatever `ingest.sample` is, so that the same ones are drawn from the copy.
    pub fn copy(&self, copier: &mut dyn Copier) -> Result<()> {
        let Self { settings, location, .. } = self;
        let format = settings.format.context("the dataset has no format")?;
        ensure!(
            settings.fields.twin.as_ref().is_none_or(String::is_empty),
            "only the code of a record is rewritten, and not its twin; give each a record, and set ingest.fields.pair"
        );
        let mut reader = formats::reader(format, settings)?;
        reader.prepare(location)?;
        let recognised = reader.recognise(location)?;
        let is_table = matches!(format, Format::Jsonl | Format::Csv | Format::Parquet);
        let keeps_columns = is_table || self.format_of_copy(copier.format()) == format;
        let mut copying = Copying { settings, copier, splits: SplitFilter::new(settings), records: 0 };
        location.visit(&mut |mut entry| {
            let is_read = reader.reads(&entry.name, entry.named) || recognised.contains(&entry.name);
            if !is_read || !copying.splits.open(&entry) {
                return Ok(ControlFlow::Continue(()));
            }
            if format == Format::Parquet {
                copying.note_types(&mut entry)?;
            }
            let place = entry.place.clone();
            match reader.tabular(&entry.name).filter(|_| keeps_columns) {
                Some(table) => table.rows(&mut entry, OtherColumns::All, &mut |position, row| match row {
                    Ok(row) => copying.take(&place, position, table.record(&row), Some((table.columns(&row), row))),
                    Err(error) => copying.take(&place, position, Err(error), None),
                })?,
                None => reader.read(&mut entry, &mut |position, record| {
                    let row = record.as_ref().ok().map(|record| (Field::own_columns(), Original::row_of(record)));
                    copying.take(&place, position, record, row)
                })?,
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}

impl Copying<'_> {
    /// A member of an archive can be read only once, so its columns get the types that their values show.
    fn note_types(&mut self, entry: &mut Entry<'_>) -> Result<()> {
        let noted = if entry.is_on_disk() { entry.parquet_file().map(Some) } else { Ok(None) };
        let noted = noted.and_then(|file| file.map_or(Ok(()), |file| self.copier.open_parquet(file)));
        noted.with_context(|| format!("cannot copy {}", entry.place))
    }

    fn take(&mut self, file: &str, at: Position, record: Result<Record>, row: Option<(Columns, Row)>) -> Result<()> {
        self.records += 1;
        let place = |error: &anyhow::Error| format!("{file} {}", at.of_fault(error));
        if let Err(error) = &record {
            self.settings.on_error.allow(&place(error), error)?;
        }
        let Some((columns, row)) = row else {
            record.err().iter().for_each(|error| self.copier.lose(&place(error)));
            return Ok(());
        };
        let mut original = Original { sample: Err(NoSample::Bad), row, columns };
        if let Ok(Record { mut sample, split, .. }) = record {
            // This id has the place in the seeded order that the record's number had.
            if sample.sample_id.is_empty() {
                sample.sample_id = self.records.to_string();
                original.supply(Field::Id, &sample.sample_id);
            }
            if self.settings.format == Some(Format::Csv) && self.copier.format() != Format::Csv {
                original.respell_as_read();
            }
            if let Some(split) = &self.splits.file_split {
                original.supply(Field::Split, split);
            }
            original.sample = if self.splits.admits(split.as_deref()) { Ok(sample) } else { Err(NoSample::OtherSplit) };
        }
        self.copier.take(original)
    }
}
