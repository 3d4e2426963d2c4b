//! The stored answers of a `model.command` never stand for another model's.

use std::fs;

use distract_core::Sample;
use distract_store::{Predicted, Step};

use crate::support::{Output, Project, mock, read_json, repository};

/// Its score is in `saved/weights`, but for programs with the word in `rule`. It logs to `log.txt`, and only as it ends.
const MODEL: &str = r#"
import json, sys
weight, rule = float(open("saved/weights").read()), open("rule").read()
print(json.dumps({"protocol": 1, "model": "toy"}), flush=True)
for line in sys.stdin:
    scores = [0.55 if rule in query["units"] else weight for query in json.loads(line)["queries"]]
    print(json.dumps({"answers": [{"label": "1", "score": score} for score in scores]}), flush=True)
print("done", file=open("log.txt", "a"))
"#;

fn project(arguments: &str) -> Project {
    let project = Project::with_methods(&format!("[model]\ncommand = ['python3', 'model.py', {arguments}]\n"));
    for (name, text) in [("model.py", MODEL), ("saved/weights", "0.9"), ("rule", "none"), ("log.txt", "")] {
        project.write(name, text);
    }
    project
}

#[track_caller]
fn assert_all_scores(project: &Project, score: f64) {
    assert!(project.table::<Predicted>().iter().all(|row| row.score == Some(score)));
    assert!(project.table::<Step>().iter().all(|step| step.score == score));
}

#[test]
fn a_file_among_the_arguments_is_watched_and_the_commands_log_is_not() {
    for argument in ["'saved/weights'", "'--weights=saved/weights'", "'saved'"] {
        let project = project(&format!("{argument}, '--log', 'log.txt'"));
        project.run(&[]).succeeds();
        assert!(!project.run(&[]).succeeds().stderr.contains("running"));
        project.write("saved/weights", "0.9");
        assert_eq!(project.pending(&[]), [""; 0]);
        // No answer would show so slight a change.
        project.write("saved/weights", "0.9000001");
        assert_eq!(project.pending(&[])[0], "infer");
        project.run(&[]).succeeds().logs("changed: saved/weights");
        assert_all_scores(&project, 0.900_000_1);
        assert_eq!(project.pending(&[]), [""; 0]);
    }
}

#[test]
fn a_change_that_no_argument_shows_is_found_in_the_answers() {
    let project = project("");
    project.run(&["--until=infer"]).succeeds();
    project.write("saved/weights", "0.6");
    Output::of(&mut project.command("reduce", &["--part=1/2"])).fails(1, &["needs infer, which is stale"]);
    project.run(&[]).succeeds();
    assert_all_scores(&project, 0.6);
    project.write("rule", "while");
    project.run(&[]).succeeds().logs("no longer gives the answers");
    assert!(project.table::<Predicted>().iter().any(|row| row.score == Some(0.55)));
}

#[test]
fn results_that_were_stored_with_no_witnesses_are_held_to_their_predictions() {
    let project = project("'log.txt'");
    for (weights, is_stale) in [("0.9", false), ("0.6", true)] {
        project.run(&["--until=infer"]).succeeds();
        fs::remove_dir_all(project.path("runs/study/.witnesses")).unwrap();
        let mut record = read_json(project.path("runs/study/infer/stage.json"));
        record["inputs"].as_object_mut().unwrap().retain(|key, _| !key.starts_with("what the model answers"));
        project.write("runs/study/infer/stage.json", record.to_string());
        assert_eq!(project.pending(&[])[0], "reduce");
        project.write("saved/weights", weights);
        let log = project.run(&["--until=infer"]).succeeds().stderr;
        assert_eq!(log.contains("infer: running"), is_stale, "{log}");
        assert_eq!(project.table::<Predicted>()[0].score, weights.parse().ok());
    }
}

#[test]
fn parts_that_start_together_agree_on_a_noisy_model_and_on_one_that_logs() {
    for project in [Project::with_methods(&mock("--noise 0.09")), project("'saved', 'log.txt'")] {
        let project = &project;
        project.run(&["--until=tokenize"]).succeeds();
        for stage in ["infer", "reduce"] {
            std::thread::scope(|scope| {
                for part in 0..3 {
                    scope.spawn(move || {
                        Output::of(&mut project.command(stage, &[&format!("--part={part}/3")])).succeeds()
                    });
                }
            });
        }
        project.run(&["--until=reduce"]).succeeds().logs("reduce: up to date");
    }
}

#[test]
#[ignore = "needs the Python packages"]
fn a_swapped_stage_runs_again_when_a_file_that_it_is_given_changes() {
    let project = Project::new(&format!(
        "[ingest]\npath = 'any.c'\ncommand = ['python3', 'read.py', 'code.txt']\n[model]\nsource = '{}'\n",
        repository("crates/backends/models/fixtures/bert")
    ));
    let script = "import os, sys, pyarrow as pa, pyarrow.parquet as pq\n\
        table = pa.table({'sample_id': ['a'], 'code': [open(sys.argv[1]).read()]})\n\
        pq.write_table(table, os.environ['DISTRACT_OUT'] + '/samples/all.parquet')\n";
    project.write("read.py", script);
    project.write("any.c", "int f() { return 0; }");
    for code in ["int a;", "int b;"] {
        project.write("code.txt", code);
        project.run(&["--until=ingest"]).succeeds();
        assert_eq!(project.table::<Sample>()[0].code, code);
        assert_eq!(project.pending(&[])[0], "tokenize");
    }
}
