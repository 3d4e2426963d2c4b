//! Runs that earlier releases wrote open in this one. The folders in `tests/fixtures` must never be written again.

use std::path::Path;

use distract_store::Outcome;

use crate::support::{Output, Project, files, repository};

/// A copy of a finished study, with its manifest and data.
fn stored(name: &str) -> Project {
    let project = Project::new("");
    for (path, bytes) in files(Path::new(&repository(&format!("tests/fixtures/{name}")))) {
        project.write(&path, bytes);
    }
    project
}

#[test]
fn format_1_is_up_to_date_where_it_now_lies_and_every_reader_opens_it() {
    let project = stored("format-1");
    let tables = project.table_files();
    assert_eq!(project.pending(&[]), [""; 0]);
    let distract = |arguments: &[&str]| Output::of(project.program(env!("CARGO_BIN_EXE_distract")).args(arguments));
    distract(&["verify", "runs/study"]).succeeds();
    distract(&["compare", "runs/study"]).succeeds();
    assert!(project.run(&[]).succeeds().stdout.contains("reduced  6 samples"));
    assert!(project.table_files() == tables);
    project.run(&["aggregate.threshold=0.2"]).succeeds().logs("confirm: up to date");
}

#[test]
fn the_answers_of_format_1_are_still_found() {
    let project = stored("format-1");
    let (outcomes, answers) = (project.table::<Outcome>(), files(&project.path("runs/study/.answers")));
    for stage in ["infer", "reduce", "confirm"] {
        std::fs::remove_dir_all(project.path("runs/study").join(stage)).unwrap();
    }
    project.run(&[]).succeeds();
    assert!(!answers.is_empty() && files(&project.path("runs/study/.answers")) == answers);
    assert_eq!(project.table::<Outcome>(), outcomes);
}
