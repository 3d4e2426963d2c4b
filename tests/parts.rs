//! Several processes and one folder.

use std::collections::BTreeSet;

use distract_store::Step;

use crate::support::{Output, Project, files, mock};

fn inferred() -> Project {
    let project = Project::with_methods(&mock("--weight if 0.2"));
    project.run(&["--until=infer"]).succeeds();
    project
}

fn reduce(project: &Project, settings: &[&str]) -> Output {
    Output::of(&mut project.command("reduce", settings))
}

#[test]
fn no_two_parts_write_one_table_file_or_log() {
    let project = inferred();
    let mut written = BTreeSet::new();
    for part in ["--part=1/3", "--part=2/3", "--part=3/3"] {
        assert_eq!(project.pending(&[])[0], "reduce");
        let before = files(&project.path("runs/study"));
        reduce(&project, &[part]).succeeds();
        let mut changed = files(&project.path("runs/study"));
        changed.retain(|name, bytes| before.get(name) != Some(bytes) && !name.contains(".json"));
        assert!(changed.keys().any(|name| name.starts_with(".answers")));
        for name in changed.into_keys() {
            assert!(written.insert(name.clone()), "{name}");
        }
    }
    assert_eq!(project.pending(&[])[0], "confirm");
}

#[test]
fn a_stage_with_a_part_missing_is_not_used_and_a_plain_run_finishes_it() {
    let project = inferred();
    assert_eq!(reduce(&project, &["--part=2/2"]).succeeds().stdout, "");
    Output::of(&mut project.command("confirm", &[])).fails(1, &["needs reduce", "partial"]);
    project.run(&[]).succeeds().logs("resuming, with 16 samples");
    reduce(&project, &["--part=3/2"]).fails(2, &["I/N"]);
}

#[test]
fn parts_with_new_settings_leave_the_old_tables_until_all_are_done() {
    let project = inferred();
    project.run(&[]).succeeds();
    let tables = project.table_files();
    let steps = project.table::<Step>();
    reduce(&project, &["--part=1/2", "reduce.gate=none"]).succeeds();
    assert!(project.table_files() == tables);
    reduce(&project, &["--part=2/2", "reduce.gate=none"]).succeeds();
    assert!(project.table::<Step>() != steps && !project.path("runs/study/aggregate").exists());
}

#[test]
fn a_part_at_work_admits_only_other_parts_of_the_same_work() {
    let project = inferred();
    let mut working = project.hanging("reduce", &["--part=1/2"]);
    project.run(&[]).fails(1, &["another run is using"]);
    reduce(&project, &["--part=1/2"]).fails(1, &["another run of part 1/2"]);
    reduce(&project, &["--part=2/2", "reduce.gate=none"]).fails(1, &["other settings"]);
    Output::of(&mut project.command("clean", &[])).fails(1, &["another run is using"]);
    reduce(&project, &["--part=2/2"]).succeeds();
    working.kill().and_then(|()| working.wait()).unwrap();
    reduce(&project, &["--part=1/2"]).succeeds();
    assert_eq!(project.pending(&[])[0], "confirm");
}

#[test]
fn a_run_at_work_admits_nothing_and_a_dead_one_leaves_no_lock() {
    let project = inferred();
    let mut working = project.hanging("run", &[]);
    project.run(&[]).fails(1, &["another run is using"]);
    reduce(&project, &["--part=1/2"]).fails(1, &["another run is using"]);
    working.kill().and_then(|()| working.wait()).unwrap();
    project.run(&[]).succeeds();
}

#[test]
fn a_stage_that_asks_no_model_does_not_start_it() {
    let project = inferred();
    project.run(&["--until=confirm"]).succeeds();
    project.take_log();
    for stage in ["aggregate", "report"] {
        Output::of(&mut project.command(stage, &[])).succeeds();
    }
    assert!(project.take_log().is_empty() && project.pending(&[]).is_empty());
}
