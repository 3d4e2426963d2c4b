//! Text that is safe to print.

use std::io::ErrorKind;

use comfy_table::{CellAlignment, Table, presets};
use distract_core::excerpt;
use distract_pipeline::Manifest;
use distract_store::Run;

/// A message with its line breaks, but no other control characters: parts of it come from users' files.
pub fn harmless(message: &str) -> String {
    message.lines().map(|line| excerpt(line, usize::MAX)).collect::<Vec<_>>().join("\n")
}

/// An error with its causes, as both doors word it.
pub fn message(error: &anyhow::Error) -> String {
    let is_full = |cause: &(dyn std::error::Error + 'static)| {
        let kind = cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    };
    let advice = if error.chain().any(is_full) { "; free some space, and run the same command to resume" } else { "" };
    harmless(&format!("{error:#}{advice}"))
}

/// A table without lines, whose columns from `first_number` on are numbers.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>, first_number: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    table.column_iter_mut().skip(first_number).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt() + "\n"
}

/// The first line of whatever is said about a run.
pub fn title(manifest: &Manifest, run: &Run) -> String {
    excerpt(&format!("{} ({})", manifest.name, run.path().display()), usize::MAX) + "\n"
}
