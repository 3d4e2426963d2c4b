//! Figures that can be worked out by hand.

use distract_core::Category;
use distract_findings::{CategoryRow, Direction, DistractorRow, SampleRow, TokenRow};
use distract_store::{Outcome, Predicted, Status};
use serde_json::{Value, json};

use crate::support::{Project, mock};

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-12, "{found} is not {expected}");
}

#[test]
fn changes_are_measured_step_to_step_and_from_the_original() {
    // Each step keeps the last half: 0.8, then 0.5 without `sure`, then 0.6 without `doubt`.
    let records = [
        json!({"id": "a", "code": "sure x doubt return"}),
        json!({"id": "b", "code": "return"}),
        json!({"id": "c", "code": " "}),
    ];
    let project = Project::with_records(&records, &mock("--weight sure 0.3 --weight doubt -0.1"));
    let output = project.run(&["reduce.gate=none"]).succeeds();
    assert!(output.stdout.contains("doubt"), "{}", output.stdout);

    let summary = project.json("aggregate/summary.json");
    for (key, count) in [
        ("samples", 2),
        ("steps", 2),
        ("increases", 1),
        ("decreases", 1),
        ("samples_with_distractor", 1),
        ("rebounds", 1),
    ] {
        assert_eq!(summary[key], count, "{key}");
    }
    for (key, value) in [
        ("max_increase", 0.1),
        ("max_decrease", 0.3),
        ("mean_average_change", 0.2),
        ("mean_maximum_change", 0.3),
        ("single_unit_share", 0.5),
    ] {
        assert_near(&summary[key], value);
    }
    assert_eq!(summary["from_original"]["increases"], json!(0));
    assert_eq!(summary["from_original"]["decreases"], json!(2));
    assert_near(&summary["from_original"]["mean_average_change"], 0.25);
    assert_eq!(summary["skipped_by_reason"], json!({"empty": 1}));

    assert_eq!(project.table::<SampleRow>()[1].average_change, None);
    let removed: Vec<_> =
        project.table::<DistractorRow>().into_iter().map(|row| (row.direction, row.tokens.join(" "))).collect();
    assert_eq!(removed, [(Direction::Decrease, "sure x".into()), (Direction::Increase, "doubt".into())]);
    let ranks: Vec<_> =
        project.table::<TokenRow>().into_iter().map(|row| (row.token, row.rank, row.counts.alone)).collect();
    assert_eq!(ranks, [("doubt".into(), 1, 1), ("sure".into(), 1, 0), ("x".into(), 2, 0)]);
    let categories = project.table::<CategoryRow>();
    assert_eq!(categories.iter().map(|row| row.counts.count).sum::<u64>(), 3);
    assert!(categories.iter().all(|row| row.category != Category::Control));
}

fn labelled() -> Project {
    let records = [
        ("return", json!(1)),
        ("return a", json!("yes")),
        ("return b", json!(0)),
        ("c", json!(true)),
        ("d", json!(0.0)),
        ("e", json!(null)),
        ("f", json!("maybe")),
    ];
    Project::with_records(&records.map(|(code, label)| json!({"id": code, "code": code, "label": label})), &mock(""))
}

fn reduced(project: &Project, settings: &[&str]) -> Vec<String> {
    project.run(settings).succeeds();
    let outcomes = project.table::<Outcome>();
    assert!(outcomes.iter().all(|outcome| outcome.reason.is_some()));
    outcomes.into_iter().filter(|outcome| outcome.status != Status::Skipped).map(|outcome| outcome.sample_id).collect()
}

#[test]
fn accuracy_counts_the_labels_that_match_by_name_or_index() {
    let project = labelled();
    let output = project.run(&["--until=infer"]).succeeds().logs("labels (maybe) that are none of the model's");
    assert!(output.stdout.contains("TP 2, FP 1, FN 1, TN 1"), "{}", output.stdout);
    let correct: Vec<_> = project.table::<Predicted>().iter().map(|row| row.correct).collect();
    assert_eq!(correct, [Some(true), Some(true), Some(false), Some(false), Some(true), None, None]);
    assert_near(&project.json("infer/metrics.json")["accuracy"], 0.6);
    assert_near(&project.json("infer/metrics.json")["f1"], 2.0 / 3.0);
}

#[test]
fn samples_are_selected_by_correctness_label_and_seeded_order() {
    let project = labelled();
    assert_eq!(reduced(&project, &["reduce.select=wrong"]), ["return b", "c"]);
    assert_eq!(reduced(&project, &["reduce.select=correct", "reduce.predicted=1"]), ["return", "return a"]);
    assert_eq!(reduced(&project, &["reduce.select=correct", "reduce.not_predicted=yes"]), ["d"]);
    let two = reduced(&project, &["reduce.limit=2"]);
    let four = reduced(&project, &["reduce.limit=4"]);
    assert!(two.len() == 2 && four.len() == 4 && two.iter().all(|id| four.contains(id)));
    assert_ne!(reduced(&project, &["reduce.limit=4", "seed=1"]), four);
    project.run(&["reduce.predicted=perhaps"]).fails(1, &["reduce.predicted", "no, yes"]);
}

#[test]
fn ungated_and_clipped_samples_are_marked_and_counted_apart() {
    let codes = ["int f() { return 1; }", "int f( { sure return", "int f() { return sure; a(); b(); c(); }"];
    let project =
        Project::with_records(&codes.map(|code| json!({"code": code})), &mock("--window 10 --weight sure 0.2"));
    project.run(&["tokenize.language=c"]).succeeds();
    assert_eq!(project.json("aggregate/summary.json")["skipped_by_reason"], json!({"too long": 1}));

    project.take_queries();
    project.run(&["tokenize.language=c", "model.overlong=clip"]).succeeds().logs("1 original fails the gate");
    let marks: Vec<_> = project.table::<Outcome>().iter().map(|outcome| (outcome.ungated, outcome.clipped)).collect();
    assert_eq!(marks, [(false, false), (true, false), (false, true)]);
    let candidates = project.take_queries().into_iter().filter(|query| query["target"].is_string());
    let mut kept = candidates.flat_map(|query| query["kept"].as_array().unwrap().clone());
    assert!(kept.all(|unit| unit.as_u64().unwrap() < 10));
    let subsets = project.json("aggregate/summary.json")["subsets"].clone();
    assert_eq!(
        ["gated", "ungated", "whole", "clipped"].map(|name| subsets[name]["samples"].as_u64()),
        [2, 1, 2, 1].map(Some)
    );

    project.run(&["tokenize.language=c", "model.overlong=clip", "aggregate.subset=clipped"]).succeeds();
    assert_eq!(project.json("aggregate/summary.json")["steps"], subsets["clipped"]["steps"]);
    assert_eq!(project.table::<SampleRow>().len(), 1);
}

#[test]
fn pinned_units_stay_and_sets_without_them_count_as_tests() {
    let project = Project::with_records(&[json!({"tokens": ["a", "b", "c", "return"], "pinned": [1]})], &mock(""));
    project.run(&["reduce.gate=none", "tokenize.language=c"]).succeeds();
    let outcome = &project.table::<Outcome>()[0];
    assert_eq!(outcome.minimal.as_deref(), Some("b return"));
    assert!(outcome.tests > outcome.model_calls);
    for query in project.take_queries() {
        assert_eq!(query["pinned"], json!([1]));
        assert!(query["code"].as_str().unwrap().contains('b'));
    }
}

#[test]
fn code_cannot_send_escape_sequences_to_the_terminal() {
    let project = Project::with_records(&[json!({"tokens": ["sure\u{1b}[2J", "return"]})], &mock("--weight sure 0.3"));
    let output = project.run(&["reduce.gate=none", "tokenize.language=c"]).succeeds();
    assert!(output.stdout.contains("sure\\u{1b}[2J") && !output.stdout.contains('\u{1b}'), "{}", output.stdout);
}

#[test]
fn signal_aware_recall_counts_true_positives_that_keep_a_whole_faulty_line() {
    // The model leans on `return`: the whole fault, half of it, and nothing in the one that it misses.
    let codes =
        [("a\n  return\nb", json!([1])), ("a\nreturn b", json!("1")), ("a\nb", json!("0,1")), ("return", json!(null))];
    let records = codes.map(|(code, lines)| json!({"code": code, "label": !lines.is_null(), "faulty_lines": lines}));
    let others = [json!({"code": "a", "label": 0, "faulty_lines": [0]}), json!({"code": "a", "label": 1})];
    let project = Project::with_records(&[&records[..], &others].concat(), &mock(""));
    assert!(project.run(&["reduce.gate=none", "reduce.select=correct"]).succeeds().stdout.contains("at most 25.0%"));
    let signal = &project.json("aggregate/summary.json")["signal"];
    assert_eq!(
        ["positives", "true_positives", "examined", "holding"].map(|key| signal[key].as_u64()),
        [4, 2, 2, 1].map(Some)
    );
    assert_near(&signal["recall"], 0.5);
    assert_near(&signal["signal_aware_recall"], 0.25);
}

#[test]
fn a_limit_chooses_the_same_records_whatever_their_file_is_called() {
    let project =
        Project::with_records(&(0..20).map(|n| json!({"code": format!("a{n}")})).collect::<Vec<_>>(), &mock(""));
    std::fs::copy(project.path("data.jsonl"), project.path("copy.jsonl")).unwrap();
    let lines =
        |path| reduced(&project, &["reduce.limit=4", path]).iter().map(|id| id[4..].to_owned()).collect::<Vec<_>>();
    assert_eq!(lines("ingest.path=data.jsonl"), lines("ingest.path=copy.jsonl"));
}

#[test]
fn a_sample_is_not_clipped_where_that_would_hide_a_pinned_unit() {
    let records = [1, 2].map(|pin| json!({"id": pin, "tokens": ["a", "b", "c"], "pinned": [pin]}));
    assert_eq!(
        reduced(&Project::with_records(&records, &mock("--window 2")), &["model.overlong=clip", "tokenize.language=c"]),
        ["1"]
    );
}
