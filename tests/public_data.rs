//! The published traces, and real datasets and models.

use std::fs::{self, File};

use distract_findings::DistractorRow;
use distract_store::{Outcome, Recorded, Status, Step, Tokenized};
use serde_json::{Value, json};

use crate::support::{Project, assert_same_traces, data, mock, read_json, repository};

/// One of the manifests that we ship, on this dataset.
fn shipped(manifest: &str, dataset: &str, settings: &[&str]) -> Project {
    let project = Project::new(&fs::read_to_string(repository(&format!("pipelines/{manifest}.toml"))).unwrap());
    project.run(&[&["name=study", &format!("ingest.path={dataset}")], settings].concat()).succeeds();
    project
}

fn json_lines(name: &str) -> Vec<Value> {
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(File::open(data(name)).unwrap())).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn all_published_traces_repeat_step_for_step() {
    let expected = read_json(data("sivand/expected.json"));
    let mut other_tests = Vec::new();
    for model in ["code2vec", "code2seq", "rnn", "transformer"] {
        let project = shipped(&format!("replay/{model}"), &data(&format!("sivand/{model}.tar.xz")), &[]);
        let steps = project.table::<Step>();
        let recorded = project.table::<Recorded>();
        assert_eq!(steps.len(), recorded.len());
        let mut units = 0;
        for (step, recorded) in steps.iter().zip(&recorded) {
            units = if step.step == 0 { recorded.units } else { units - step.removed.len() as u32 };
            assert_eq!((&step.sample_id, step.score, units), (&recorded.sample_id, recorded.score, recorded.units));
            if step.test != recorded.test {
                other_tests.push((model, step.sample_id.clone(), recorded.test, step.test));
            }
        }
        let summary = project.json("aggregate/summary.json");
        for (key, value) in expected[model].as_object().unwrap() {
            let difference = (summary[key].as_f64().unwrap() - value.as_f64().unwrap()).abs();
            assert!(difference <= 0.00005 + 1e-9, "{model} {key}: {} for {value}", summary[key]);
        }
    }
    // The original model refused a text and later accepted the same text.
    assert_eq!(other_tests, [("code2vec", "L353_setUp_3".to_owned(), 532, 531)]);
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn the_papers_worked_example_comes_out_of_the_folder_as_published() {
    let folder = tempfile::tempdir().unwrap();
    let archive = liblzma::read::XzDecoder::new(File::open(data("sivand/code2seq.tar.xz")).unwrap());
    tar::Archive::new(archive).unpack(&folder).unwrap();
    let project =
        shipped("replay/code2seq", &folder.path().join("dd_token_correct_prediction_c2s").display().to_string(), &[]);
    let rows = project.table::<DistractorRow>();
    let row = rows.iter().find(|row| row.sample_id == "L105_equals_9" && row.tokens == ["otherCast", "."]).unwrap();
    assert_eq!((row.previous_score, row.score, row.direction.as_str()), (0.3243, 0.4421, "increase"));
    assert!((row.change - 0.1178).abs() < 1e-12);
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn every_dataset_ingests_and_tokenizes_whole() {
    let datasets = [
        ("codesearchnet/java_test_200.jsonl.gz", 200, "java", ""),
        ("codesearchnet/java_valid_5.jsonl.gz", 5, "java", "tokenize.units=given"),
        ("codesearchnet/python_100.jsonl.gz", 100, "python", "tokenize.units=token"),
        ("codesearchnet/*.txt.gz", 1_100, "java", "tokenize.language=java"),
        ("devign/test.jsonl.gz", 2_732, "c", "ingest.fields={id='idx', code='func', label='target'}"),
        ("great", 1_669, "python", ""),
        ("java-large/methods.jsonl.gz", 1_000, "java", ""),
        ("sbabi/sbabi.tar.gz", 22_000, "c", "ingest.shard_size=2000"),
        ("sbabi/train_more.jsonl.xz", 160_000, "c", "ingest={language='c', shard_size=2000}"),
    ];
    for (name, count, language, setting) in datasets {
        let project = Project::new(&mock(""));
        let settings = [setting, &format!("ingest.path={}", data(name)), "--until=tokenize"];
        project.run(&settings[usize::from(setting.is_empty())..]).succeeds();
        assert_eq!(project.json("ingest/report.json")["records"], count, "{name}");
        let run = distract_store::Run::open(project.path("runs/study")).unwrap();
        let mut seen = 0;
        for shard in run.shards() {
            let (samples, joined) = run.samples(shard).unwrap();
            for (sample, row) in samples.into_iter().zip(joined.one_each::<Tokenized>().unwrap()) {
                assert!(
                    row.reason.is_none() && !row.units.is_empty() && !sample.code.contains("// Tag."),
                    "{}",
                    row.sample_id
                );
                assert_eq!(row.language, language, "{name}");
                let code = sample.code.clone();
                let is_given = setting.ends_with("given");
                let case = distract_stage::Case::new(sample, row).unwrap();
                assert!(is_given || case.program.render(&case.original()) == code, "{}", case.id);
                seen += 1;
            }
        }
        assert_eq!(seen, count, "{name}");
    }
}

const PAIRS: &str = "codesearchnet/java_test_200.jsonl.gz";

#[test]
#[ignore = "needs DISTRACT_DATA, a download and the Python packages"]
fn code_search_equals_the_peers_traces_built_in_and_through_transformers() {
    let project = shipped("code-search", &data(PAIRS), &["--until=reduce"]);
    let outcomes = project.table::<Outcome>();
    let skipped: Vec<_> = outcomes.iter().filter(|outcome| outcome.status == Status::Skipped).collect();
    assert!(
        skipped.len() == 13 && skipped.iter().all(|outcome| outcome.reason.as_ref().unwrap().starts_with("too long"))
    );
    assert_eq!(outcomes.iter().map(|outcome| outcome.model_calls).sum::<u64>(), 2_784);

    let traces = project.traces();
    let expected = json_lines("codesearchnet/java_test_200.minilm-steps.jsonl.gz");
    assert_eq!((traces.len(), expected.len()), (187, 187));
    for record in expected {
        let ours = &traces[record["url"].as_str().unwrap()];
        let theirs = record["steps"].as_array().unwrap();
        assert_eq!(ours.len(), theirs.len());
        let mut kept: Vec<u32> = (0..theirs[0]["kept"].as_array().unwrap().len() as u32).collect();
        for (ours, theirs) in ours.iter().zip(theirs) {
            kept.retain(|unit| !ours.removed.contains(unit));
            assert_eq!(json!(kept), theirs["kept"]);
            assert!((ours.score - theirs["score"].as_f64().unwrap()).abs() <= 1e-4);
        }
    }

    let command =
        json!(["python3", repository("scripts/adapters/transformers_model.py"), "cross-encoder/ms-marco-MiniLM-L6-v2"]);
    let adapted = shipped("code-search", &data(PAIRS), &[&format!("model.command={command}"), "--until=reduce"]);
    assert_same_traces(&project.table(), &adapted.table());
}

#[test]
#[ignore = "needs DISTRACT_DATA and a download"]
fn code_search_runs_on_lexemes_behind_the_gate() {
    let project =
        shipped("code-search", &data(PAIRS), &["tokenize.units=token", "reduce.gate=parses", "ingest.sample=12"]);
    let outcomes: Vec<Outcome> =
        project.table::<Outcome>().into_iter().filter(|outcome| outcome.status != Status::Skipped).collect();
    assert!(outcomes.len() >= 8);
    for outcome in outcomes {
        assert!(
            outcome.status == Status::Minimal && !outcome.ungated && outcome.tests > outcome.model_calls,
            "{outcome:?}"
        );
    }
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn the_codebert_manifests_run_with_checkpoints_in_their_layouts() {
    let fixtures = repository("crates/backends/models/fixtures");
    let cases = [
        ("codebert-search", PAIRS, "codebert-search"),
        ("codebert-defect", "devign/test.jsonl.gz", "codexglue/model.bin"),
    ];
    for (manifest, dataset, checkpoint) in cases {
        let paths = [("source", checkpoint), ("config", "roberta"), ("tokenizer", "roberta")]
            .map(|(key, name)| format!("model.{key}={fixtures}/{name}"));
        let project = shipped(manifest, &data(dataset), &[&paths[0], &paths[1], &paths[2], "ingest.sample=20"]);
        let mut outcomes = project.table::<Outcome>();
        outcomes.retain(|outcome| outcome.reason.as_deref() != Some("held out"));
        assert!(outcomes.len() == 10 && outcomes.iter().all(|outcome| outcome.status == Status::Minimal));
        assert!(outcomes.iter().any(|outcome| outcome.clipped && !outcome.ungated && outcome.model_calls > 1));
    }
}
