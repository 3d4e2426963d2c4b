//! `distract compare`: finished runs, side by side.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use distract_aggregate::{CategoryRow, Direction, Figures, SampleRow, Summary, TokenRow};
use distract_core::{Digest, excerpt, listed};
use distract_store::{Outcome, Run, Stage, StageRecord, Status, Table, Tokenized};

use crate::summary::{change_rows, percent, table};

const TOP_TOKENS: u64 = 5;
const TOP_CATEGORIES: u64 = 3;

/// A finished run, and the choices that decide whether its figures can stand beside another's.
struct Study {
    name: String,
    summary: Summary,
    tokens: Vec<TokenRow>,
    categories: Vec<CategoryRow>,
    units: String,
    gate: String,
    algorithm: String,
    /// The digest of each reduced sample's id and code, since two datasets may both count their ids from 0.
    samples: BTreeSet<u128>,
}

impl Study {
    fn load(path: &Path) -> Result<Self> {
        let run = Run::open(path)?;
        let record = run.record()?.context("it is not a run's folder; name one that `distract run` wrote")?;
        let folder = run.folder(Stage::Aggregate);
        ensure!(
            StageRecord::of(&folder).is_some_and(|record| record.files.is_some()),
            "its aggregate stage has not finished; complete it with `distract run`"
        );
        let reduced: BTreeSet<String> =
            folder.read_table::<SampleRow>(SampleRow::NAME)?.into_iter().map(|row| row.sample_id).collect();
        let (mut units, mut gates, mut samples) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for shard in run.shards() {
            let rows = run.read::<Tokenized>(shard)?.into_iter().zip(run.read::<Outcome>(shard)?);
            for (row, outcome) in rows.filter(|(row, _)| reduced.contains(&row.sample_id)) {
                units.insert(row.scheme);
                gates.extend(outcome.gate.filter(|_| !outcome.ungated && outcome.status != Status::Skipped));
                // Given tokens differ from the code that they came from in their spacing alone.
                let code: String = row.source.split_whitespace().collect();
                samples.insert(Digest::key(format!("{}\0{code}", row.sample_id).as_bytes()));
            }
        }
        let manifest = &record["manifest"];
        let reduce = &manifest["reduce"];
        let algorithm = reduce["algorithm"].as_str().filter(|_| reduce["command"].is_null()).unwrap_or("a command");
        Ok(Self {
            name: excerpt(manifest["name"].as_str().unwrap_or_default(), 60),
            summary: Summary::of(&folder)?.context("it has no summary.json")?,
            tokens: folder.read_table(TokenRow::NAME)?,
            categories: folder.read_table(CategoryRow::NAME)?,
            units: listed(units),
            gate: listed(gates),
            algorithm: excerpt(algorithm, 40),
            samples,
        })
    }
}

pub(crate) fn compare(paths: &[PathBuf], warn: &dyn Fn(&str)) -> Result<String> {
    let load = |path: &PathBuf| Study::load(path).with_context(|| format!("cannot compare {}", path.display()));
    let mut studies = paths.iter().map(load).collect::<Result<Vec<_>>>()?;
    if studies.iter().map(|study| &study.name).collect::<BTreeSet<_>>().len() < studies.len() {
        for (study, path) in studies.iter_mut().zip(paths) {
            study.name = excerpt(&path.display().to_string(), usize::MAX);
        }
    }
    differences(&studies).iter().for_each(|difference| warn(difference));

    let set_up = side_by_side(&studies, "Set-up", |study| {
        vec![
            ("units", study.units.clone()),
            ("gate", study.gate.clone()),
            ("algorithm", study.algorithm.clone()),
            ("threshold", study.summary.threshold.to_string()),
            ("skipped samples", study.summary.skipped.to_string()),
            ("model calls", study.summary.figures.details.model_calls.to_string()),
            ("units removed", percent(study.summary.figures.details.mean_removed_share)),
        ]
    });
    let tables = [
        set_up,
        side_by_side(&studies, "Step to step", |study| step_to_step(&study.summary.figures)),
        side_by_side(&studies, "From the original", |study| {
            change_rows(&study.summary.figures, &study.summary.figures.from_original)
        }),
        side_by_side(&studies, "Without whitespace-only steps", |study| match &study.summary.without_whitespace {
            Some(figures) => step_to_step(figures),
            None => step_to_step(&Figures::default()).into_iter().map(|(name, _)| (name, "-".into())).collect(),
        }),
        top(&studies, "Top tokens", TOP_TOKENS, |study, direction, rank| {
            let row = study.tokens.iter().find(|row| (row.direction, row.rank) == (direction, rank))?;
            Some(format!("{} ({})", excerpt(&row.token, 16), row.counts.count))
        }),
        top(&studies, "Top categories", TOP_CATEGORIES, |study, direction, rank| {
            let row = study.categories.iter().find(|row| (row.direction, row.rank) == (direction, rank))?;
            Some(format!("{} ({})", row.category, row.counts.count))
        }),
    ];
    Ok(tables.map(|rows| table(rows, 1)).join("\n"))
}

fn step_to_step(figures: &Figures) -> Vec<(&'static str, String)> {
    let mut rows = change_rows(figures, &figures.changes);
    rows.push(("increases that rebound", figures.details.rebounds.to_string()));
    rows.push(("single-unit share", percent(figures.details.single_unit_share)));
    rows
}

fn header(studies: &[Study], title: &str) -> Vec<String> {
    [title.to_owned()].into_iter().chain(studies.iter().map(|study| study.name.clone())).collect()
}

/// A column for each run. Every run gives the same rows.
fn side_by_side(
    studies: &[Study],
    title: &str,
    rows: impl Fn(&Study) -> Vec<(&'static str, String)>,
) -> Vec<Vec<String>> {
    let columns: Vec<_> = studies.iter().map(rows).collect();
    let rows = columns[0].iter().enumerate().map(|(index, (name, _))| {
        [(*name).to_owned()].into_iter().chain(columns.iter().map(|column| column[index].1.clone())).collect()
    });
    [header(studies, title)].into_iter().chain(rows).collect()
}

fn top(
    studies: &[Study],
    title: &str,
    count: u64,
    cell: impl Fn(&Study, Direction, u64) -> Option<String>,
) -> Vec<Vec<String>> {
    let mut rows = vec![header(studies, &format!("{title} (times)"))];
    for &direction in Direction::ALL {
        rows.extend((1..=count).map(|rank| {
            let cells = studies.iter().map(|study| cell(study, direction, rank).unwrap_or_else(|| "-".into()));
            [format!("{direction} {rank}")].into_iter().chain(cells).collect()
        }));
    }
    rows
}

/// The ways, other than the model, in which the runs differ.
fn differences(studies: &[Study]) -> Vec<String> {
    let differ = |what: &str, consequence: &str, value: fn(&Study) -> String| {
        let values = || studies.iter().map(|study| format!("{}: {}", study.name, value(study))).collect::<Vec<_>>();
        let is_mixed = studies.iter().any(|study| value(study) != value(&studies[0]));
        is_mixed.then(|| format!("the runs differ in {what} ({}), {consequence}", values().join("; ")))
    };
    let shared = studies[0].samples.iter().filter(|key| studies.iter().all(|study| study.samples.contains(key)));
    let shared = shared.count();
    let samples = studies.iter().any(|study| study.samples.len() != shared).then(|| {
        format!("the runs differ in samples ({shared} are in all of them), so a difference may come from the data")
    });
    [
        differ("units", "so their steps are not of one size", |study| study.units.clone()),
        differ("gate", "so their models saw different kinds of program", |study| study.gate.clone()),
        samples,
        differ("algorithm", "so they took different paths", |study| study.algorithm.clone()),
        differ("threshold", "so \"drastic\" has two meanings", |study| study.summary.threshold.to_string()),
    ]
    .into_iter()
    .flatten()
    .collect()
}
