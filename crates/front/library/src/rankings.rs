//! The tops of a run's rankings, as text.

use std::collections::{BTreeMap, HashSet};

use distract_core::excerpt;
use distract_findings::{Direction, Lift, MIN_GROUPS, NamedLift, Statistics, TokenEffect, TokenRow};
use distract_present::{LiftInBrief, count_grid, effect_grid};

use crate::text::table;

const TOP: usize = 8;

fn heading(direction: Direction) -> &'static str {
    match direction {
        Direction::Increase => "removal raises the score",
        Direction::Decrease => "removal lowers the score",
    }
}

/// A table of the top rows of each direction, under a header of its own. `None` if neither has a row.
fn by_direction(
    titles: &[&str],
    first_number: usize,
    rows_of: impl Fn(Direction) -> Vec<Vec<String>>,
) -> Option<String> {
    let mut rows = Vec::new();
    for &direction in Direction::ALL {
        let own = rows_of(direction);
        if !own.is_empty() {
            rows.push([heading(direction)].iter().chain(titles).map(|&title| title.to_owned()).collect());
        }
        let left_off = own.len().saturating_sub(TOP);
        rows.extend(own.into_iter().take(TOP));
        if left_off > 0 {
            rows.push(vec![format!("  and {left_off} more")]);
        }
    }
    (!rows.is_empty()).then(|| table(rows, first_number))
}

/// The paper's ranking.
pub(crate) fn top_distractors(tokens: &[TokenRow]) -> String {
    let rows_of = |direction| {
        let mut rows: Vec<_> = count_grid(tokens, direction).rows.into_iter().skip(1).take(TOP).collect();
        rows.iter_mut().for_each(|row| row[0] = indented(&row[0]));
        rows
    };
    match by_direction(&["category", "times", "samples", "alone"], 2, rows_of) {
        Some(table) => format!("Top distractors\n{table}"),
        None => " No token is a distractor at this threshold.\n".into(),
    }
}

/// The discoveries of the main ranking of tokens, and then those that only another ranking has.
pub(crate) fn beyond_chance(statistics: &Statistics, lifts: &[NamedLift]) -> String {
    let discoveries = lifts.iter().filter(|row| row.lift.discovery);
    let (main, mut others): (Vec<_>, Vec<_>) = discoveries.partition(|row| row.token.is_some() && row.lift.is_main());
    // Each token or category is shown once for a direction, where its evidence is strongest.
    let lower_end = |row: &NamedLift| row.lift.low.unwrap_or(0.0);
    others.sort_by(|left, right| lower_end(right).total_cmp(&lower_end(left)));
    let mut shown: HashSet<_> = main.iter().map(|&row| identity(row)).collect();
    others.retain(|&row| shown.insert(identity(row)));

    let main_rows = |direction| {
        let rows = main.iter().filter(|row| row.lift.direction == direction);
        rows.map(|row| [name_cells(row), lift_cells(&row.lift)].concat()).collect()
    };
    let other_rows = |direction| {
        let ranking_cells = |lift: &Lift| vec![lift.evidence.to_string(), excerpt(&lift.scope, 32)];
        let rows = others.iter().filter(|row| row.lift.direction == direction);
        rows.map(|row| [name_cells(row), ranking_cells(&row.lift), lift_cells(&row.lift)].concat()).collect()
    };
    let main_table = by_direction(&["category", "drastic", "lift", "95% interval"], 2, main_rows);
    let other_table =
        by_direction(&["category", "evidence", "samples", "drastic", "lift", "95% interval"], 4, other_rows);

    let mut text = format!("Beyond chance, at a false discovery rate of {}\n", statistics.fdr);
    text += &main_table.unwrap_or_else(|| {
        if statistics.groups < MIN_GROUPS {
            format!(" Nothing is tested with fewer than {MIN_GROUPS} samples or groups.\n")
        } else if other_table.is_some() {
            " No token stands out in the main ranking.\n".into()
        } else {
            " No token is drastic more often than others like it.\n".into()
        }
    });
    if let Some(table) = other_table {
        text += &format!("\nIn other rankings (that rate holds within each, so some of these may be chance)\n{table}");
    }
    text
}

fn identity(row: &NamedLift) -> impl Eq + std::hash::Hash {
    (row.token.is_some(), row.name(), row.lift.direction)
}

fn indented(token: &str) -> String {
    format!("  {}", excerpt(token, 32))
}

fn name_cells(row: &NamedLift) -> Vec<String> {
    vec![indented(row.token.as_deref().unwrap_or("(any token)")), row.lift.category.to_string()]
}

fn lift_cells(lift: &Lift) -> Vec<String> {
    let LiftInBrief { drastic, lift, interval } = LiftInBrief::of(lift);
    vec![drastic, lift, interval]
}

/// `None` if no effect's interval lies above 0.
pub(crate) fn signed_effects(effects: &[TokenEffect], label_names: &BTreeMap<String, String>) -> Option<String> {
    let mut grid = effect_grid(effects, label_names);
    let left_off = grid.rows.len().saturating_sub(1 + TOP);
    if left_off > 0 {
        grid.rows.truncate(1 + TOP);
        grid.rows.push(vec![format!("and {left_off} more")]);
    }
    let title = "Which way tokens push: leads from the traces, not yet tested";
    (!grid.is_empty()).then(|| format!("{title}\n{}", table(grid.rows, grid.first_number)))
}
