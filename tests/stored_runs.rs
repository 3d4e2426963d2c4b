//! Runs that earlier releases wrote open in this one. The folders in `tests/fixtures` must never be written again.

use std::path::Path;

use distract_findings::interventions::Interventions;
use distract_store::{Outcome, Run, Step};
use serde_json::Value;

use crate::support::{Output, Project, assert_same_traces, files, repository};

/// A copy of a finished study, with its manifest and data.
fn stored(name: &str) -> Project {
    let project = Project::new("");
    for (path, bytes) in files(Path::new(&repository(&format!("tests/fixtures/{name}")))) {
        project.write(&path, bytes);
    }
    project
}

#[test]
fn format_1_opens_whole_in_every_reader_where_it_now_lies() {
    let project = stored("format-1");
    let tables = project.table_files();
    assert!(project.distract(&["verify", "runs/study"]).succeeds().stdout.contains("checked 6 samples"));
    project.distract(&["compare", "runs/study"]).succeeds();
    project.distract(&["status", "study.toml"]).succeeds();
    assert!(project.table_files() == tables);
}

#[test]
fn format_1_is_stale_only_where_a_release_says_why_and_is_brought_up_to_date() {
    let project = stored("format-1");
    let status = Output::of(&mut project.command("status", &["--json"])).succeeds().stdout;
    for stage in serde_json::from_str::<Value>(&status).unwrap()["stages"].as_array().unwrap() {
        let is_corrected = stage["reason"].as_str().is_some_and(|reason| reason.starts_with("new in this release: "));
        assert!(stage["state"] == "up to date" || stage["state"] == "waiting" || is_corrected, "{stage}");
    }

    assert!(project.run(&[]).succeeds().stdout.contains("reduced  6 samples"));
    assert_eq!(project.pending(&[]), [""; 0]);
    let fresh = stored("format-1");
    std::fs::remove_dir_all(fresh.path("runs")).unwrap();
    fresh.run(&[]).succeeds();
    // Between kinds of processor, scores may differ in their last digits.
    assert_same_traces(&project.table::<Step>(), &fresh.table::<Step>());
    assert!(project.table_files().keys().eq(fresh.table_files().keys()));
    project.run(&["aggregate.threshold=0.2"]).succeeds().logs("confirm: up to date");
}

#[test]
fn the_answers_of_format_1_are_still_found() {
    let project = stored("format-1");
    let outcomes = project.table::<Outcome>();
    let answers = files(&project.path("runs/study/.answers"));
    for stage in ["infer", "reduce", "confirm"] {
        std::fs::remove_dir_all(project.path("runs/study").join(stage)).unwrap();
    }
    project.run(&[]).succeeds();
    assert!(!answers.is_empty() && files(&project.path("runs/study/.answers")) == answers);
    assert_eq!(project.table::<Outcome>(), outcomes);
}

#[test]
fn a_run_with_interventions_opens_and_what_has_been_corrected_in_it_is_stale_with_the_reason() {
    let project = stored("format-1-intervene");
    assert!(project.distract(&["verify", "runs/study"]).succeeds().stdout.contains("edited programs"));
    project.distract(&["compare", "runs/study", "runs/study"]).succeeds();
    let found = Interventions::of(&Run::open_existing(project.path("runs/study")).unwrap()).unwrap().unwrap();
    assert!(found.findings.iter().any(|finding| finding.token == "while" && finding.own_shift.is_none()));

    let status = project.distract(&["status", "study.toml"]).succeeds().stdout;
    for stage in ["reduce", "aggregate", "intervene"] {
        let line = status.lines().find(|line| line.trim_start().starts_with(stage)).unwrap();
        assert!(line.contains("stale") && line.contains("near-duplicates"), "{status}");
    }
    project.run(&[]).succeeds();
    assert_eq!(project.pending(&[]), [""; 0]);
}
