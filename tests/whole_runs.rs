//! No reader takes a part of a run for the whole, and the advice that each gives mends the run.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, files, mock};

const READERS: [&[&str]; 3] = [
    &["compare", "runs/study"],
    &["verify", "runs/study", "--jobs=1"],
    &["export", "runs/study", "programs", "--to=programs.csv"],
];

/// Six samples in three shards.
fn finished() -> Project {
    let records: Vec<Value> = (0..6).map(|number| json!({ "code": format!("a{number} doubt return") })).collect();
    let rest = "shard_size = 2\n[tokenize]\nlanguage = \"java\"\n[reduce]\ngate = \"none\"\n".to_owned();
    let project = Project::with_records(&records, &(rest + &mock("--weight doubt -0.3")));
    project.run(&[]).succeeds();
    project
}

/// Every reader refuses the run with these words, and reads it once its advice has been followed.
#[track_caller]
fn assert_refused_until_mended(project: &Project, words: &str) {
    for reader in READERS {
        project.distract(reader).fails(1, &[words, "repeat the `distract run`"]);
    }
    project.run(&[]).succeeds();
    for reader in READERS {
        project.distract(reader).succeeds();
    }
}

fn remove(project: &Project, file: &str) {
    fs::remove_file(project.path("runs/study").join(file)).unwrap();
}

#[test]
fn a_lost_changed_or_added_shard_is_noticed() {
    let project = finished();
    let tables = project.table_files();
    remove(&project, "ingest/samples/part-000001.parquet");
    assert_refused_until_mended(&project, "ingest stage has missing or damaged files (samples/part-000001.parquet)");
    project.write("runs/study/reduce/steps/part-000002.parquet", "PAR1");
    assert_refused_until_mended(&project, "reduce stage has missing or damaged files");
    project.write("runs/study/infer/predictions/part-000003.parquet", &tables["infer/predictions/part-000000.parquet"]);
    assert_refused_until_mended(&project, "predictions/part-000003.parquet");
    assert!(project.table_files() == tables);
}

#[test]
fn an_unfinished_stage_and_one_made_from_other_results_are_noticed() {
    let project = finished();
    let mut record = project.json("infer/stage.json");
    record["files"] = Value::Null;
    project.write("runs/study/infer/stage.json", record.to_string());
    assert_refused_until_mended(&project, "infer stage has not finished");

    project.run(&["tokenize.units=letters", "--until=tokenize", "--out=other"]).succeeds();
    for (name, bytes) in files(&project.path("other/tokenize")) {
        project.write(&format!("runs/study/tokenize/{name}"), bytes);
    }
    assert_refused_until_mended(&project, "infer stage was made from other results of tokenize");
}

#[test]
fn a_reader_minds_only_the_stages_that_bear_on_it() {
    let project = finished();
    remove(&project, "report/index.html");
    for reader in READERS {
        project.distract(reader).succeeds();
    }
    remove(&project, "aggregate/summary.json");
    let [compare, verify, export] = READERS.map(|reader| project.distract(reader));
    compare.fails(1, &["summary.json"]);
    verify.fails(1, &["summary.json"]);
    export.succeeds();
}

#[test]
fn a_lost_or_cut_record_is_written_again_without_asking_the_model() {
    let project = finished();
    let record = project.json("run.json");
    for cut in [None, Some(""), Some("{\"format\": 1, \"ver")] {
        match cut {
            Some(text) => project.write("runs/study/run.json", text),
            None => remove(&project, "run.json"),
        }
        project.distract(&["clean", "runs/study"]).fails(1, &["run.json is missing or damaged"]);
        assert_refused_until_mended(&project, "run.json is missing or damaged");
        assert_eq!(project.json("run.json"), record);
    }
    remove(&project, "run.json");
    project.take_log();
    project.run(&[]).succeeds();
    assert!(project.take_queries().is_empty());
}

#[test]
fn a_users_own_files_are_never_taken_for_a_damaged_run() {
    let project = finished();
    let own: [&[(&str, &str)]; 4] = [
        &[("run.json", "not JSON")],
        &[("run.json", "{\"epochs\": 3}"), ("report/notes.txt", "mine")],
        &[("infer/stage.json", "{\"inputs\": {}, \"files\": {}}")],
        &[("ingest/stage.json", &project.json("ingest/stage.json").to_string()), ("report/notes.txt", "mine")],
    ];
    for (number, contents) in own.into_iter().enumerate() {
        for (name, text) in contents {
            project.write(&format!("own{number}/{name}"), text);
        }
        let before = files(&project.path(&format!("own{number}")));
        project.run(&[&format!("--out=own{number}")]).fails(1, &["is not a run's folder", "move that away"]);
        assert!(files(&project.path(&format!("own{number}"))) == before);
    }
    fs::rename(project.path("own3/report"), project.path("notes")).unwrap();
    project.run(&["--out=own3"]).succeeds();
}
