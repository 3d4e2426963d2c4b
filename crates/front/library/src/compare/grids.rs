//! A comparison's tables of set-ups and of reductions.

use distract_core::excerpt;
use distract_findings::{Direction, Figures, Headline};
use distract_present::{Grid, change_rows, estimate, headline_name, percent};

use super::compared::{Compared, Reductions};

const TOP_TOKENS: u64 = 5;
const TOP_CATEGORIES: u64 = 3;

pub(super) struct ReducedRun<'a> {
    pub(super) name: &'a str,
    pub(super) reductions: &'a Reductions,
}

/// Either every run has reductions, or none has.
pub(super) fn set_up(runs: &[Compared]) -> Grid {
    let column = |run: &Compared| {
        let mut rows = vec![("model", run.subject.model.clone()), ("data", run.subject.dataset.clone())];
        if let Some(Reductions { units, gate, algorithm, summary, .. }) = &run.reductions {
            rows.extend([
                ("units", units.clone()),
                ("gate", gate.clone()),
                ("algorithm", algorithm.clone()),
                ("threshold", summary.threshold.to_string()),
                ("skipped samples", summary.skipped.to_string()),
                ("model calls", summary.figures.details.model_calls.to_string()),
                ("units removed", percent(summary.figures.details.mean_removed_share)),
            ]);
        }
        (run.name.clone(), rows)
    };
    Grid::of_columns("set_up", "Set-up", runs.iter().map(column).collect())
}

pub(super) fn of_reductions(runs: &[ReducedRun<'_>]) -> Vec<Grid> {
    vec![
        side_by_side(runs, "step_to_step", "Step to step", |run| step_to_step(&run.summary.figures)),
        side_by_side(runs, "intervals", "Intervals (95%)", |run| {
            let found = |headline| run.summary.statistics.as_ref()?.intervals.get(&headline);
            Headline::ALL
                .iter()
                .map(|&headline| (headline_name(headline), estimate(headline, found(headline))))
                .collect()
        }),
        side_by_side(runs, "from_the_original", "From the original", |run| {
            change_rows(&run.summary.figures, &run.summary.figures.from_original)
        }),
        side_by_side(runs, "without_whitespace_only_steps", "Without whitespace-only steps", |run| {
            match &run.summary.without_whitespace {
                Some(figures) => step_to_step(figures),
                None => step_to_step(&Figures::default())
                    .into_iter()
                    .map(|(name, _)| (name, "not recorded".into()))
                    .collect(),
            }
        }),
        top(runs, "top_tokens", "Top tokens (times)", TOP_TOKENS, |run, direction, rank| {
            let row = run.tokens.iter().find(|row| (row.direction, row.rank) == (direction, rank))?;
            Some(format!("{} ({})", excerpt(&row.token, 16), row.counts.count))
        }),
        top(runs, "top_categories", "Top categories (times)", TOP_CATEGORIES, |run, direction, rank| {
            let row = run.categories.iter().find(|row| (row.direction, row.rank) == (direction, rank))?;
            Some(format!("{} ({})", row.category, row.counts.count))
        }),
        top(runs, "beyond_chance", "Beyond chance (top lifts)", TOP_TOKENS, |run, direction, rank| {
            let row = run.lifts.iter().find(|row| (row.lift.direction, row.lift.rank) == (direction, rank))?;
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
fn side_by_side(
    runs: &[ReducedRun<'_>],
    name: &str,
    title: &str,
    rows: impl Fn(&Reductions) -> Vec<(&'static str, String)>,
) -> Grid {
    Grid::of_columns(name, title, runs.iter().map(|run| (run.name.into(), rows(run.reductions))).collect())
}

fn top(
    runs: &[ReducedRun<'_>],
    name: &str,
    title: &str,
    count: u64,
    cell: impl Fn(&Reductions, Direction, u64) -> Option<String>,
) -> Grid {
    let header: Vec<&str> = [title].into_iter().chain(runs.iter().map(|run| run.name)).collect();
    let places = Direction::ALL.iter().flat_map(|&direction| (1..=count).map(move |rank| (direction, rank)));
    let rows = places.map(|(direction, rank)| {
        let cells = runs.iter().map(|run| cell(run.reductions, direction, rank).unwrap_or_else(|| "none".into()));
        [format!("{direction} {rank}")].into_iter().chain(cells).collect()
    });
    Grid::new(name, &header, 1, rows)
}
