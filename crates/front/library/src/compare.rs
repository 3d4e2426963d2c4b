//! `distract compare`: finished runs, side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use distract_core::{Digest, Gate, Scheme, excerpt, listed};
use distract_findings::interventions::{self, Interventions};
use distract_findings::{
    CategoryRow, Direction, Figures, FindingChange, Headline, Predictions, Summary, TokenLift, TokenRow, Trace,
    optional_table,
};
use distract_present::{
    BeforeAfter, ComparedRun, ComparisonPage, Grid, Subject, change_rows, estimate, headline_name, percent,
};
use distract_store::{Folder, Run, Stage, Table, Tokenized};

use crate::overlap::{Distractors, NamedRun, Overlaps, distractors};
use crate::summary::table;

const TOP_TOKENS: u64 = 5;
const TOP_CATEGORIES: u64 = 3;

/// A finished run, and the choices that decide whether its figures can stand beside another's.
struct Study {
    name: String,
    subject: Subject,
    summary: Summary,
    tokens: Vec<TokenRow>,
    categories: Vec<CategoryRow>,
    units: String,
    gate: String,
    algorithm: String,
    samples: Distractors,
    /// The discoveries of the main ranking.
    lifts: Vec<TokenLift>,
    predictions: Predictions,
    interventions: Option<Interventions>,
    label_names: BTreeMap<String, String>,
}

/// What a run's traces say about its counted samples.
#[derive(Default)]
struct TracedSamples {
    schemes: BTreeSet<Scheme>,
    gates: BTreeSet<Gate>,
    distractors: Distractors,
}

impl TracedSamples {
    fn load(run: &Run, summary: &Summary) -> Result<Self> {
        let mut found = Self::default();
        for shard in run.shards() {
            let (samples, joined) = run.samples(shard)?;
            let units = joined.one_each::<Tokenized>()?;
            let schemes: Vec<Scheme> = units.iter().map(|row| row.scheme).collect();
            for (trace, scheme) in Trace::join(samples, units, &joined)?.iter().zip(schemes) {
                if trace.steps.is_empty() || !summary.subset.holds(trace) {
                    continue;
                }
                found.schemes.insert(scheme);
                found.gates.extend(trace.outcome.gate.filter(|_| !trace.outcome.ungated));
                // Given tokens differ from the code that they came from in their spacing alone.
                let code: String = trace.source.split_whitespace().collect();
                let key = Digest::key(format!("{}\0{code}", trace.sample.sample_id).as_bytes());
                found.distractors.insert(key, distractors(trace, summary.threshold));
            }
        }
        Ok(found)
    }
}

impl Study {
    fn load(path: &Path) -> Result<Self> {
        let run = Run::open_existing(path)?;
        run.check_whole(&[Stage::AGGREGATE])?;
        let interventions = Interventions::of(&run)?;
        if interventions.is_some() {
            run.check_whole(&[interventions::STAGE])?;
        }
        let record = run.record()?.unwrap_or_default();
        let manifest = &record["manifest"];
        let folder = run.folder(Stage::AGGREGATE);
        let mut summary = Summary::of(&folder)?.context("it has no summary.json")?;
        if summary.threshold == 0.0 {
            // Another program's summary need not state it.
            summary.threshold = manifest["aggregate"]["threshold"].as_f64().context("it has no threshold")?;
        }
        let traced = TracedSamples::load(&run, &summary)?;
        let mut lifts = optional_table::<TokenLift>(&run)?;
        lifts.retain(|row| row.lift.discovery && row.lift.is_main());
        let reduce = &manifest["reduce"];
        let algorithm = reduce["algorithm"].as_str().filter(|_| reduce["command"].is_null()).unwrap_or("a command");
        Ok(Self {
            name: excerpt(manifest["name"].as_str().unwrap_or_default(), 60),
            subject: Subject::of(manifest, &record["model"]),
            summary,
            lifts,
            tokens: folder.read_table(TokenRow::NAME)?,
            categories: folder.read_table(CategoryRow::NAME)?,
            units: listed(traced.schemes),
            gate: listed(traced.gates),
            algorithm: excerpt(algorithm, 40),
            samples: traced.distractors,
            predictions: Predictions::of(&run)?,
            interventions,
            label_names: serde_json::from_value(manifest["report"]["label_names"].clone()).unwrap_or_default(),
        })
    }

    fn compared(&self) -> ComparedRun<'_> {
        let Self { name, subject, summary, interventions, .. } = self;
        ComparedRun { name, subject, summary, interventions: interventions.as_ref() }
    }

    fn beside<'a>(&'a self, later: &'a Self) -> BeforeAfter<'a> {
        let both = self.interventions.as_ref().zip(later.interventions.as_ref());
        BeforeAfter {
            before: &self.name,
            after: &later.name,
            accuracy: self.predictions.change_to(&later.predictions),
            findings: both.map(|(before, after)| FindingChange::all(before, after)).unwrap_or_default(),
            label_names: &self.label_names,
        }
    }
}

/// Finished runs, side by side.
pub struct Comparison {
    /// As `distract compare` prints it.
    pub text: String,
    /// Where the runs differ, as the page words it.
    pub sentences: Vec<String>,
    pub grids: Vec<Grid>,
}

/// There must be at least one run. A page and the tables' files are written to `out`.
pub fn compare(paths: &[PathBuf], out: Option<&Path>, warn: &dyn Fn(&str)) -> Result<Comparison> {
    let load = |path: &PathBuf| Study::load(path).with_context(|| format!("cannot compare {}", path.display()));
    let mut studies = paths.iter().map(load).collect::<Result<Vec<_>>>()?;
    let names: BTreeSet<&String> = studies.iter().map(|study| &study.name).collect();
    if names.len() < studies.len() {
        for (study, path) in studies.iter_mut().zip(paths) {
            study.name = excerpt(&path.display().to_string(), usize::MAX);
        }
    }
    let changes: Vec<BeforeAfter<'_>> = studies[1..].iter().map(|later| studies[0].beside(later)).collect();
    let mut differences = differences(&studies);
    differences.extend(changes.iter().filter_map(BeforeAfter::advice));
    differences.iter().for_each(|difference| warn(difference));

    let ending = |number: usize| if changes.len() == 1 { String::new() } else { format!("_{number}") };
    let of_changes = (2..).zip(&changes).flat_map(|(number, change)| change.grids(&ending(number)));
    let runs: Vec<_> = studies.iter().map(|study| NamedRun { name: &study.name, samples: &study.samples }).collect();
    let Overlaps { shared, counts, tokens } = Overlaps::of(&runs);
    let grids = of_changes.chain(grids(&studies)).chain([counts, tokens]);
    let grids: Vec<Grid> = grids.filter(|grid| !grid.is_empty()).collect();
    let runs = studies.iter().map(Study::compared).collect();
    let page = ComparisonPage { runs, changes: &changes, shared: &shared, warnings: &differences, grids: &grids };
    if let Some(out) = out {
        page.export(&Folder::at(out), distract_report::PAGE)?;
    }
    let tables: Vec<String> = grids.iter().map(|grid| table(grid.rows.clone(), grid.first_number)).collect();
    Ok(Comparison { text: tables.join("\n"), sentences: page.sentences(), grids })
}

fn grids(studies: &[Study]) -> Vec<Grid> {
    let set_up = side_by_side(studies, "Set-up", |study| {
        vec![
            ("model", study.subject.model.clone()),
            ("data", study.subject.dataset.clone()),
            ("units", study.units.clone()),
            ("gate", study.gate.clone()),
            ("algorithm", study.algorithm.clone()),
            ("threshold", study.summary.threshold.to_string()),
            ("skipped samples", study.summary.skipped.to_string()),
            ("model calls", study.summary.figures.details.model_calls.to_string()),
            ("units removed", percent(study.summary.figures.details.mean_removed_share)),
        ]
    });
    vec![
        set_up,
        side_by_side(studies, "Step to step", |study| step_to_step(&study.summary.figures)),
        side_by_side(studies, "Intervals (95%)", |study| {
            let found = |headline| study.summary.statistics.as_ref()?.intervals.get(&headline);
            Headline::ALL
                .iter()
                .map(|&headline| (headline_name(headline), estimate(headline, found(headline))))
                .collect()
        }),
        side_by_side(studies, "From the original", |study| {
            change_rows(&study.summary.figures, &study.summary.figures.from_original)
        }),
        side_by_side(studies, "Without whitespace-only steps", |study| match &study.summary.without_whitespace {
            Some(figures) => step_to_step(figures),
            None => {
                step_to_step(&Figures::default()).into_iter().map(|(name, _)| (name, "not recorded".into())).collect()
            }
        }),
        top(studies, "Top tokens (times)", TOP_TOKENS, |study, direction, rank| {
            let row = study.tokens.iter().find(|row| (row.direction, row.rank) == (direction, rank))?;
            Some(format!("{} ({})", excerpt(&row.token, 16), row.counts.count))
        }),
        top(studies, "Top categories (times)", TOP_CATEGORIES, |study, direction, rank| {
            let row = study.categories.iter().find(|row| (row.direction, row.rank) == (direction, rank))?;
            Some(format!("{} ({})", row.category, row.counts.count))
        }),
        top(studies, "Beyond chance (top lifts)", TOP_TOKENS, |study, direction, rank| {
            let row = study.lifts.iter().find(|row| (row.lift.direction, row.lift.rank) == (direction, rank))?;
            Some(format!("{} ({:.1})", excerpt(&row.token, 16), row.lift.lift))
        }),
    ]
}

fn step_to_step(figures: &Figures) -> Vec<(&'static str, String)> {
    let mut rows = change_rows(figures, &figures.changes);
    rows.push(("increases that rebound", figures.details.rebounds.to_string()));
    rows.push(("single-unit share", percent(figures.details.single_unit_share)));
    rows
}

/// A column for each run. Every run gives the same rows.
fn side_by_side(studies: &[Study], title: &str, rows: impl Fn(&Study) -> Vec<(&'static str, String)>) -> Grid {
    Grid::of_columns(&file_name(title), title, studies.iter().map(|study| (study.name.clone(), rows(study))).collect())
}

fn top(studies: &[Study], title: &str, count: u64, cell: impl Fn(&Study, Direction, u64) -> Option<String>) -> Grid {
    let header: Vec<&str> = [title].into_iter().chain(studies.iter().map(|study| study.name.as_str())).collect();
    let places = Direction::ALL.iter().flat_map(|&direction| (1..=count).map(move |rank| (direction, rank)));
    let rows = places.map(|(direction, rank)| {
        let cells = studies.iter().map(|study| cell(study, direction, rank).unwrap_or_else(|| "none".into()));
        [format!("{direction} {rank}")].into_iter().chain(cells).collect()
    });
    Grid::new(&file_name(title), &header, 1, rows)
}

fn file_name(title: &str) -> String {
    title.split(" (").next().unwrap_or(title).to_lowercase().replace([' ', '-'], "_")
}

/// The ways, other than the model, in which the runs differ.
fn differences(studies: &[Study]) -> Vec<String> {
    let differ = |what: &str, consequence: &str, value: fn(&Study) -> String| {
        let values = || studies.iter().map(|study| format!("{}: {}", study.name, value(study))).collect::<Vec<_>>();
        let is_mixed = studies.iter().any(|study| value(study) != value(&studies[0]));
        is_mixed.then(|| format!("the runs differ in {what} ({}), {consequence}", values().join("; ")))
    };
    let shared = studies[0].samples.keys().filter(|key| studies.iter().all(|study| study.samples.contains_key(key)));
    let shared = shared.count();
    let has_same_records = studies.iter().all(|study| studies[0].predictions.are_all_in(&study.predictions));
    let samples = studies.iter().any(|study| study.samples.len() != shared).then(|| {
        let matched = if has_same_records { "; accuracy is compared on records of the same id and label" } else { "" };
        format!(
            "the runs differ in samples ({shared} are in all of them), so a difference may come from the data{matched}"
        )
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
