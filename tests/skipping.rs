//! `skip` leaves out stages, hides what they once wrote, and loses none of it.

use std::collections::BTreeSet;

use distract_findings::interventions::Finding;
use serde_json::{Value, json};

use crate::support::{Output, Project, mock};

const NO_REDUCE: &str = "skip=['reduce']";

/// Forty methods in five shards, of which a third hold a name that sways the model.
fn study() -> Project {
    let record = |number: usize| {
        let name = if number.is_multiple_of(3) { "doubt".into() } else { format!("total{number}") };
        let code = format!("int f{number}(int a{number}) {{ int {name} = a{number} * {number}; return {name}; }}");
        json!({ "code": code })
    };
    let records: Vec<Value> = (0..40).map(record).collect();
    let rest = "shard_size = 8\n[tokenize]\nlanguage = \"java\"\n[intervene]\ntokens = 3\nalso = [\"doubt\"]\n";
    Project::with_records(&records, &(rest.to_owned() + &mock("--weight doubt -0.3")))
}

/// The stages whose folders a user sees.
fn published(project: &Project) -> String {
    let all = ["ingest", "tokenize", "infer", "reduce", "confirm", "aggregate", "intervene", "report"];
    all.into_iter().filter(|stage| project.path("runs/study").join(stage).exists()).collect::<Vec<_>>().join(" ")
}

#[test]
fn without_reductions_there_are_findings_and_adding_them_repeats_no_question() {
    let project = study();
    project.run(&[NO_REDUCE]).succeeds();
    assert_eq!(published(&project), "ingest tokenize infer intervene report");
    assert!(project.table::<Finding>().iter().any(|finding| finding.token == "doubt" && finding.replicated));
    assert!(project.pending(&[NO_REDUCE]).is_empty());
    assert_eq!(project.pending(&[]), ["reduce", "confirm", "aggregate", "intervene", "report"]);

    let questions = || project.take_queries().iter().map(Value::to_string).collect::<BTreeSet<_>>();
    let first = questions();
    project.run(&[]).succeeds().logs("infer: up to date");
    let second = questions();
    assert!(!first.is_empty() && !second.is_empty());
    assert_eq!(first.intersection(&second).collect::<Vec<_>>(), [""; 0]);

    let never_skipped = study();
    never_skipped.run(&[]).succeeds();
    assert!(project.table_files() == never_skipped.table_files());
}

#[test]
fn old_reductions_are_neither_read_nor_lost() {
    let project = study();
    project.run(&[]).succeeds();
    let with_reductions = project.table_files();
    project.run(&[NO_REDUCE]).succeeds();
    assert_eq!(published(&project), "ingest tokenize infer intervene report");
    project.distract(&["export", "runs/study", "programs", "--to=programs.csv"]).fails(1, &["reduce"]);
    project.distract(&["verify", "runs/study", "--jobs=1"]).succeeds();

    let fresh = study();
    fresh.run(&[NO_REDUCE]).succeeds();
    assert!(project.table_files() == fresh.table_files());

    // With no answers stored either, only the shelf can spare the model.
    std::fs::remove_dir_all(project.path("runs/study/.answers")).unwrap();
    project.take_log();
    project.run(&[]).succeeds();
    assert!(project.take_queries().is_empty());
    assert!(project.table_files() == with_reductions);
}

#[test]
fn parts_do_not_read_old_reductions_either() {
    let project = study();
    project.run(&[]).succeeds();
    for part in ["--part=2/2", "--part=1/2"] {
        Output::of(project.command("intervene", &[NO_REDUCE]).arg(part)).succeeds();
        assert!(!published(&project).contains("reduce"));
    }
    let fresh = study();
    fresh.run(&[NO_REDUCE]).succeeds();
    assert!(project.table_files() == fresh.table_files());
}

#[test]
fn a_skipped_stage_takes_with_it_only_those_that_need_it() {
    let project = study();
    project.run(&[]).succeeds();
    for (skipped, left) in [
        ("'report'", "reduce confirm aggregate intervene"),
        ("'confirm'", "reduce aggregate intervene report"),
        ("'aggregate'", "reduce confirm intervene report"),
        ("'intervene'", "reduce confirm aggregate report"),
        ("'reduce', 'intervene'", "report"),
        ("'reduce', 'intervene', 'report'", ""),
    ] {
        let output = project.run(&[&format!("skip=[{skipped}]")]).succeeds();
        assert!(!output.stderr.contains("reduce: running"), "{}", output.stderr);
        assert_eq!(published(&project), format!("ingest tokenize infer {left}").trim_end());
    }
}

#[test]
fn a_wrong_skip_is_refused_before_any_work() {
    let project = study();
    project.run(&["skip=['reduse']"]).fails(2, &["skip cannot be \"reduse\"; did you mean \"reduce\"?"]);
    project.run(&["skip=reduce"]).fails(2, &["skip cannot be \"reduce\"; it must be a list"]);
    project.run(&["skip=['infer']"]).fails(2, &["every study needs that stage", "--until"]);
    // `intervene` reads it, whether or not `aggregate` runs.
    project.run(&[NO_REDUCE, "aggregate.fdr=5"]).fails(2, &["aggregate.fdr must be"]);
    Output::of(&mut project.command("confirm", &[NO_REDUCE])).fails(2, &["confirm does not run", "skips reduce"]);
    assert!(!project.path("runs").exists());
}
