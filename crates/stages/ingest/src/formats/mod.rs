//! One file for each dataset format.

mod codesearchnet;
mod codesplit;
mod files;
mod great;
mod json;
mod sbabi;
mod sivand;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result, ensure};
use distract_core::{Sample, Span};
use distract_sources::{Entry, Location, Position, Row};
use distract_store::{OtherColumns, Recorded};

pub(crate) use self::table::Field;
use crate::columns::OtherValue;
use crate::unread::UnreadPlace;
use crate::{Fields, Format, Settings};

pub(crate) fn reader<'a>(format: Format, settings: &'a Settings) -> Result<Box<dyn Reader + 'a>> {
    let takes_fields = matches!(format, Format::Jsonl | Format::Csv | Format::Parquet | Format::Files);
    ensure!(
        takes_fields || settings.fields == Fields::default(),
        "the {format} format has fixed fields; remove ingest.fields, or set ingest.format = \"jsonl\" and map every field that you need"
    );
    Ok(match format {
        Format::CodeSearchNet => Box::new(codesearchnet::CodeSearchNet),
        Format::Jsonl | Format::Csv | Format::Parquet => Box::new(table::Table::new(format, &settings.fields)),
        Format::Files => Box::new(files::Files::new(settings)?),
        Format::CodeSplit => Box::new(codesplit::CodeSplit),
        Format::Great => Box::new(great::Great),
        Format::Sbabi => Box::new(sbabi::Sbabi::default()),
        Format::Sivand => Box::new(sivand::Sivand),
    })
}

/// Takes each record's position, and the record or what is wrong with it.
pub(crate) type EachRecord<'a> = &'a mut dyn FnMut(Position, Result<Record>) -> Result<()>;

pub(crate) trait Reader {
    /// Whether a file is one of this format's. `named` says that the user named it, and not just its folder.
    fn reads(&self, name: &str, named: bool) -> bool;

    /// The further files that are this format's, which only their contents show.
    fn recognise(&self, _location: &Location) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::new())
    }

    /// A first pass, for a format that keeps its labels apart from its samples.
    fn prepare(&mut self, _location: &Location) -> Result<()> {
        Ok(())
    }

    fn read(&self, entry: &mut Entry<'_>, each: EachRecord<'_>) -> Result<()>;

    /// The same reader, if the records of this file have named columns.
    fn tabular(&self, _name: &str) -> Option<&dyn Tabular> {
        None
    }

    /// Whether ids or labels come from the files' names.
    fn uses_file_names(&self) -> bool {
        false
    }

    /// What the user should know, once every file is read.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Where samples may be hidden that could not be read, once every file is read.
    fn unread(&self) -> Vec<UnreadPlace> {
        Vec::new()
    }
}

/// The column that holds each field, or that would be read for it if a record had it.
pub(crate) type Columns = BTreeMap<Field, String>;

/// Takes each row's position, and the row or what is wrong with it.
pub(crate) type EachRow<'a> = &'a mut dyn FnMut(Position, Result<Row>) -> Result<()>;

/// A format whose records have named columns, and so can be written again as they are.
pub(crate) trait Tabular {
    /// `others` says which columns of a Parquet file are decoded.
    fn rows(&self, entry: &mut Entry<'_>, _others: OtherColumns, each: EachRow<'_>) -> Result<()> {
        json::rows(entry, each)
    }

    fn record(&self, row: &Row) -> Result<Record>;

    fn columns(&self, row: &Row) -> Columns;
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    /// With an empty id if the dataset gives none.
    pub(crate) sample: Sample,
    pub(crate) split: Option<String>,
    pub(crate) others: Vec<OtherValue>,
    pub(crate) trace: Vec<Recorded>,
}

impl From<Sample> for Record {
    fn from(sample: Sample) -> Self {
        Self { sample, ..Self::default() }
    }
}

/// A fault of the manifest and not of one record, which skipping records would only hide.
#[derive(Debug)]
pub(crate) struct Misread(pub(crate) String);

impl fmt::Display for Misread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Misread {}

/// The spans of these lines, which count from 0, without the whitespace around them.
fn line_spans(code: &str, numbers: &[u32]) -> Result<Vec<Span>> {
    let span = |&number: &u32| {
        let mut lines = code.split('\n');
        let before: usize = lines.by_ref().take(number as usize).map(|line| line.len() + 1).sum();
        let line =
            lines.next().with_context(|| format!("the code has no line {number} to be faulty; lines count from 0"))?;
        let end = before + line.trim_end().len();
        Ok(Span { start: (end - line.trim().len()) as u32, end: end as u32 })
    };
    numbers.iter().map(span).collect()
}

/// `.txt`, also with a shard's number after it.
fn is_text(name: &str) -> bool {
    Entry::extension(name).starts_with("txt")
}
