//! What every format implements, and the helpers that several share.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use distract_core::Span;
use distract_sources::{Entry, Location, Position, Row};
use distract_store::OtherColumns;

use super::Columns;
use crate::record::Record;
use crate::unread::UnreadPlace;

/// Takes each record's position, and the record or what is wrong with it.
pub(crate) type EachRecord<'a> = Each<'a, Record>;
pub(crate) type Each<'a, T> = &'a mut dyn FnMut(Position, Result<T>) -> Result<()>;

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

/// Takes each row's position, and the row or what is wrong with it.
pub(crate) type EachRow<'a> = Each<'a, Row>;

/// A format whose records have named columns, and so can be written again as they are.
pub(crate) trait Tabular {
    /// `others` says which columns of a Parquet file are decoded.
    fn rows(&self, entry: &mut Entry<'_>, others: OtherColumns, each: EachRow<'_>) -> Result<()>;

    fn record(&self, row: &Row) -> Result<Record>;

    fn columns(&self, row: &Row) -> Columns;
}

/// The spans of these lines, which count from 0, without the whitespace around them.
pub(super) fn line_spans(code: &str, numbers: &[u32]) -> Result<Vec<Span>> {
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
pub(super) fn is_text(name: &str) -> bool {
    Entry::extension(name).starts_with("txt")
}
