//! What the search finds with no hint, in a dataset with far more tokens than it could try one at a time.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use distract_core::{Piece, Query, Splitter, seeded_rank};
use distract_findings::FindingChange;
use distract_findings::interventions::{Edit, Finding, PieceEffect, Place, Trial};
use serde_json::Value;

use super::study::{Study, classes, holds, noise, records, two_classes};
use crate::support::{Project, mock};

const SMALL: &str = "budget = 3000\ntokens = 12";

fn word(number: usize) -> String {
    (0..6).map(|place| char::from(b'a' + (seeded_rank(number as u64, &place.to_string()) % 26) as u8)).collect()
}

/// Each method also has ten names of its own, and a call.
fn wide_records() -> Vec<Value> {
    let mut all = records(0, 160);
    for (number, record) in all.iter_mut().enumerate() {
        let names: Vec<String> = (0..10).map(|place| word(10 * number + place)).collect();
        let more = format!("    long {};\n    log{}({});\n    return", names.join(", "), number % 20, number % 7);
        record["code"] = record["code"].as_str().unwrap().replace("    return", &more).into();
    }
    all
}

/// Of a model that a rule moves by 0.3, and that also gives each of the commonest names a little weight.
fn study_of(rule: impl Fn(&Query<'_>) -> bool) -> Study {
    let model = |query: &Query<'_>| {
        let background: f64 =
            ["amount", "depth", "width", "node"].iter().map(|name| 0.01 * noise(0, name) * holds(query, name)).sum();
        two_classes(0.35 + 0.2 * noise(0, query.sample) + background + 0.3 * f64::from(rule(query)))
    };
    Study::of_records(0, &wide_records(), SMALL, classes(2), &model)
}

#[track_caller]
fn finding(study: &Study, is_wanted: impl Fn(&Finding) -> bool) -> &Finding {
    let all = || study.found.findings.iter().map(|it| (&it.token, it.edit, it.shift, &it.cause)).collect::<Vec<_>>();
    study.found.replicated().find(|finding| is_wanted(finding)).unwrap_or_else(|| panic!("it is not among {:?}", all()))
}

#[test]
fn a_name_that_one_program_holds_is_found_within_the_budget_and_every_token_is_measured() {
    let rare = word(777);
    let study = study_of(|query| query.units.contains(&rare.as_str()));
    let found = finding(&study, |it| it.token == rare && it.edit == Edit::INSERT);
    assert!(!found.invented && found.cause.as_ref() == Some(&rare) && found.place == Some(Place::Start), "{found:?}");
    assert!((found.shift - 0.3).abs() < 0.01, "{found:?}");
    let overview = study.found.overview.as_ref().unwrap();
    assert!(
        overview.coverage.tokens > 1650 && overview.coverage.tokens - overview.coverage.measured_tokens < 20,
        "{overview:?}"
    );
    assert!(overview.search_calls <= 3000 && overview.coverage.places.len() == 3, "{overview:?}");
    assert_eq!(study.project.table::<PieceEffect>()[0].piece, rare);
}

#[test]
fn two_names_that_work_only_together_are_found_as_a_pair() {
    let study = study_of(|query| holds(query, "kernel") * holds(query, "radius") > 0.0);
    let found = finding(&study, |it| it.tokens == ["kernel", "radius"]);
    assert!(found.token == "kernel + radius" && found.shift > 0.25 && found.q_value < Some(0.05), "{found:?}");
}

#[test]
fn a_substring_is_the_cause_of_one_finding_whose_variants_hold_it_too() {
    let study = study_of(|query| query.code.contains("eight"));
    let found = finding(&study, |it| it.edit == Edit::INSERT);
    assert_eq!(found.cause.as_deref(), Some("eight"));
    assert!([&found.token].into_iter().chain(&found.variants).any(|name| name == "maxWeight"), "{found:?}");
    assert_eq!(study.found.replicated().filter(|it| it.edit == Edit::INSERT).count(), 1);
    assert!(study.found.occurrences.iter().any(|row| row.is_cause && row.token == "eight" && row.samples > 0));
}

#[test]
fn a_rule_that_holds_only_at_the_end_is_found_there() {
    let study = study_of(|query| query.code.lines().rev().take(4).any(|line| line.contains("int margin;")));
    assert_eq!(finding(&study, |it| it.token == "margin").place, Some(Place::End));
}

#[test]
fn a_call_that_does_more_than_its_name_is_found_as_a_dead_call() {
    let study = study_of(|query| query.code.contains("log13(6)"));
    let found = finding(&study, |it| it.edit == Edit::CALL);
    assert!(found.tokens == ["log13", "6"] && found.keeps_behaviour == Some(true), "{found:?}");
}

#[test]
fn a_call_of_ones_own_is_tested_as_a_dead_call() {
    let model = |query: &Query<'_>| two_classes(0.3 + 0.3 * f64::from(query.code.contains("sleep(0)")));
    let study = Study::run(0, 60, "tokens = 0\nalso = ['sleep(0)']", classes(2), &model);
    let found = finding(&study, |it| it.edit == Edit::CALL);
    assert!(found.tokens == ["sleep", "0"] && found.invented && found.shift > 0.25, "{found:?}");
}

#[test]
fn a_small_budget_reaches_the_strongest_lead_and_counts_those_that_it_does_not() {
    let model = |query: &Query<'_>| {
        let weight = |unit: &&str| if *unit == "kernel" { 1.0 } else { 0.05 * noise(0, unit) };
        two_classes(1.0 / (1.0 + (-query.units.iter().map(weight).sum::<f64>()).exp()))
    };
    let study = Study::run(0, 100, "budget = 300", classes(2), &model);
    finding(&study, |it| it.token == "kernel");
    assert!(study.found.overview.as_ref().unwrap().unchecked_leads > 0);
}

#[test]
fn shape_is_named_where_it_is_the_cause() {
    let by_capitals = |query: &Query<'_>| {
        two_classes(0.2 + 0.6 * (1.0 - 0.8_f64.powi(query.code.matches(char::is_uppercase).count() as i32)))
    };
    let study = Study::of_records(0, &wide_records(), SMALL, classes(2), &by_capitals);
    let found = finding(&study, |it| it.is_name == Some(true) && !it.invented);
    assert!(found.cause_is_shape && found.cause.as_deref() == Some("capitals"), "{found:?}");
}

#[test]
fn a_word_that_works_only_in_one_name_with_another_is_invented_into_it() {
    let model = |query: &Query<'_>| {
        let has = |words: &[&str]| query.units.iter().any(|unit| words.iter().all(|word| unit.contains(word)));
        two_classes(0.2 + 0.1 * f64::from(has(&["kernel"])) + 0.5 * f64::from(has(&["kernel", "legacy"])))
    };
    let study = Study::of_records(0, &records(0, 100), "budget = 6000\nedits = ['insert']", classes(2), &model);
    let best = finding(&study, |_| true);
    assert!(best.invented && best.token.contains("legacy") && best.shift > 0.55, "{best:?}");
}

/// Cuts a word into pairs of characters, of which it knows those of small letters.
struct Twos;

impl Splitter for Twos {
    fn pieces(&self) -> Vec<Piece> {
        let texts = ('a'..='z').flat_map(|first| ('a'..='z').map(move |second| format!("{first}{second}")));
        texts.map(|text| Piece { text, starts_word: true }).collect()
    }

    fn split(&self, word: &str) -> Result<Vec<(Piece, Range<usize>)>> {
        let ranges = (0..word.len()).step_by(2).map(|start| start..word.len().min(start + 2));
        Ok(ranges.map(|range| (Piece { text: word[range.clone()].into(), starts_word: true }, range)).collect())
    }
}

#[test]
fn a_piece_that_the_dataset_lacks_is_found_and_bred_into_a_stronger_name_unless_inventing_is_off() {
    let by_piece = |query: &Query<'_>| {
        let pieces = query.units.iter().flat_map(|unit| unit.as_bytes().chunks(2));
        two_classes(1.0 / (1.0 + (1.5 - 0.4 * pieces.filter(|piece| piece == b"xj").count() as f64).exp()))
    };
    let study = |section: &str| Study::with_splitter(&records(0, 100), section, Arc::new(Twos), &by_piece);
    let inventing = study("budget = 4000\nedits = ['insert']");
    let best = finding(&inventing, |_| true);
    assert!(best.invented && best.token == "xj".repeat(8) && best.cause.as_deref() == Some("xj"), "{best:?}");
    let coverage = &inventing.found.overview.as_ref().unwrap().coverage;
    // No name can be `do`, and no method holds it.
    assert_eq!((coverage.pieces, coverage.measured_pieces), (Some(676), Some(675)));
    assert_eq!(study("budget = 4000\ninvent = false").found.replicated().count(), 0);
}

#[test]
fn an_inner_list_of_suspects_is_tested_together() {
    let model = |query: &Query<'_>| two_classes(0.3 + 0.4 * holds(query, "apple") * holds(query, "mango"));
    let study = Study::run(0, 60, "tokens = 0\nalso = ['apple', ['apple', 'mango']]", classes(2), &model);
    assert_eq!(study.found.replicated().map(|it| it.token.as_str()).collect::<Vec<_>>(), ["apple + mango"]);
}

#[test]
fn a_long_program_is_edited_and_then_clipped_with_its_control() {
    let rest = "[tokenize]\nlanguage = 'java'\n[reduce]\nlimit = 1\n[intervene]\ntokens = 0\nalso = ['zebra']\nedits = ['insert']\n";
    let project = Project::with_records(
        &records(0, 80),
        &format!("{rest}{}", mock("--needs compute --unless zebra nothing --window 30")),
    );
    project.run(&["model.overlong=clip"]).succeeds();
    let trials = project.table::<Trial>();
    let clipped: Vec<&[Trial; 2]> =
        trials.as_chunks().0.iter().filter(|[token, _]| !token.code.ends_with('}')).collect();
    assert!(clipped.len() > 20 && trials.iter().all(|trial| trial.units <= Some(30)));
    for [token, control] in clipped {
        assert_eq!(token.code.replace("zebra", control.control_token.as_ref().unwrap()), control.code);
    }
    let found = project.table::<Finding>().remove(0);
    assert!(found.replicated && found.shift_if_clipped.is_some() && !found.differs_if_clipped, "{found:?}");
    crate::support::Output::of(project.program(env!("CARGO_BIN_EXE_distract")).args(["verify", "runs/study"]))
        .succeeds();
}

#[test]
fn every_finding_of_a_baseline_is_tested_as_it_was_found_though_this_model_ignores_it() {
    let old = study_of(|query| holds(query, "kernel") * holds(query, "radius") > 0.0 || holds(query, "zebra") > 0.0);
    let section = format!("tokens = 0\nalso = ['apple']\nbaseline = {:?}", old.project.path("runs/study"));
    let new = Study::of_records(0, &wide_records(), &section, classes(2), &|_| two_classes(0.3));
    let changes = FindingChange::all(&old.found, &new.found);
    assert!(changes.len() >= 3, "{changes:?}");
    for change in changes {
        let [before, after] = change.comparable().unwrap_or_else(|| panic!("{change:?}"));
        assert!(after.place == before.place && after.shift == 0.0 && !after.replicated, "{after:?}");
    }
}
