//! Exporting the tables that a run implies but does not store.
//!
//! A run keeps only the units that each step removed. Its programs are rendered again here, by the code that rendered
//! them for the model, and written one sample at a time.

use std::collections::BTreeSet;
use std::iter::zip;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use distract_core::{choices, excerpt, listed};
use distract_pipeline::{Manifest, ManifestError};
use distract_present::{FileColumn, FileFormat, TableFile};
use distract_stage::{Case, Reduced};
use distract_store::Kind::{Flag, Float, Integer, Text};
use distract_store::{Column, ColumnValue, Outcome, Predicted, Run, Shard, Stage, Status, Step};
use serde_json::Value;

choices! {
    ExportedTable {
        Programs = "programs",
        Removals = "removals",
    }
}

/// What to export, and where to.
pub struct Exporting {
    /// The run's folder.
    pub run: PathBuf,
    pub table: ExportedTable,
    pub to: PathBuf,
    /// The ids of the samples. With none, every reduced sample is written.
    pub samples: Vec<String>,
}

/// Both tables start with these. The dataset's other columns come last.
const SAMPLE_COLUMNS: &[Column] = &[
    ("sample_id", Text),
    ("group", Text),
    ("label", Text),
    ("predicted", Text),
    ("correct", Flag),
    ("ungated", Flag),
    ("clipped", Flag),
];
const STEP_COLUMNS: &[Column] =
    &[("step", Integer), ("score", Float), ("change", Float), ("change_from_original", Float)];
const PROGRAM_COLUMNS: &[Column] = &[("units", Integer), ("code", Text)];
const REMOVAL_COLUMNS: &[Column] =
    &[("units_removed", Integer), ("unit", Integer), ("token", Text), ("category", Text)];

/// A reduced sample, and what the dataset says about it.
struct ExportedSample {
    reduced: Reduced,
    correct: Option<bool>,
    dataset_values: Vec<ColumnValue>,
}

/// Gives the number of rows.
pub fn export(exporting: &Exporting) -> Result<usize> {
    let destination = excerpt(&exporting.to.display().to_string(), usize::MAX);
    let Some(format) = FileFormat::of(&exporting.to) else {
        bail!(ManifestError(format!("--to {destination} names no format; end it with .csv, .jsonl or .parquet")));
    };
    write_file(exporting, format).with_context(|| format!("cannot export {}", exporting.run.display()))
}

fn write_file(exporting: &Exporting, format: FileFormat) -> Result<usize> {
    let run = Run::open_existing(&exporting.run)?;
    if Manifest::of_run(&run).is_ok_and(|manifest| !manifest.runs(Stage::REDUCE)) {
        bail!("export writes the steps of reduce, which the run skips; take reduce out of skip, and run it again");
    }
    run.check_whole(&[Stage::REDUCE])?;
    let chosen: BTreeSet<&str> = exporting.samples.iter().map(String::as_str).collect();
    let shards = if chosen.is_empty() { run.shards() } else { shards_holding(&run, &chosen)? };
    let dataset_columns = dataset_columns(&run)?;

    let mut file = TableFile::create(&exporting.to, format, &file_columns(exporting.table, &dataset_columns))?;
    let mut count = 0;
    for shard in shards {
        let (cases, joined) = Case::load_joined(&run, shard)?;
        let about = zip(joined.one_each::<Predicted>()?, joined.many_each_if_any::<ColumnValue>()?);
        let results = zip(joined.one_each::<Outcome>()?, joined.many_each::<Step>()?);
        for (case, ((prediction, dataset_values), (outcome, steps))) in zip(cases, zip(about, results)) {
            if !chosen.is_empty() && !chosen.contains(case.id.as_str()) {
                continue;
            }
            let correct = prediction.correct;
            let Some(reduced) = Reduced::without_gatekeeper(case, prediction, outcome, steps) else { continue };
            let rows = ExportedSample { reduced, correct, dataset_values }.rows(exporting.table, &dataset_columns);
            count += rows.len();
            file.write(rows)?;
        }
    }
    file.finish()?;
    Ok(count)
}

/// Fails unless each chosen sample is in the run, and was reduced.
fn shards_holding(run: &Run, chosen: &BTreeSet<&str>) -> Result<Vec<Shard>> {
    let mut shards = Vec::new();
    let mut missing = chosen.clone();
    for shard in run.shards() {
        let mut outcomes = run.read::<Outcome>(shard)?;
        outcomes.retain(|outcome| missing.remove(outcome.sample_id.as_str()));
        if let Some(skipped) = outcomes.iter().find(|outcome| outcome.status == Status::Skipped) {
            let reason = excerpt(skipped.reason.as_deref().unwrap_or("no reason given"), 200);
            bail!("sample {} was not reduced ({reason}); leave out its --sample", excerpt(&skipped.sample_id, 200));
        }
        if !outcomes.is_empty() {
            shards.push(shard);
        }
    }
    if !missing.is_empty() {
        bail!("--sample names {}, which the run lacks; aggregate/samples lists its reduced ones", listed(missing));
    }
    Ok(shards)
}

/// The names of the dataset's other columns, in the order in which they first appear.
fn dataset_columns(run: &Run) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let mut seen = BTreeSet::new();
    for shard in run.shards() {
        let columns = run.read_optional::<ColumnValue>(shard)?.into_iter().map(|row| row.column);
        names.extend(columns.filter(|name| seen.insert(name.clone())));
    }
    Ok(names)
}

/// A dataset's column whose name is one of ours gets `dataset_` before it.
fn file_columns(table: ExportedTable, dataset_columns: &[String]) -> Vec<FileColumn> {
    let own = match table {
        ExportedTable::Programs => PROGRAM_COLUMNS,
        ExportedTable::Removals => REMOVAL_COLUMNS,
    };
    let ours = [SAMPLE_COLUMNS, STEP_COLUMNS, own].concat();
    let mut columns: Vec<FileColumn> =
        ours.iter().map(|&(name, kind)| FileColumn { name: name.into(), kind }).collect();
    for original in dataset_columns {
        let is_taken = |name: &String| {
            columns.iter().any(|column| column.name == *name) || (name != original && dataset_columns.contains(name))
        };
        let mut name = original.clone();
        while is_taken(&name) {
            name.insert_str(0, "dataset_");
        }
        columns.push(FileColumn { name, kind: Text });
    }
    columns
}

impl ExportedSample {
    fn rows(&self, table: ExportedTable, dataset_columns: &[String]) -> Vec<Vec<Value>> {
        let Reduced { case, steps, kept, .. } = &self.reduced;
        let sample_cells = self.sample_cells();
        let dataset_cells: Vec<Value> = dataset_columns.iter().map(|name| self.dataset_cell(name)).collect();
        let mut rows = Vec::new();
        for (number, (step, kept)) in zip(steps, kept).enumerate() {
            let step_cells = self.step_cells(number);
            let mut add_row = |own: &[Value]| rows.push([&sample_cells, &step_cells, own, &dataset_cells].concat());
            match table {
                ExportedTable::Programs => add_row(&[kept.len().into(), case.render(kept).into()]),
                ExportedTable::Removals => {
                    for &index in &step.removed {
                        let unit = &case.program.units()[index as usize];
                        let category = unit.category.as_str();
                        add_row(&[step.removed.len().into(), index.into(), unit.text.as_str().into(), category.into()]);
                    }
                }
            }
        }
        rows
    }

    fn sample_cells(&self) -> Vec<Value> {
        let Reduced { case, label: predicted, outcome, .. } = &self.reduced;
        vec![
            case.id.as_str().into(),
            case.group.as_deref().into(),
            case.label.as_deref().into(),
            predicted.as_str().into(),
            self.correct.into(),
            outcome.ungated.into(),
            outcome.clipped.into(),
        ]
    }

    /// The original has no changes.
    fn step_cells(&self, number: usize) -> Vec<Value> {
        let Reduced { steps, outcome, .. } = &self.reduced;
        let score = steps[number].score;
        let change = (number > 0).then(|| score - steps[outcome.step_before(number)].score);
        let change_from_original = (number > 0).then(|| score - steps[0].score);
        vec![steps[number].step.into(), score.into(), change.into(), change_from_original.into()]
    }

    fn dataset_cell(&self, column: &str) -> Value {
        self.dataset_values.iter().find(|row| row.column == column).map(|row| row.value.as_str()).into()
    }
}
