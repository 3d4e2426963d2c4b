//! Which distractors two runs share, on the samples that both reduced.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use distract_core::excerpt;
use distract_findings::{Direction, Trace};
use distract_present::{Grid, SharedDistractors, percent, share};
use serde_json::json;

const TOP_TOKENS: usize = 5;

/// A token, and which way its removal moved the score.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Distractor {
    /// The characters before it, without whitespace. So it is the same however the sample was split.
    place: usize,
    token: String,
    direction: Direction,
}

/// By the digest of each sample's id and code, since two datasets may both count their ids from 0.
pub(crate) type Distractors = BTreeMap<u128, BTreeSet<Distractor>>;

/// As the paper has them: every non-blank unit of a drastic step.
pub(crate) fn distractors(trace: &Trace, threshold: f64) -> BTreeSet<Distractor> {
    let mut places = Vec::with_capacity(trace.units.len());
    let mut place = 0;
    for unit in &trace.units {
        places.push(place);
        place += unit.text.chars().filter(|character| !character.is_whitespace()).count();
    }
    let mut found = BTreeSet::new();
    for step in trace.moves() {
        let Some(direction) = Direction::of(step.change, threshold) else { continue };
        for (index, unit) in trace.non_blank(&step.step.removed) {
            found.insert(Distractor { place: places[index as usize], token: unit.text.clone(), direction });
        }
    }
    found
}

pub(crate) struct NamedRun<'a> {
    pub(crate) name: &'a str,
    pub(crate) samples: &'a Distractors,
}

/// For each two runs that share samples.
pub(crate) struct Overlaps {
    pub(crate) shared: Vec<SharedDistractors>,
    /// The same, as a table.
    pub(crate) counts: Grid,
    /// The commonest tokens of both runs, and of each alone.
    pub(crate) tokens: Grid,
}

impl Overlaps {
    pub(crate) fn of(runs: &[NamedRun<'_>]) -> Self {
        let count_header = ["Shared distractors", "with", "samples", "in both", "first only", "second only", "overlap"];
        let token_header = ["Their tokens", "with", "found in", "commonest (times)"];
        let mut overlaps = Self {
            shared: Vec::new(),
            counts: Grid::new("shared_distractors", &count_header, 2, []),
            tokens: Grid::new("shared_tokens", &token_header, 4, []),
        };
        for first in 0..runs.len() {
            for second in first + 1..runs.len() {
                overlaps.add(runs, first, second);
            }
        }
        overlaps
    }

    fn add(&mut self, runs: &[NamedRun<'_>], first: usize, second: usize) {
        let mut samples = 0;
        let mut both = Vec::new();
        let mut first_only = Vec::new();
        let mut second_only = Vec::new();
        for (key, of_first) in runs[first].samples {
            let Some(of_second) = runs[second].samples.get(key) else { continue };
            samples += 1;
            both.extend(of_first.intersection(of_second));
            first_only.extend(of_first.difference(of_second));
            second_only.extend(of_second.difference(of_first));
        }
        if samples == 0 {
            return;
        }
        let shared = SharedDistractors {
            first,
            second,
            samples,
            in_both: both.len() as u64,
            first_only: first_only.len() as u64,
            second_only: second_only.len() as u64,
        };
        self.shared.push(shared);
        let names = [first, second].map(|run| runs[run].name.to_owned());
        let numbers = [samples, shared.in_both, shared.first_only, shared.second_only].map(|count| count.to_string());
        let overlap = share(shared.in_both, shared.in_either());
        self.counts.rows.push([&names[..], &numbers, &[percent(overlap)]].concat());
        self.counts.records.push(json!({
            "first": names[0],
            "second": names[1],
            "samples": samples,
            "in_both": shared.in_both,
            "first_only": shared.first_only,
            "second_only": shared.second_only,
            "overlap": overlap,
        }));
        for (kind, found) in [("both", both), ("first only", first_only), ("second only", second_only)] {
            let top = commonest(&found);
            let shown: Vec<_> = top.iter().map(|(token, count)| format!("{} ({count})", excerpt(token, 16))).collect();
            let shown = if shown.is_empty() { "none".into() } else { shown.join("   ") };
            self.tokens.rows.push([&names[..], &[kind.into(), shown]].concat());
            self.tokens.records.extend(top.iter().map(|(token, count)| {
                json!({ "first": names[0], "second": names[1], "found_in": kind, "token": token, "count": count })
            }));
        }
    }
}

fn commonest<'a>(found: &[&'a Distractor]) -> Vec<(&'a str, u64)> {
    let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
    for distractor in found {
        *counts.entry(&distractor.token).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.truncate(TOP_TOKENS);
    counts
}
