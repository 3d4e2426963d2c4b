//! Models as their authors publish them: a bare `state_dict`, a tokenizer's file, a URL, and classes in their own order.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use distract_core::Sample;
use distract_store::Predicted;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::checkpoints::fixture_path;
use crate::support::{Output, Project, data, fixture, mock, repository};

/// A project with a copy of a fixture's `model.bin`, and beside it a tokenizer that adds no special subwords.
fn bare(name: &str, model_keys: &str) -> Project {
    let project = Project::with_methods(&format!("[model]\nsource = \"model/model.bin\"\n{model_keys}"));
    project.write("model/model.bin", fs::read(fixture_path(&format!("{name}/model.bin"))).unwrap());
    let mut tokenizer = crate::support::read_json(fixture_path("roberta/tokenizer.json"));
    tokenizer["post_processor"] = Value::Null;
    project.write("model/pairs.json", tokenizer.to_string());
    project
}

/// Adds the indented lines that follow `heading` in a message to the manifest, whose last section is `[model]`.
fn paste(project: &Project, message: &str, heading: &str) {
    let (_, rest) = message.split_once(heading).unwrap_or_else(|| panic!("no {heading:?} in: {message}"));
    let lines: Vec<&str> = rest.lines().skip(1).take_while(|line| line.starts_with("  ")).collect();
    let manifest = fs::read_to_string(project.path("study.toml")).unwrap();
    project.write("study.toml", manifest + &lines.join("\n"));
}

/// The setting that a message gives as `model.classes = [...]`, as an override.
fn advised_classes(message: &str) -> String {
    let (_, rest) = message.split_once("model.classes = ").unwrap_or_else(|| panic!("no classes in: {message}"));
    format!("model.classes={}", &rest[..=rest.find(']').unwrap()])
}

fn predictions(project: &Project, settings: &[&str]) -> Vec<Predicted> {
    project.run(&[settings, &["--until=infer"]].concat()).succeeds();
    let rows: Vec<Predicted> = project.table::<Predicted>().into_iter().filter(|row| row.label.is_some()).collect();
    assert!(!rows.is_empty());
    rows
}

fn sha256(path: &str) -> String {
    hex::encode(Sha256::digest(fs::read(path).unwrap()))
}

#[test]
fn one_message_asks_for_all_that_a_bare_state_dict_cannot_tell_and_works_when_pasted() {
    for name in ["compressor", "clone", "codexglue"] {
        let project = bare(name, "");
        let asked = project.run(&[]).fails(1, &["no config.json", "num_attention_heads", "pairs.json", "template"]);
        paste(&project, &asked.stderr, "these lines to [model]");
        let guessed = predictions(&project, &["model.architecture.num_attention_heads=2"]);

        let with_config = [format!("model.config={}", fixture_path("roberta")), "model.architecture=".into()];
        assert_eq!(guessed, predictions(&project, &[&with_config[0], &with_config[1]]), "{name}");
    }
}

#[test]
fn a_bare_state_dict_is_offered_only_a_preset_under_which_it_loads() {
    for (name, preset) in [("clone", "codexglue-clone"), ("codexglue", "codexglue-defect")] {
        let project = bare(name, "tokenizer = \"model/pairs.json\"\n");
        let asked = project.run(&[]).fails(1, &[&format!("preset = \"{preset}\"")]);
        paste(&project, &asked.stderr, "saved them, add to [model]");
        predictions(&project, &[]);
    }
    // Two logits are not CodeXGLUE's, and these are not the sizes of Compressor's, whose classes are reversed.
    let project = bare("compressor", "tokenizer = \"model/pairs.json\"\n");
    let config = format!("model.config={}", fixture_path("roberta"));
    for settings in [&[][..], &[&*config]] {
        assert!(!project.run(settings).fails(1, &["prefix"]).stderr.contains("preset"));
    }
    project.run(&[&config, "model.preset=codexglue-defect"]).fails(1, &["2 logits", "remove model.preset"]);
}

#[test]
fn a_preset_does_not_guess_the_heads_of_a_network_of_another_size() {
    let project = bare("compressor", "preset = \"compressor-defect\"\ntokenizer = \"model/pairs.json\"\n");
    project.run(&[]).fails(1, &["architecture = {", "num_attention_heads"]);
}

#[test]
fn a_head_over_two_vectors_is_read_as_two_programs_only_when_the_user_says_so() {
    let project = bare("clone", &format!("config = {0}\ntokenizer = {0}\n", json!(fixture_path("roberta"))));
    project.run(&[]).fails(1, &["model.input = \"two-programs\"", "codexglue-clone", "model.command"]);
    predictions(&project, &["model.input=two-programs"]);
    project.write("alone.jsonl", "{\"code\": \"int f() { return 1; }\"}\n");
    project.run(&["model.input=two-programs", "ingest.path=alone.jsonl"]).fails(1, &["ingest.fields.query"]);
}

/// Serves the fixtures on the loopback address, which it returns.
fn serve_fixtures() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let body = fs::read(fixture_path(head[0].split(' ').nth(1).unwrap())).unwrap();
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).ok();
        }
    });
    address
}

#[test]
fn weights_and_a_tokenizer_are_checked_whether_they_come_from_a_url_or_a_local_copy() {
    let address = serve_fixtures();
    let weights = fixture_path("compressor/model.bin");
    let tokenizer = fixture_path("roberta/tokenizer.json");
    let project = Project::with_methods(&format!(
        "[model]\npreset = \"compressor-defect\"\narchitecture = {{ num_attention_heads = 2 }}\n\
         source = \"{address}/compressor/model.bin\"\nsha256 = \"{}\"\n\
         tokenizer = \"{address}/roberta/tokenizer.json\"\ntokenizer_sha256 = \"{}\"\n",
        sha256(&weights),
        sha256(&tokenizer)
    ));
    assert!(project.pending(&[]).contains(&"infer".into()) && !project.path("cache").exists());
    let fetched = predictions(&project, &[]);
    assert!(fetched.iter().all(|row| matches!(row.label.as_deref(), Some("0" | "1"))));

    let local = [format!("model.source={weights}"), format!("model.tokenizer={tokenizer}")];
    assert_eq!(predictions(&project, &[&local[0], &local[1]]), fetched);
    for key in ["model.sha256", "model.tokenizer_sha256"] {
        let wrong = format!("{key}={}", "a".repeat(64));
        project.run(&[&wrong]).fails(1, &["its sha256 is", "expects aaaa"]);
        project.run(&[&wrong, &local[0], &local[1]]).fails(1, &["its sha256 is", key]);
        project.run(&[&format!("{key}=abc")]).fails(2, &[key, "64 hexadecimal"]);
    }
}

/// A command that is always right about these records, but whose class 0 is the dataset's `present`.
fn reversed_classifier(present: &str, absent: &str, greeting: &str) -> Project {
    let record = |number: usize| match number % 2 {
        0 => json!({ "id": number, "code": format!("int a{number}; gets(a);"), "label": present }),
        _ => json!({ "id": number, "code": format!("int a{number};"), "label": absent }),
    };
    let records: Vec<Value> = (0..12).map(record).collect();
    let project = Project::with_records(&records, "[model]\ncommand = [\"python3\", \"model.py\"]\n");
    project.write("distract_model.py", fs::read(repository("scripts/adapters/distract_model.py")).unwrap());
    let predict = "lambda query: (int('gets' not in query['code']), 0.9)";
    project.write("model.py", format!("from distract_model import serve\nserve({predict}, 'reversed', {greeting})\n"));
    project
}

#[test]
fn an_accuracy_under_chance_gives_the_classes_that_mend_it_on_every_run() {
    let spellings = [("1", "0", "None"), ("1", "0", "['unsafe', 'safe']"), ("bad", "good", "['good', 'bad']")];
    for (present, absent, greeting) in spellings {
        let project = reversed_classifier(present, absent, greeting);
        project.run(&["--until=infer"]).succeeds().logs("well under");
        let again = project.run(&["--until=infer"]).succeeds().logs("infer: up to date").logs("well under");

        let mended = project.run(&["--until=infer", &advised_classes(&again.stderr)]).succeeds();
        assert!(!mended.stderr.contains("model.classes = "), "{}", mended.stderr);
        assert_eq!(project.table::<Predicted>()[0].label.as_deref(), Some(present));
        assert_eq!(project.json("infer/metrics.json")["accuracy"], 1.0);
    }
}

#[test]
fn a_reference_that_has_one_minus_our_probability_gives_the_classes_that_mend_it() {
    let project = reversed_classifier("1", "0", "['unsafe', 'safe']");
    project.write("theirs.csv", "id,probability\n0,0.9\n1,0.1\n");
    let refused = project.run(&["infer.reference=theirs.csv"]).fails(1, &["1 − p"]);
    let classes = advised_classes(&refused.stderr);
    project.run(&["infer.reference=theirs.csv", &classes]).succeeds().logs("2 predictions agree");
    assert_eq!(project.json("infer/metrics.json")["positive"], "1");

    project.write("theirs.csv", "id,probability\n0,0.1\n1,0.9\n");
    let refused = project.run(&["infer.reference=theirs.csv", &classes]).fails(1, &["1 − p"]);
    project.run(&["infer.reference=theirs.csv", &advised_classes(&refused.stderr)]).succeeds();

    project.write("theirs.csv", "id,probability\n0,0.9\n1,0.6\n");
    assert!(!project.run(&["infer.reference=theirs.csv"]).fails(1, &["2 of 2"]).stderr.contains("1 − p"));
}

#[test]
fn class_indices_are_not_merged_with_classes_that_are_named_by_other_numbers() {
    let records: Vec<Value> = (0..3).map(|label| json!({ "code": "int f() { return 1; }", "label": label })).collect();
    let project = Project::with_records(&records, &(fixture("bert") + "classes = [1, 2, 3]\n"));
    let refused = project.run(&["--until=infer"]).fails(1, &["none of the model's"]);
    let rows = predictions(&project, &[&advised_classes(&refused.stderr)]);
    assert_eq!(rows.iter().map(|row| row.expected.as_deref().unwrap()).collect::<Vec<_>>(), ["0", "1", "2"]);
}

#[test]
fn classes_that_cannot_be_the_models_are_refused() {
    Project::with_methods(&fixture("bert"))
        .run(&["model.classes=[1, 0]"])
        .fails(1, &["3 classes (safe, unsure, unsafe)"]);
    Project::with_methods(&mock("")).run(&["model.classes=[1, 1]"]).fails(2, &["a label of its own"]);
}

/// Runs a shipped manifest on the local copies of its files, up to the predictions, and holds those to PyTorch's.
fn matches_pytorch(manifest: &str, model: &str, dataset: &str) -> Project {
    let folder = data(&format!("../models/compressor/{model}"));
    let project = Project::new(&fs::read_to_string(repository(manifest)).unwrap());
    let mut settings = vec![
        format!("ingest.path={}", data(dataset)),
        // The local copy is compressed, and the checksum is the published file's.
        "ingest.sha256=".into(),
        format!("model.source={folder}/model.bin"),
        format!("model.tokenizer={folder}/BPE_1000.json"),
        format!("infer.reference={folder}/reference.csv"),
        "infer.tolerance=0.0001".into(),
        "model.overlong=skip".into(),
        "--until=infer".into(),
    ];
    settings.extend(std::env::var("DISTRACT_TEST_SAMPLE").map(|count| format!("ingest.sample={count}")));
    let settings: Vec<&str> = settings.iter().map(String::as_str).collect();
    let output = Output::of(&mut project.command("run", &settings)).succeeds().logs("predictions agree");
    assert!(!output.stderr.contains("warning"), "{}", output.stderr);

    let reference = fs::read_to_string(format!("{folder}/reference.csv")).unwrap();
    let rows = reference.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
    let reference: HashMap<&str, Vec<&str>> = rows.map(|row| (row[0], row)).collect();
    let labels: HashMap<_, _> = project.table::<Sample>().into_iter().map(|row| (row.sample_id, row.label)).collect();
    let mut scored = 0;
    let mut right_in_pytorch = 0;
    for row in project.table::<Predicted>() {
        let theirs = &reference[&*row.sample_id];
        // Of a pair, the reference has the longer program's length, and ours is skipped only for the first.
        let fits = theirs[1].parse::<usize>().unwrap() <= 400;
        assert!(row.label.is_some() || !fits, "{row:?}");
        assert!(row.label.is_none() || fits || model == "clone", "{row:?}");
        if row.label.is_some() {
            let their_label = if theirs[2].parse::<f64>().unwrap() > 0.5 { "1" } else { "0" };
            scored += 1;
            right_in_pytorch += usize::from(labels[&row.sample_id].as_deref() == Some(their_label));
        }
    }
    assert!(output.stderr.contains(&format!("{scored} predictions agree")), "{}", output.stderr);
    assert_eq!(project.json("infer/metrics.json")["accuracy"], right_in_pytorch as f64 / scored as f64);
    println!("{manifest}: {right_in_pytorch} of {scored} are right");
    project
}

#[test]
#[ignore = "needs DISTRACT_DATA and the published models"]
fn compressors_defect_detector_matches_pytorch_on_every_function_that_fits() {
    let project = matches_pytorch("pipelines/devign.toml", "defect", "devign/test.jsonl.gz");
    project
        .run(&[
            &format!("ingest.path={}", data("devign/test.jsonl.gz")),
            "ingest.sha256=",
            "ingest.sample=1",
            "model.preset=",
            "model.tokenizer=",
            "model.tokenizer_sha256=",
            &format!("model.source={}", data("../models/compressor/defect/model.bin")),
        ])
        .fails(1, &["preset = \"compressor-defect\"", "BPE_1000.json"]);
}

#[test]
#[ignore = "needs DISTRACT_DATA and the published models"]
fn compressors_clone_detector_matches_pytorch_on_every_pair_whose_first_method_fits() {
    matches_pytorch("pipelines/clones.toml", "clone", "bigclonebench/test_500.jsonl.xz");
}
