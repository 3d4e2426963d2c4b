//! Checkpoints that must be refused, and proof that one was loaded correctly. Parity is tested in the models crate.

use std::fs;

use distract_store::{Predicted, Step};
use serde_json::json;

use crate::support::{Output, Project, fixture, repository};

pub(crate) fn fixture_path(name: &str) -> String {
    repository(&format!("crates/backends/models/fixtures/{name}"))
}

/// A project with its own copy of a checkpoint, in `model/`.
pub(crate) fn copy_of(name: &str) -> Project {
    let project = Project::with_methods("[model]\nsource = \"model\"\n");
    for file in fs::read_dir(fixture_path(name)).unwrap().flatten().filter(|file| file.path().is_file()) {
        project.write(&format!("model/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    project
}

#[test]
fn a_config_that_does_not_describe_the_weights_is_refused() {
    let changes: [(&str, _, &[&str]); 8] = [
        ("model_type", json!("opt"), &["config.json", "\"opt\" is not supported", "model.command"]),
        ("hidden_size", json!(32), &["has the shape", "model.config"]),
        ("num_hidden_layers", json!(1), &["no place for", "layer.1"]),
        ("num_hidden_layers", json!(3), &["lack bert.encoder.layer.2"]),
        ("num_attention_heads", json!(0), &["num_attention_heads"]),
        ("position_embedding_type", json!("relative_key"), &["position_embedding_type"]),
        ("problem_type", json!("multi_label_classification"), &["multi_label_classification"]),
        ("id2label", json!({"0": "a", "1": "b"}), &["3 logits"]),
    ];
    for (key, value, parts) in changes {
        let project = copy_of("bert");
        let mut config = crate::support::read_json(project.path("model/config.json"));
        config[key] = value;
        project.write("model/config.json", config.to_string());
        project.run(&[]).fails(1, parts);
    }
}

#[test]
fn damaged_and_missing_files_are_named() {
    let whole = fs::read(fixture_path("bert/model.safetensors")).unwrap();
    let files: [(&str, &[u8], &[&str]); 7] = [
        ("model.safetensors", &whole[..whole.len() / 2], &["model.safetensors", "cut short"]),
        ("model.safetensors", b"", &["model.safetensors", "neither"]),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\n", &["git lfs pull"]),
        ("model.safetensors", &[&whole[..whole.len() - 4], &f32::NAN.to_le_bytes()].concat(), &["NaN"]),
        ("config.json", b"{", &["config.json is malformed"]),
        ("tokenizer.json", b"{}", &["tokenizer.json"]),
        ("model.bin", b"", &["several weight files", "model.bin, model.safetensors"]),
    ];
    for (name, contents, parts) in files {
        let project = copy_of("bert");
        project.write(&format!("model/{name}"), contents);
        project.run(&[]).fails(1, parts);
    }
    let project = copy_of("roberta-f16");
    let shard = fs::read_dir(project.path("model"))
        .unwrap()
        .flatten()
        .find(|file| file.file_name().to_string_lossy().contains("00002"));
    fs::remove_file(shard.unwrap().path()).unwrap();
    project.run(&[]).fails(1, &["00002", "is missing"]);
}

#[test]
fn a_pickle_is_never_executed() {
    let project = copy_of("bert-2019");
    let header = b"\x80\x02K\x01.\x80\x02M\xe9\x03.\x80\x02}.";
    let call = b"\x80\x02cos\nsystem\nX\x0b\0\0\0touch proof\x85R.\x80\x02].";
    project.write("model/pytorch_model.bin", [&header[..], call].concat());
    project.run(&[]).fails(1, &["no named tensors"]);
    assert!(!project.path("proof").exists());
}

#[test]
fn what_could_be_read_in_two_ways_or_has_no_head_is_refused_with_the_choices() {
    let base =
        [format!("model.config={}", fixture_path("roberta")), format!("model.tokenizer={}", fixture_path("roberta"))];
    let run = |name: &str, settings: &[&str]| {
        Project::with_methods(&fixture(name)).run(&[&[&*base[0], &base[1], "--until=infer"], settings].concat())
    };
    run("linevul", &[]).fails(
        1,
        &["more than one way", "linevul", "\"encoder.roberta\", \"roberta\"", "\"classifier\", \"encoder.classifier\""],
    );
    run("linevul", &["model.prefix=encoder.roberta"]).fails(1, &["2 heads"]);
    let chosen = ["model.prefix=encoder.roberta", "model.head=classifier"];
    let unused = "model.unused = [\"encoder.classifier\", \"roberta\"]";
    run("linevul", &chosen).fails(1, &[unused]);
    run("linevul", &[chosen[0], chosen[1], &unused.replace(" = ", "=")]).succeeds();
    run("codexglue", &[]).fails(1, &["codexglue-defect"]);
    run("codexglue", &["model.preset=linevul"]).fails(1, &["no head \"classifier\"", "codexglue-defect"]);
    run("roberta", &["model.max_length=513"]).fails(1, &["at most 512"]);
    Project::with_methods(&fixture("sentence")).run(&[]).fails(1, &["no trained classification head", "model.task"]);
    Project::with_methods(&fixture("codebert-search")).run(&[]).fails(1, &["no tokenizer", "model.tokenizer"]);
    Project::with_methods(&fixture("roberta"))
        .run(&[&format!("model.tokenizer={}", fixture_path("bert"))])
        .fails(1, &["model.tokenizer"]);
}

#[test]
fn a_column_named_query_is_read_only_if_the_manifest_or_the_command_line_says_so() {
    let project = Project::with_methods(&fixture("deberta-v3"));
    let few = ["ingest.sample=2", "--until=infer"];
    let scores = |setting: &str| {
        project.run(&[few[0], few[1], setting]).succeeds();
        project.table::<Predicted>().into_iter().map(|row| row.score.unwrap()).collect::<Vec<_>>()
    };
    project.run(&few).fails(1, &["it has the query", "model.input = \"code\"", "model.input = \"pair\""]);
    let of_pairs = scores("model.input=pair");
    assert_ne!(scores("model.input=code"), of_pairs);
    assert_eq!(scores("ingest.fields.query=query"), of_pairs);

    project.write("f.c", "int f() { return 1; }");
    let mut explain = project.program(env!("CARGO_BIN_EXE_distract"));
    Output::of(explain.args(["explain", "f.c", "--query=one", "--model", &fixture_path("deberta-v3")])).succeeds();
}

#[test]
fn traces_are_the_same_bit_for_bit_with_any_threads_and_shards() {
    for name in ["roberta", "deberta-v3"] {
        let project = Project::with_methods(&(fixture(name) + "input = \"pair\"\n"));
        let steps = [["--jobs=1", "ingest.shard_size=36"], ["--jobs=2", "ingest.shard_size=3"]].map(|settings| {
            project.run(&[&settings[..], &["reduce.limit=6", "--until=reduce"]].concat()).succeeds();
            project.table::<Step>()
        });
        assert!(steps[0].len() > 6);
        assert_eq!(steps[0], steps[1]);
    }
}

#[test]
fn a_bi_encoder_chooses_between_the_samples_own_query_and_others_of_the_dataset() {
    let project = Project::with_methods(&fixture("sentence"));
    project.run(&["model.task=search", "model.alternatives=1", "reduce.limit=3"]).succeeds();
    let rows: Vec<Predicted> = project.table::<Predicted>().into_iter().filter(|row| row.label.is_some()).collect();
    assert!(rows.iter().all(|row| row.score.unwrap() >= 0.5 && row.correct == Some(row.label == row.expected)));
    let wrong: std::collections::HashSet<_> =
        rows.iter().filter(|row| row.correct == Some(false)).map(|row| &row.label).collect();
    assert!((1..=2).contains(&wrong.len()), "{wrong:?}");
}

#[test]
fn a_reference_that_differs_stops_the_run_before_any_reduction() {
    let project = Project::with_methods(&(fixture("bert-2019") + "pooling = \"pooler\"\ninput = \"pair\"\n"));
    project.run(&["--until=infer"]).succeeds();
    let rows = project.table::<Predicted>();
    let lines = |line: &dyn Fn(&str, &str, f64) -> String| -> String {
        rows.iter().map(|row| line(&row.sample_id, row.label.as_deref().unwrap(), row.score.unwrap()) + "\n").collect()
    };
    let of_one = |label: &str, score: f64| if label == "1" { score } else { 1.0 - score };

    project.write(
        "off.csv",
        "id,label,score\n".to_owned() + &lines(&|id, label, score| format!("{id},{label},{}", score - 0.01)),
    );
    project.run(&["infer.reference=off.csv"]).fails(1, &["36 of 36 predictions differ", "sample max"]);
    project.write("flipped.txt", lines(&|id, label, _| format!("{id}\t{}", u8::from((label == "1") != (id == "gcd")))));
    project.run(&["infer.reference=flipped.txt"]).fails(1, &["1 of 36", "sample gcd"]);
    project.write("other.csv", "id,label\nnobody,1\n");
    project.run(&["infer.reference=other.csv"]).fails(1, &["none of the ids"]);
    assert!(!project.path("runs/study/reduce").exists());

    project.write(
        "same.csv",
        "ID;Label;Score\r\n".to_owned()
            + &lines(&|id, label, score| format!("{id};{label}.0;{score:.4}").replace('.', ",")),
    );
    project.write(
        "same.jsonl",
        lines(&|id, label, score| json!({"id": id, "probability": of_one(label, score)}).to_string()),
    );
    for name in ["same.csv", "same.jsonl"] {
        project.run(&[&format!("infer.reference={name}"), "--until=infer"]).succeeds().logs("36 predictions agree");
    }
}
