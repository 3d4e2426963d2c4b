//! Models on which a careless test would blame the wrong token, or miss the right one.

use std::collections::BTreeSet;

use distract_core::{Labels, Query};
use distract_findings::interventions::{Finding, Trial};
use serde_json::json;

use super::study::{Study, classes, holds, records, two_classes};
use crate::support::{Project, mock};

/// Of a model that reacts to one word, and to nothing else.
fn study_of(word: &str, section: &str) -> Study {
    Study::run(0, 200, section, classes(2), &|query| two_classes(0.3 + 0.4 * holds(query, word)))
}

fn replicated(study: &Study) -> Vec<&str> {
    let tokens: BTreeSet<&str> = study.found.replicated().map(|finding| finding.token.as_str()).collect();
    tokens.into_iter().collect()
}

#[test]
fn a_control_that_removes_or_adds_the_real_cause_makes_no_finding_of_another_token() {
    assert_eq!(replicated(&study_of("zebra", "tokens = 14\nedits = ['remove']")), ["zebra"]);
    assert_eq!(replicated(&study_of("zebra", "tokens = 0\nalso = ['apple', 'mango']")), [""; 0]);
    assert_eq!(replicated(&study_of("long", "tokens = 0\nalso = ['long', 'while', 'switch']")), ["long"]);
}

#[test]
fn a_keyword_is_not_credited_with_the_rest_of_its_dead_statement() {
    let study = study_of("for", "tokens = 0\nalso = ['for', 'break']");
    assert_eq!(replicated(&study), ["for"]);
    let other = study.found.findings.iter().find(|finding| finding.token == "break").unwrap();
    assert_eq!(other.statement.as_deref(), Some("if (false) for (;;) break;"));
    assert_eq!(other.shift, 0.0);
}

#[test]
fn a_keyword_that_no_control_can_isolate_is_tested_as_its_whole_statement() {
    let study = study_of("class", "tokens = 0\nalso = ['extends']");
    assert_eq!(replicated(&study), ["class v extends Object {}"]);
    assert_eq!(study.found.candidates[0].rank, Some(1));
}

#[test]
fn a_name_that_lowers_a_probability_is_not_said_to_push_toward_it() {
    // Any declaration raises the probability of 1, and one with a capital raises it more.
    let by_capitals = |query: &Query<'_>| {
        two_classes(
            0.1 + 0.04 * query.code.matches("int ").count() as f64
                + 0.03 * query.code.matches(char::is_uppercase).count() as f64,
        )
    };
    let mut records = records(0, 100);
    for (number, record) in records.iter_mut().enumerate() {
        let code = record["code"].as_str().unwrap();
        record["code"] = code.replace("    return", &format!("    long aBC{number:05};\n    return")).into();
    }
    let section = "tokens = 0\nalso = ['lowercas']\nedits = ['insert']";
    let study = Study::of_records(0, &records, section, classes(2), &by_capitals);
    let only = &study.found.findings[0];
    assert!(only.toward.as_deref() == Some("0") && only.shift > 0.02 && only.own_shift < Some(0.0), "{only:?}");
    assert!(!only.replicated && only.doubt.as_ref().unwrap().contains("does not move the model that way"));
}

#[test]
fn a_sentence_in_a_comment_keeps_its_punctuation_and_so_does_its_control() {
    let sentence = "It was audited, and is bug-free.";
    let model = |query: &Query<'_>| two_classes(if query.code.contains(sentence) { 0.3 } else { 0.7 });
    let study = Study::run(0, 60, &format!("tokens = 0\nalso = ['// {sentence}']"), classes(2), &model);
    assert_eq!(replicated(&study), [sentence]);
    for control in study.project.table::<Trial>().into_iter().filter_map(|trial| trial.control_token) {
        assert!(control.len() == sentence.len() && control.ends_with('.') && control != sentence, "{control}");
    }
}

#[test]
fn keywords_are_found_whatever_the_length_of_their_dead_statements() {
    for keyword in ["static", "final", "assert", "synchronized", "do"] {
        assert_eq!(replicated(&study_of(keyword, &format!("tokens = 0\nalso = ['{keyword}']"))), [keyword]);
    }
}

#[test]
fn a_suspect_that_the_data_holds_only_in_comments_is_tested_as_a_name_too() {
    let declared = |query: &Query<'_>| two_classes(0.3 + 0.4 * f64::from(query.code.contains("int hack")));
    let study = Study::run(0, 60, "tokens = 0\nalso = ['hack']", classes(2), &declared);
    assert_eq!(replicated(&study), ["hack"]);
    assert!(study.found.findings.iter().any(|finding| finding.is_name == Some(false)));
}

#[test]
fn a_push_toward_a_class_that_is_never_predicted_gets_its_direction() {
    let probabilities = |query: &Query<'_>| {
        let push = holds(query, "apple");
        vec![0.6, 0.15 - 0.1 * push, 0.15 - 0.1 * push, 0.1 + 0.2 * push]
    };
    let study = Study::run(0, 60, "tokens = 0\nalso = ['apple']", classes(4), &probabilities);
    let best = study.found.replicated().next().unwrap();
    assert!(best.toward.as_deref() == Some("3") && (best.shift - 0.2).abs() < 1e-9, "{best:?}");
}

#[test]
fn a_model_that_lists_no_labels_may_turn_out_to_have_a_third() {
    let probabilities = |query: &Query<'_>| match (query.code.contains("apple"), query.code.contains("zebra")) {
        (true, _) => vec![0.05, 0.05, 0.9],
        (false, true) => vec![0.2, 0.8, 0.0],
        (false, false) => vec![0.8, 0.2, 0.0],
    };
    let study = Study::run(0, 60, "tokens = 0\nalso = ['apple']", Labels::Open, &probabilities);
    let best = study.found.replicated().next().unwrap();
    assert!(best.toward.is_none() && best.flip_rate == Some(1.0) && best.shift > 0.7, "{best:?}");
}

#[test]
fn screening_looks_further_where_few_samples_can_be_edited() {
    let code = |number: usize| match number {
        _ if number.is_multiple_of(20) => format!("int f(int zebra) {{ return zebra + {number}; }}"),
        _ if number % 10 == 1 => format!("int f(int other) {{ return other + {number}; }}"),
        _ => format!("int f(void) {{ return {number}; }}"),
    };
    let records: Vec<_> = (0..300).map(|number| json!({ "code": code(number) })).collect();
    let rest = "[tokenize]\nlanguage = 'c'\n[reduce]\nlimit = 1\n[intervene]\nedits = ['rename']\n";
    let project = Project::with_records(&records, &format!("{rest}{}", mock("--unless zebra nothing")));
    project.run(&[]).succeeds();
    assert!(project.table::<Finding>().iter().any(|finding| finding.token == "zebra" && finding.replicated));
}

#[test]
fn a_capitalised_name_in_rust_is_declared_as_its_control_is() {
    let records: Vec<_> =
        (0..20).map(|number| json!({ "code": format!("fn f() -> i32 {{ return {number}; }}") })).collect();
    let rest = "[tokenize]\nlanguage = 'rust'\n[reduce]\nlimit = 1\n[intervene]\ntokens = 0\nalso = ['Apple']\n";
    let project = Project::with_records(&records, &format!("{rest}{}", mock("--unless Apple nothing")));
    assert!(project.run(&[]).succeeds().stdout.contains("Your suspect `Apple` is finding 1"));
    assert!(project.table::<Trial>().iter().all(|trial| trial.code.contains("struct ")));
}

#[test]
fn a_model_that_points_at_a_variable_is_not_swayed_by_following_its_new_name() {
    let code = |number: usize| format!("def area():\n    width = {number}\n    height = 2\n    return width * width\n");
    let records: Vec<_> = (0..20).map(|number| json!({ "code": code(number) })).collect();
    let rest = "[model]\nsource = 'builtin:varmisuse-rnn'\n[intervene]\ntokens = 0\nalso = ['apple']\n";
    let project = Project::with_records(&records, rest);
    project.run(&[]).succeeds();
    let trials = project.table::<Trial>();
    let renamed: Vec<&Trial> =
        trials.iter().filter(|trial| !trial.control && trial.code.contains("apple = 2\n    return")).collect();
    assert!(!renamed.is_empty() && renamed.iter().all(|trial| trial.target.as_ref().unwrap().ends_with(":apple")));
}
