//! The view of what was left out, and how the run was made.

use anyhow::Result;
use distract_present::{Exhibit, Grid, render};
use distract_store::FORMAT_VERSION;
use minijinja::context;

use crate::study::Study;

const ROWS_SHOWN: usize = 20;

/// `skipped` has the id and the reason of each sample that could not be reduced.
pub(crate) fn view(study: &Study<'_>, skipped: Vec<Vec<String>>) -> Result<String> {
    let table = |title, note, grid| study.table(&Exhibit::new(title, note, grid).cut_after(ROWS_SHOWN));
    let reasons = study.summary.skipped_by_reason.iter().map(|(reason, count)| (reason.as_str(), count.to_string()));
    let reasons = Grid::of_pairs("skipped", ["reason", "samples"], reasons);
    let skipped = Grid::new("skipped_samples", &["sample", "reason"], 2, skipped);
    let values = context! {
        reasons => table(
            "Why samples were not reduced",
            "The manifest chooses those that are held out or not selected.",
            reasons,
        )?,
        skipped => table("The samples that could not be reduced", "", skipped)?,
        manifest => &study.provenance.manifest,
        model => format!("{:#}", study.provenance.model),
        version => env!("CARGO_PKG_VERSION"),
        format => FORMAT_VERSION,
    };
    render(include_str!("../templates/run.html"), values)
}
