//! The view of the rankings from the reductions, and their files.

use anyhow::Result;
use distract_findings::{Direction, Lift, NamedLift, TokenEffect, TokenRow, optional_table};
use distract_present::{Chart, Exhibit, Grid, effect_grid, interval, label_name, q_value, render};
use distract_store::{Stage, Table};
use minijinja::context;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::study::Study;

/// The rows of each ranking that the page can draw.
const ROWS_DRAWN: usize = 10;
const ROWS_SHOWN: usize = 20;
/// A page has room for the rankings of only so many labels.
const SCOPES: usize = 24;

const EFFECTS_NOTE: &str = "Untested leads, from all the steps together: the label that each token seems to support. \
    Only tokens whose 95% interval lies above 0 are listed.";
const COUNTS_NOTE: &str = "How many times a token was in such a drastic step, in how many samples, and how often \
    alone. Common tokens lead here by being common.";

pub(crate) struct Rankings {
    lifts: Vec<NamedLift>,
}

impl Rankings {
    pub(crate) fn load(study: &Study<'_>) -> Result<Self> {
        // Another program in the place of `aggregate` need not write these.
        let lifts = if study.summary.statistics.is_some() { NamedLift::all_of(study.job.run)? } else { Vec::new() };
        Ok(Self { lifts })
    }

    fn main(&self, direction: Direction) -> impl Iterator<Item = &NamedLift> {
        self.lifts.iter().filter(move |row| row.lift.is_main() && row.lift.direction == direction)
    }

    /// The tokens of the main ranking that are beyond chance.
    pub(crate) fn discoveries(&self, direction: Direction) -> Vec<&str> {
        self.main(direction).filter(|row| row.lift.discovery).filter_map(|row| row.token.as_deref()).collect()
    }

    pub(crate) fn is_any_tested(&self) -> bool {
        self.lifts.iter().any(|row| row.lift.q_value.is_some())
    }

    fn scopes(&self) -> Vec<&str> {
        let mut scopes = Vec::new();
        for run in self.lifts.chunk_by(|left, right| left.lift.scope == right.lift.scope) {
            let scope = run[0].lift.scope.as_str();
            if !scopes.contains(&scope) {
                scopes.push(scope);
            }
        }
        scopes
    }

    /// What `rankings.js` reads: the top of each ranking, and how long it is.
    pub(crate) fn data(&self, study: &Study<'_>) -> Result<Box<RawValue>> {
        let mut scopes = self.scopes();
        scopes.truncate(SCOPES);
        let mut rows: Vec<&NamedLift> = self.lifts.iter().filter(|row| scopes.contains(&&*row.lift.scope)).collect();
        rows.sort_by_key(|&row| (ranking_of(row), row.lift.rank));
        let rankings = rows.chunk_by(|left, right| ranking_of(left) == ranking_of(right)).map(|rows| {
            let NamedLift { token, lift } = rows[0];
            json!({
                "kind": if token.is_some() { "tokens" } else { "categories" },
                "scope": lift.scope,
                "evidence": lift.evidence,
                "direction": lift.direction,
                "length": rows.len(),
                "discoveries": rows.iter().filter(|row| row.lift.discovery).count(),
                "rows": rows.iter().take(ROWS_DRAWN).map(|row| encode(row)).collect::<Vec<_>>(),
            })
        });
        let scope = |&scope: &&str| json!({ "value": scope, "name": scope_name(scope, study) });
        let scopes: Vec<Value> = scopes.iter().map(scope).collect();
        Ok(to_raw_value(&json!({ "scopes": scopes, "lists": rankings.collect::<Vec<_>>() }))?)
    }

    pub(crate) fn view(&self, study: &Study<'_>) -> Result<String> {
        let run = study.job.run;
        let table = |title, note, grid| study.table(&Exhibit::new(title, note, grid).cut_after(ROWS_SHOWN));
        for &direction in Direction::ALL {
            let (tokens, categories): (Vec<_>, Vec<_>) = self.main(direction).partition(|row| row.token.is_some());
            export_lifts(study, &format!("token_lifts_{direction}"), &["token", "category"], &tokens)?;
            export_lifts(study, &format!("category_lifts_{direction}"), &["category"], &categories)?;
        }
        let effects = effect_grid(&optional_table::<TokenEffect>(run)?, usize::MAX, study.label_names);
        let counts: Vec<TokenRow> = run.folder(Stage::AGGREGATE).read_table(TokenRow::NAME)?;
        let values = context! {
            threshold => study.summary.threshold.to_string(),
            has_edits => study.found.is_some(),
            scopes_left_out => self.scopes().len().saturating_sub(SCOPES),
            effects => table("Which way tokens push", EFFECTS_NOTE, effects)?,
            counts => [
                table("By raw count: the score rose", COUNTS_NOTE, counted(&counts, Direction::Increase))?,
                table("By raw count: the score fell", COUNTS_NOTE, counted(&counts, Direction::Decrease))?,
            ],
        };
        render(include_str!("../templates/rankings.html"), values)
    }
}

/// What the rows of one ranking have in common.
fn ranking_of(row: &NamedLift) -> impl Ord {
    (row.token.is_none(), &row.lift.scope, row.lift.evidence, row.lift.direction)
}

fn encode(row: &NamedLift) -> Value {
    let rounded = |value: f64| (value * 1e4).round() / 1e4;
    let Lift { observed, removals, lift, low, high, discovery, .. } = row.lift;
    json!({
        "name": row.name(), "observed": observed, "removals": removals, "discovery": discovery,
        "lift": rounded(lift), "low": low.map(rounded), "high": high.map(rounded),
    })
}

/// A scope such as `predicted 1, wrong`, with its label as the user calls it.
fn scope_name(scope: &str, study: &Study<'_>) -> String {
    let Some(rest) = scope.strip_prefix("predicted ") else { return scope.into() };
    let verdict = [", correct", ", wrong"].into_iter().find(|verdict| rest.ends_with(verdict)).unwrap_or("");
    format!("samples predicted \"{}\"{verdict}", label_name(study.label_names, &rest[..rest.len() - verdict.len()]))
}

/// The paper's ranking.
fn counted(rows: &[TokenRow], direction: Direction) -> Grid {
    let mut rows: Vec<&TokenRow> = rows.iter().filter(|row| row.direction == direction).collect();
    rows.sort_by_key(|row| row.rank);
    let cells = |TokenRow { token, category, counts, .. }: &TokenRow| {
        let numbers = [counts.count, counts.samples, counts.alone].map(|number| number.to_string());
        [token.clone(), category.to_string()].into_iter().chain(numbers).collect()
    };
    let header = ["token", "category", "times", "samples", "alone"];
    Grid::new(&format!("token_counts_{direction}"), &header, 2, rows.into_iter().map(cells))
}

/// `keys` are the titles of the columns that say what a row is about.
fn export_lifts(study: &Study<'_>, name: &str, keys: &[&str], rows: &[&NamedLift]) -> Result<()> {
    let cells = |NamedLift { token, lift }: &&NamedLift| {
        let mut cells: Vec<String> = token.iter().cloned().collect();
        cells.extend([
            lift.category.to_string(),
            lift.removals.to_string(),
            lift.observed.to_string(),
            format!("{:.1}", lift.expected),
            format!("{:.2}", lift.lift),
            interval(lift.low, lift.high, |value| format!("{value:.2}")),
            q_value(lift.q_value),
        ]);
        cells
    };
    let header = [keys, &["removals", "drastic", "expected", "lift", "95% interval", "q"]].concat();
    let grid = Grid::new(name, &header, keys.len(), rows.iter().map(cells));
    Exhibit::new("", "", grid).cut_after(ROWS_SHOWN).export(study.job.out)?;
    let labelled: Vec<(&str, &Lift)> = rows.iter().map(|row| (row.name(), &row.lift)).collect();
    Chart::top_lifts(name, &labelled, ROWS_SHOWN).export(study.job.out)
}
