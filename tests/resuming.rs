//! A second run does only what is missing, and finished work is never lost.

use std::collections::HashSet;
use std::fs;
use std::process::Stdio;

use distract_store::{Outcome, Step};

use crate::support::{Output, Project, fixture, mock, wait_until};

fn finished() -> Project {
    let project = Project::with_methods(&mock("--weight if 0.2"));
    project.run(&[]).succeeds();
    assert!(!project.take_queries().is_empty());
    project
}

#[test]
fn threads_and_locations_make_nothing_stale() {
    let project = finished();
    fs::create_dir(project.path("moved")).unwrap();
    fs::rename(project.path("methods.jsonl"), project.path("moved/renamed.jsonl")).unwrap();
    fs::rename(project.path("runs/study"), project.path("moved/run")).unwrap();
    let settings = ["ingest.path=moved/renamed.jsonl", "--out=moved/run", "--jobs=1"];
    assert_eq!(project.pending(&settings), [""; 0]);
    let output = Output::of(project.command("run", &settings).env("MOCK_RUN", "moved/run")).succeeds();
    assert!(!output.stderr.contains("running"));
    assert!(project.take_queries().is_empty());
}

#[test]
fn status_and_a_dry_run_start_no_model_and_write_nothing() {
    let project = Project::with_methods(&mock(""));
    assert_eq!(project.pending(&[])[0], "ingest");
    assert!(project.run(&["--dry-run"]).succeeds().stdout.contains("missing"));
    assert!(!project.path("runs").exists() && project.take_log().is_empty());
}

#[test]
fn a_setting_makes_its_own_stage_stale_and_none_before_it() {
    let project = finished();
    let settings = [
        ("report.megabytes=1", "report"),
        ("aggregate.threshold=0.3", "aggregate"),
        ("confirm.budget=4", "confirm"),
        ("reduce.gate=none", "reduce"),
        ("model.overlong=clip", "infer"),
        ("tokenize.units=line", "tokenize"),
        ("ingest.sample=5", "ingest"),
    ];
    for (setting, stage) in settings {
        assert_eq!(project.pending(&[setting])[0], stage);
    }
    project.run(&["aggregate.threshold=0.3"]).succeeds().logs("changed: aggregate.threshold");
    assert!(project.take_queries().is_empty());
    assert_eq!(project.json("aggregate/summary.json")["decreases"], 0);
}

#[test]
fn changed_data_or_a_changed_model_is_noticed() {
    let project = finished();
    Output::of(project.command("run", &[]).env("MOCK_NAME", "retrained")).succeeds().logs("changed: the model's name");
    assert!(!project.take_queries().is_empty());
    let methods = fs::read_to_string(project.path("methods.jsonl")).unwrap();
    project.write("methods.jsonl", methods.replace("best", "most"));
    assert_eq!(project.pending(&[])[0], "ingest");

    let project = Project::with_methods(&fixture("bert"));
    project.run(&["--until=infer"]).succeeds();
    for file in ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"] {
        let original = crate::support::repository(&format!("crates/backends/models/fixtures/bert/{file}"));
        project.write(&format!("copy/{file}"), fs::read(original).unwrap());
    }
    assert_eq!(project.pending(&["model.source=copy"])[0], "reduce");
    let mut weights = fs::read(project.path("copy/model.safetensors")).unwrap();
    *weights.iter_mut().nth_back(3).unwrap() ^= 1;
    project.write("copy/model.safetensors", weights);
    assert_eq!(project.pending(&["model.source=copy"])[0], "infer");
}

#[test]
fn only_missing_and_damaged_shards_are_done_again() {
    let project = finished();
    let steps = project.table::<Step>();
    let outcomes = project.table::<Outcome>();
    Output::of(&mut project.command("clean", &[])).succeeds();
    fs::remove_file(project.path("runs/study/reduce/steps/part-000001.parquet")).unwrap();
    project.write("runs/study/reduce/outcomes/part-000002.parquet", "PAR1");
    project.run(&[]).succeeds().logs("missing or damaged");
    let calls: u64 = outcomes[8..24].iter().map(|outcome| outcome.model_calls - 1).sum();
    assert_eq!(project.take_queries().len() as u64, calls);
    assert_eq!(project.table::<Step>(), steps);
    assert_eq!(project.table::<Outcome>(), outcomes);
}

#[test]
fn a_run_that_failed_carries_on_to_the_same_result() {
    let whole = finished();
    let project = Project::with_methods(&mock("--weight if 0.2"));
    project.run(&["--until=infer"]).succeeds();
    let calls: u64 = whole.table::<Outcome>().iter().map(|outcome| outcome.model_calls - 1).sum();
    let mut crashing = project.command("run", &[]);
    Output::of(crashing.env("MOCK_FAULT", "crash").env("MOCK_AFTER", (calls - 1).to_string())).fails(1, &["reduce"]);
    project.run(&[]).succeeds().logs("reduce: resuming");
    assert_eq!(project.table::<Step>(), whole.table::<Step>());
}

#[test]
fn a_failure_under_new_settings_leaves_the_old_results() {
    let project = finished();
    let summary = project.json("aggregate/summary.json");
    project.write("bad.jsonl", "{\"code\": \"a\"}\n{oops\n");
    project.run(&["ingest.path=bad.jsonl"]).fails(1, &["bad.jsonl line 2"]);
    project.run(&["model.source=./absent"]).fails(1, &["absent does not exist", "model.source"]);
    Output::of(project.command("run", &["reduce.gate=none"]).env("MOCK_FAULT", "crash")).fails(1, &["reduce"]);
    assert_eq!(project.pending(&[]), [""; 0]);
    assert_eq!(project.json("aggregate/summary.json"), summary);
}

#[test]
fn returning_to_earlier_settings_repeats_no_model_work() {
    let project = finished();
    let steps = project.table::<Step>();
    project.run(&["ingest.sample=5", "--until=infer"]).succeeds();
    assert!(!project.path("runs/study/reduce").exists() && !project.path("runs/study/aggregate").exists());
    project.take_queries();
    project.run(&["--until=reduce"]).succeeds();
    assert!(project.take_queries().is_empty());
    assert_eq!(project.table::<Step>(), steps);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let project = Project::with_methods(&mock(""));
    project.write("runs/study/run.json", "{\"format\": 999}");
    project.run(&[]).fails(1, &["format version 999", "upgrade"]);
}

/// The candidates that the mock has been asked about since the last look.
fn take_candidates(project: &Project) -> HashSet<String> {
    let queries = project.take_queries().into_iter().filter(|query| query["target"].is_string());
    queries.map(|query| format!("{} {}", query["sample"], query["code"])).collect()
}

#[test]
fn other_settings_ask_only_new_questions() {
    let project = Project::with_methods(&mock("--weight if 0.2"));
    let mut asked = HashSet::new();
    let settings: [&[&str]; 5] = [
        &["ingest.sample=20", "reduce.limit=5"],
        &["ingest.sample=20", "reduce.limit=15"],
        &[],
        &["reduce.algorithm=cdd"],
        &["reduce.gate=none"],
    ];
    for settings in settings {
        project.run(settings).succeeds();
        let new = take_candidates(&project);
        assert!(!new.is_empty() && new.is_disjoint(&asked), "{settings:?}");
        asked.extend(new);
    }
    project.run(&["reduce.limit=9"]).succeeds().logs("reduce: running");
    assert!(project.take_queries().is_empty());
}

#[test]
fn a_changed_adapter_or_watched_file_is_asked_afresh_and_makes_only_the_model_stages_stale() {
    let project = Project::with_methods("[model]\ncommand = [\"python3\", \"model.py\"]\nwatch = [\"weights.txt\"]\n");
    let script = fs::read_to_string(crate::support::repository("scripts/testing/mock_model.py")).unwrap();
    project.write("model.py", &script);
    project.write("weights.txt", "1");
    project.run(&[]).succeeds();
    let asked = take_candidates(&project);
    for (file, text, reason) in
        [("model.py", script + "\n", "the model's command"), ("weights.txt", "2".into(), "the watched files")]
    {
        project.write(file, text);
        let status = project.run(&["--dry-run"]).succeeds().stdout;
        assert_eq!((status.matches(reason).count(), status.matches("up to date").count()), (3, 2), "{status}");
        Output::of(project.command("run", &[]).env_remove("MOCK_RUN")).succeeds();
        assert_eq!(take_candidates(&project), asked);
    }
}

#[test]
fn a_kill_in_a_slow_shard_repeats_only_the_last_slice_of_its_batch() {
    let project = Project::with_methods(&mock(""));
    let settings = ["ingest.shard_size=64", "--until=reduce"];
    project.run(&[settings[0], "--until=infer"]).succeeds();
    project.take_log();
    let mut slow = project.command("run", &settings).env("MOCK_DELAY", "0.5").stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| fs::read_to_string(project.path("mock.log")).unwrap().matches("\"code\"").count() >= 24);
    slow.kill().and_then(|()| slow.wait()).unwrap();
    let before = take_candidates(&project);
    project.run(&settings).succeeds();
    // Twenty queries are ten seconds of this model's work.
    assert!(take_candidates(&project).intersection(&before).count() <= 20);
}

#[test]
fn ctrl_c_and_sigterm_stop_a_run_whose_model_is_busy_and_say_how_to_resume() {
    let project = Project::with_methods(&mock(""));
    for signal in ["INT", "TERM"] {
        let child = project.hanging("run", &[]);
        Output::of(project.program("sh").args(["-c", &format!("kill -s {signal} {}", child.id())])).succeeds();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8(output.stderr).unwrap().contains("run the same command again"));
    }
    project.run(&[]).succeeds();
}

#[test]
fn a_write_that_fails_names_its_file_and_the_run_resumes() {
    let whole = finished();
    let project = Project::with_methods(&mock("--weight if 0.2"));
    project.run(&["--until=infer"]).succeeds();
    // No file may grow past 4 KB, as on a full disk.
    let limited = "trap '' XFSZ; ulimit -f 8; exec \"$0\" run study.toml";
    let mut command = project.program("sh");
    command.env_remove("MOCK_LOG").args(["-c", limited, env!("CARGO_BIN_EXE_distract")]);
    Output::of(&mut command).fails(1, &["cannot write runs/study/", "File too large"]);
    project.run(&[]).succeeds();
    assert!(project.table_files() == whole.table_files());
}

#[test]
fn clean_shows_the_space_and_then_frees_it_and_leaves_the_results() {
    let project = finished();
    project.run(&["reduce.gate=none"]).succeeds();
    let clean =
        |arguments: &[&str]| Output::of(project.program(env!("CARGO_BIN_EXE_distract")).arg("clean").args(arguments));
    let shown = clean(&["runs/study", "--dry-run"]).succeeds().stdout;
    assert_eq!(shown.matches(" kB").count(), 3, "{shown}");
    clean(&["runs/study"]).succeeds();
    assert_eq!(clean(&["study.toml", "--dry-run"]).succeeds().stdout.matches(" 0 B").count(), 3);
    assert_eq!(project.pending(&["reduce.gate=none"]), [""; 0]);
    clean(&["runs"]).fails(1, &["not a run's folder"]);
}
