//! The ready adapters, for the classifiers that the built-in back end refuses and sends to them.

use std::fs;

use distract_store::Predicted;
use serde_json::json;

use crate::checkpoints::fixture_path;
use crate::support::{Output, Project, repository};

/// Of equal lengths, so that an adapter would like to batch them.
const CODES: [&str; 3] = ["int f() { return 1; }", "int g() { gets(a1); }", "int h() { free(a2); }"];

fn study(model: &str) -> Project {
    let records = CODES.map(|code| json!({ "id": code, "code": code, "language": "c" }));
    Project::with_records(&records, &format!("[model]\n{model}\n"))
}

fn copy_adapters(project: &Project) {
    for file in fs::read_dir(repository("scripts/adapters")).unwrap().flatten().filter(|file| file.path().is_file()) {
        project.write(&format!("adapters/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
}

#[test]
#[ignore = "needs the Python packages"]
fn a_model_that_is_sent_to_the_adapter_gets_the_answers_of_transformers_pipeline_there() {
    for (kind, cause) in [("gpt_neox", "\"gpt_neox\" is not supported"), ("multi-label", "multi_label_classification")]
    {
        let project = study("source = \"model\"");
        Output::of(project.program("python3").args([&repository("scripts/fixtures/for_adapter.py"), kind])).succeeds();
        let refused =
            project.run(&[]).fails(1, &[cause, "scripts/adapters beside the manifest", "remove model.source"]);

        copy_adapters(&project);
        let (_, command) = refused.stderr.split_once("model.command = ").unwrap();
        let command = format!("model.command={}", command.lines().next().unwrap());
        let reference = ["infer.reference=reference.jsonl", "infer.tolerance=0.0001", "--until=infer"];
        let settings = [&["model.source=", command.as_str()][..], &reference[..]].concat();
        project.run(&settings).succeeds().logs("3 predictions agree");
    }
}

#[test]
#[ignore = "needs the Python packages"]
fn the_adapter_gives_the_labels_scores_and_refusals_of_the_built_in_back_end() {
    // Two are of one length, and only one of those spells the subword that closes a text. The last is too long.
    let codes =
        [CODES[0], CODES[1], "int f() { return </s>1; }", "int f() { return ~~1; }", &CODES.join(" ").repeat(3)];
    let records = codes.map(|code| json!({ "id": code, "code": code, "language": "c" }));
    for (model, tokenizer) in [("gpt2-score", "gpt2"), ("t5-classifier", "t5"), ("lora-bert", "bert")] {
        let project = Project::with_records(&records, "[model]\nmax_length = 60\noverlong = \"clip\"\n");
        copy_adapters(&project);
        // The adapter's config names its base by a path from the fixtures' folder.
        std::os::unix::fs::symlink(fixture_path("sentence"), project.path("sentence")).unwrap();
        let [model, tokenizer] = [model, tokenizer].map(fixture_path);
        let source = [format!("model.source={model}"), format!("model.tokenizer={tokenizer}")];
        project.run(&[&source[0], &source[1], "--until=infer"]).succeeds();
        let ours = project.table::<Predicted>();
        assert!(ours.iter().all(|row| row.label.is_some()) && ours[4].visible.is_some(), "{ours:?}");

        let command = json!(["python3", "adapters/transformers_model.py", model, "--tokenizer", tokenizer]);
        project.run(&[&format!("model.command={command}"), "--until=infer"]).succeeds();
        for (ours, theirs) in ours.into_iter().zip(project.table::<Predicted>()) {
            assert!((ours.score.unwrap() - theirs.score.unwrap()).abs() < 1e-4, "{ours:?} {theirs:?}");
            assert_eq!((ours.label, ours.visible), (theirs.label, theirs.visible), "{model}");
        }
    }
}

#[test]
#[ignore = "needs the Python packages"]
fn the_adapter_refuses_a_lora_whose_head_labels_tokens() {
    let project = study("command = [\"python3\", \"adapters/transformers_model.py\", \"model\"]");
    copy_adapters(&project);
    let config = fs::read_to_string(fixture_path("lora-bert/adapter_config.json")).unwrap();
    project.write("model/adapter_config.json", config.replace("SEQ_CLS", "TOKEN_CLS"));
    project.run(&["--until=infer"]).fails(1, &["TOKEN_CLS", "does not label a whole input"]);
}

/// Follows the first advice of each refusal, which must have these causes in turn, and gives the scores at last.
fn scores_after_advice(project: &Project, model: &str, causes: &[&str]) -> Vec<f64> {
    let mut command = vec!["python3".to_owned(), "adapters/transformers_model.py".into(), model.into()];
    let run = |command: &[String]| project.run(&[&format!("model.command={}", json!(command)), "--until=infer"]);
    for cause in causes {
        let message = run(&command).fails(1, &[cause]).stderr;
        let words = message.split_once("add \"").unwrap().1.split_once(" to model.command").unwrap().0;
        command.extend(serde_json::from_str::<Vec<String>>(&format!("[\"{words}]")).unwrap());
    }
    run(&command).succeeds();
    project.table::<Predicted>().iter().map(|row| row.score.unwrap()).collect()
}

#[track_caller]
fn assert_same_scores(project: &Project, scores: &[f64], settings: &[&str]) {
    project.run(&[settings, &["model.command=", "--until=infer"]].concat()).succeeds();
    for (row, score) in project.table::<Predicted>().iter().zip(scores) {
        assert!((row.score.unwrap() - score).abs() < 1e-4, "{row:?} is not {score}");
    }
}

/// Runs Python on a copy of a fixture in `model/`, with its `tensors` and its `config` at hand.
fn edit_copy(project: &Project, fixture: &str, statements: &str) {
    let script = format!(
        "import json, shutil, sys, numpy; from safetensors.numpy import load_file, save_file\n\
         shutil.copytree(sys.argv[1], 'model', dirs_exist_ok=True)\n\
         tensors, config = load_file('model/model.safetensors'), json.load(open('model/config.json'))\n\
         {statements}\n\
         save_file(tensors, 'model/model.safetensors'); json.dump(config, open('model/config.json', 'w'))"
    );
    Output::of(project.program("python3").args(["-c", &script, &fixture_path(fixture)])).succeeds();
}

#[test]
#[ignore = "needs the Python packages"]
fn the_adapter_refuses_what_may_not_run_as_it_was_trained_and_its_advice_works() {
    let records = CODES.map(|code| json!({ "id": code, "code": code, "language": "c", "query": "a rule" }));
    let project = Project::with_records(&records, "[model]\ncommand = [\"python3\"]\n");
    copy_adapters(&project);
    let doubts = "config['auto_map'] = {'AutoModel': 'mine.Mine'}; tensors['gate.weight'] = tensors['classifier.weight']\n\
         name = 'bert.embeddings.word_embeddings.weight'; tensors[name] = numpy.pad(tensors[name], [(0, 3), (0, 0)])\n\
         config['vocab_size'] += 3; del config['sentence_transformers']";
    edit_copy(&project, "bert", doubts);
    let scores = scores_after_advice(&project, "model", &["auto_map", "those of gate", "340 of", "has a query"]);
    assert_same_scores(&project, &scores, &[&format!("model.source={}", fixture_path("bert")), "model.input=code"]);

    let command = "model.command=['python3', 'adapters/transformers_model.py', 'model']";
    edit_copy(&project, "bert", "config['architectures'] = ['MineForSequenceClassification']");
    project.run(&[command, "--until=infer"]).fails(1, &["may be your own", "--as-transformers"]);
    edit_copy(&project, "bert", "tensors['bert.encoder.layer.2.output.dense.weight'] = tensors['classifier.weight']");
    project.run(&[command, "--until=infer"]).fails(1, &["no place for", "layer.2"]);
}

#[test]
#[ignore = "needs the Python packages"]
fn the_adapter_refuses_a_base_that_holds_its_lora_already_and_then_adds_it_once() {
    let project = study("command = [\"python3\"]");
    copy_adapters(&project);
    let adapter = fixture_path("lora-bert");
    let merge = format!(
        "import peft, transformers\n\
         base = transformers.AutoModelForSequenceClassification.from_pretrained('model', num_labels=3)\n\
         merged = peft.PeftModel.from_pretrained(base, {}).merge_and_unload()\n\
         tensors = {{name: tensor.numpy() for name, tensor in merged.bert.state_dict().items()}}\n\
         shutil.copytree({0}, 'lora')",
        json!(adapter)
    );
    edit_copy(&project, "sentence", &merge);
    fs::rename(project.path("model"), project.path("sentence")).unwrap();
    let scores = scores_after_advice(&project, "lora", &["twice"]);
    let unmerged = [format!("model.source={adapter}"), format!("model.base={}", fixture_path("sentence"))];
    assert_same_scores(&project, &scores, &[&unmerged[0], &unmerged[1]]);
}

/// Stands in for transformers: a model whose logits are always 1 and 2, and which has no padding subword.
const FIXED_LOGITS: &str = r#"
import sys
from argparse import Namespace
from classifier import Classifier

class Tokenizer:
    model_max_length = 100
    pad_token_id = None

    def __call__(self, texts, verbose):
        return {"input_ids": [list(text.encode()) for text in texts]}

    def pad(self, inputs, padding, return_tensors):
        assert not padding, "there is no padding subword"
        return {"input_ids": [each["input_ids"] for each in inputs]}

    def get_vocab(self):
        return {}

config = Namespace(model_type="gpt2", num_labels=2, id2label=["a", "b"], problem_type=sys.argv[1])
forward = lambda batch: [[1.0, 2.0] for _ in batch["input_ids"]]
Classifier(forward, Tokenizer(), config, Namespace(code_only=False, pair=False, max_length=None)).serve("fixed")
"#;

#[test]
fn an_adapter_scores_a_head_by_its_problem_type_and_never_pads_without_a_padding_subword() {
    let project = study("command = [\"python3\"]");
    copy_adapters(&project);
    project.write("adapters/fixed.py", FIXED_LOGITS);
    let run = |problem_type: &str| {
        let command = format!("model.command={}", json!(["python3", "adapters/fixed.py", problem_type]));
        project.run(&[&command, "--until=infer"])
    };
    let sigmoid = |logit: f64| 1.0 / (1.0 + (-logit).exp());
    let scores = [("single_label_classification", sigmoid(2.0 - 1.0)), ("multi_label_classification", sigmoid(2.0))];
    for (problem_type, score) in scores {
        run(problem_type).succeeds();
        let rows = project.table::<Predicted>();
        assert_eq!(rows.len(), CODES.len());
        for row in rows {
            assert!(row.label.as_deref() == Some("b") && (row.score.unwrap() - score).abs() < 1e-9, "{row:?}");
        }
    }
    run("regression").fails(1, &["problem_type is regression"]);
}

#[test]
fn an_adapter_refuses_the_configs_that_the_built_in_back_end_refuses() {
    let project = study("command = [\"python3\", \"adapters/fixed.py\", \"single_label_classification\"]");
    copy_adapters(&project);
    for (setting, changed, cause) in [
        ("[\"a\", \"b\"]", "[\"a\", \"a\"]", "two classes one name"),
        ("num_labels=2", "num_labels=2, architectures=[\"BertForMultipleChoice\"]", "does not label a whole input"),
        ("num_labels=2", "num_labels=2, max_position_embeddings=50", "at most 50 subwords"),
    ] {
        let script = FIXED_LOGITS.replace(setting, changed).replace("max_length=None", "max_length=60");
        project.write("adapters/fixed.py", script);
        project.run(&["--until=infer"]).fails(1, &[cause]);
    }
}
