//! CSV, with commas, semicolons, tabs or bars.

mod cells;
mod header;

use anyhow::{Context, Result, bail, ensure};
use distract_core::{excerpt, listed};

use self::cells::{RawRow, RowReader};
use self::header::{Dialect, filled_cells, likelier_header};
use crate::lines::{Scanner, count_line_ends, record_text};
use crate::row::same_name;
use crate::{EachRow, Entry, Row};

/// Reads a table with a header. A quoted cell keeps its line ends as they are written, as it does in pandas.
///
/// The header should have one of the `expected` names, if any are given. They help to tell it from a title above it.
pub fn read_delimited(entry: &mut Entry<'_>, expected: &[&str], each: EachRow<'_>) -> Result<()> {
    let place = entry.place.clone();
    let preview = entry.preview()?;
    let dialect = Dialect::of(&preview.start);
    let mut rows = RowReader::new(Scanner::new(place.clone(), preview.whole), dialect.delimiter);
    if dialect.is_declared {
        rows.next_row()?;
    }
    let Some(header) = rows.next_row()? else { return Ok(()) };
    if let Some(likelier) = likelier_header(&preview.start, &header, expected) {
        bail!(
            "{place} line {}: this looks like the header ({}), which must come first; delete the lines above it",
            likelier.line,
            listed(filled_cells(&likelier))
        );
    }
    let names = texts(&header).and_then(distinct).with_context(|| format!("{place} line {}", header.line))?;
    rows.has_space_after_delimiter = names[1..].iter().all(|name| name.starts_with(' ') && !name.ends_with(' '));
    while let Some(row) = rows.next_row()? {
        // Files that were joined end to end repeat their header.
        if names.len() > 1 && is_header(&row, &names) {
            continue;
        }
        each(line_to_report(&row), texts(&row).and_then(|cells| named_cells(&names, cells)))?;
    }
    Ok(())
}

fn is_header(row: &RawRow, names: &[String]) -> bool {
    row.cells.iter().map(|cell| cell.trim_ascii()).eq(names.iter().map(|name| name.trim_ascii().as_bytes()))
}

fn texts(row: &RawRow) -> Result<Vec<String>> {
    // Only the message is kept, because the row is reported on the fault's own line.
    let text = |cell: &Vec<u8>| record_text(cell.clone()).map_err(|error| anyhow::anyhow!("{error}"));
    row.cells.iter().map(text).collect()
}

/// The row's first line, or that of its first byte that is not UTF-8.
fn line_to_report(row: &RawRow) -> u64 {
    let mut cell_line = row.line;
    for cell in &row.cells {
        if let Err(error) = std::str::from_utf8(cell) {
            return cell_line + count_line_ends(&cell[..error.valid_up_to()]);
        }
        cell_line += count_line_ends(cell);
    }
    row.line
}

fn distinct(names: Vec<String>) -> Result<Vec<String>> {
    for (index, name) in names.iter().enumerate() {
        let is_repeated = !name.trim().is_empty() && names[..index].iter().any(|earlier| same_name(earlier, name));
        ensure!(!is_repeated, "two columns are called \"{}\"; rename one", excerpt(name, 60));
    }
    Ok(names)
}

fn named_cells(names: &[String], cells: Vec<String>) -> Result<Row> {
    let fits = cells.get(names.len()..).is_some_and(|surplus| surplus.iter().all(|cell| cell.trim().is_empty()));
    ensure!(
        fits,
        "the row has {} cells and the header {} ({}); the header must come first, and code must be in quotes",
        cells.len(),
        names.len(),
        listed(names)
    );
    Ok(Row::of_cells(names, cells))
}
