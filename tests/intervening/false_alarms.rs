//! In 40 seeded studies of a model, few blame a token that cannot sway it.

use distract_core::Query;
use distract_findings::interventions::Finding;
use serde_json::{Value, json};

use super::study::{Study, classes, noise, records, two_classes};

const KEYWORDS: &str =
    "also = ['for', 'while', 'do', 'break', 'final', 'class', 'try', 'new', '++', '+=', '->', '!', 'null']";

/// How many of the studies have a finding that `is_false`.
fn false_alarms(
    data: impl Fn(u64) -> Vec<Value>,
    section: &str,
    probability: impl Fn(u64, &Query<'_>) -> f64,
    is_false: impl Fn(&Finding) -> bool,
) -> usize {
    let mut tested = 0;
    let mut alarms = 0;
    for seed in 0..40 {
        let section = format!("tokens = 10\nbudget = 1200\n{section}");
        let model = |query: &Query<'_>| two_classes(probability(seed, query));
        let study = Study::of_records(seed, &data(seed), &section, classes(2), &model);
        tested += study.found.findings.iter().filter(|finding| is_false(finding)).count();
        alarms += usize::from(study.found.replicated().any(&is_false));
    }
    println!("{alarms} of 40 studies have a false finding, among {tested} edits that could have been one");
    assert!(tested >= 400, "too little was tested for a false alarm to be likely");
    alarms
}

fn methods(seed: u64) -> Vec<Value> {
    records(seed, 60)
}

fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

#[test]
fn noise_is_seldom_a_finding() {
    assert!(false_alarms(methods, "", |seed, query| 0.5 + 0.6 * noise(seed, query.code), |_| true) <= 5);
}

#[test]
fn noise_is_seldom_a_finding_where_half_of_the_data_is_copies_under_other_names() {
    let with_copies = |seed| {
        let mut all = records(seed, 40);
        for copy in 0..40 {
            let code = all[copy % 4]["code"].as_str().unwrap().replace("compute", &format!("compute_{copy}"));
            all.push(json!({ "id": format!("copy{copy}"), "code": code }));
        }
        all
    };
    let blind_to_the_name =
        |seed, query: &Query<'_>| 0.5 + 0.6 * noise(seed, query.code.split_once('(').map_or("", |it| it.1));
    assert!(false_alarms(with_copies, "", blind_to_the_name, |_| true) <= 5);
}

#[test]
fn length_is_seldom_a_finding_however_the_model_measures_it() {
    let by_length = |seed: u64, query: &Query<'_>| {
        let length = match seed % 3 {
            0 => query.code.len() as f64 / 150.0,
            1 => query.units.len() as f64 / 40.0,
            _ => query.code.lines().count() as f64 / 7.0,
        };
        logistic(3.0 * (length - 1.0))
    };
    assert!(false_alarms(methods, "", by_length, |_| true) <= 5);
}

#[test]
fn a_model_that_counts_semicolons_and_braces_is_seldom_said_to_read_a_token() {
    let by_marks = |_, query: &Query<'_>| logistic(query.code.matches([';', '{', '}']).count() as f64 / 3.0 - 3.0);
    assert!(false_alarms(methods, KEYWORDS, by_marks, |finding| !finding.is_statement()) <= 5);
}

#[test]
fn a_model_that_reads_only_names_is_seldom_said_to_read_anything_else() {
    let by_names = |seed, query: &Query<'_>| {
        let others = "int if for while do break final class try finally new null true false return assert";
        let is_name =
            |unit: &&&str| unit.starts_with(char::is_alphabetic) && others.split(' ').all(|other| other != **unit);
        logistic(query.units.iter().filter(is_name).map(|name| noise(seed, name)).sum::<f64>() / 2.0)
    };
    let is_other_token = |finding: &Finding| finding.is_name == Some(false) && !finding.is_statement();
    assert!(false_alarms(methods, KEYWORDS, by_names, is_other_token) <= 5);
}
