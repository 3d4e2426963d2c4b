//! Generative models in whole studies, and the choice of device. Parity is tested in the models crate.

use distract_store::{Effect, Outcome, Predicted, Status, Step};
use serde_json::{Value, json};

use crate::support::{Output, Project, fixture, repository};

/// A `[model]` section for each task, and one for an encoder-decoder.
fn tasks() -> [String; 4] {
    let tokenizer = json!(repository("crates/backends/models/fixtures/qwen2"));
    [
        fixture("qwen2") + "task = \"completion\"\nmax_new_tokens = 1\n",
        fixture("llama") + "template = \"Is it safe?\\n{code}\"\nchat = true\nlabels = [\" the\", \" of\"]\n",
        fixture("qwen2-score") + &format!("tokenizer = {tokenizer}\ninput = \"code\"\n"),
        fixture("t5") + "template = \"Is it safe? {code}\"\nlabels = [\"Checks\", \"Closes\"]\n",
    ]
}

#[test]
fn every_task_is_reduced_confirmed_reported_and_verified_with_the_same_tables_without_reuse() {
    for model in tasks() {
        let rest = format!("sample = 8\n{model}[confirm]\nfloor = 0.002\n[aggregate]\nthreshold = 0.002\n");
        let reusing = Project::with_methods(&rest);
        let forgetful = Project::with_methods(&rest);
        reusing.run(&[]).succeeds();
        forgetful.run(&["model.reuse_megabytes=0", "--jobs=1"]).succeeds();
        assert!(reusing.table_files() == forgetful.table_files(), "{model}");
        assert!(reusing.table::<Effect>().iter().any(|effect| effect.model_calls > 0), "{model}");
        assert!(reusing.path("runs/study/report/index.html").exists());
        reusing.distract(&["verify", "runs/study"]).succeeds();
        assert_eq!(reusing.pending(&["model.reuse_megabytes=1", "model.batch_subwords=7"]), [""; 0]);
    }
}

#[test]
fn a_checkpoint_that_does_not_answer_with_the_label_words_is_refused() {
    let words = "template = \"Is it safe? {code}\"\nlabels = [\" certainly not\", \" of course\"]\n";
    let project = Project::with_methods(&format!("sample = 4\n{}{words}", fixture("llama")));
    project.run(&[]).fails(1, &["does not answer with the words of model.labels", "it starts with"]);
}

#[test]
fn explain_finds_what_a_study_finds() {
    let code = "int f(int a) { int b = a + 1; return g(b); }";
    let project = Project::with_records(&[json!({ "code": code, "language": "java" })], &tasks()[0]);
    project.run(&[]).succeeds();
    project.write("f.java", code);
    let model = repository("crates/backends/models/fixtures/qwen2");
    let found = project.distract(&["explain", "f.java", "--model", &model, "--set=model.max_new_tokens=1", "--json"]);
    let found: Value = serde_json::from_str(&found.succeeds().stdout).unwrap();
    assert_eq!(found["label"], json!(project.table::<Predicted>()[0].label));
    assert_eq!(found["minimal"], json!(project.table::<Outcome>()[0].minimal));
}

#[test]
fn what_follows_the_cut_is_hidden_from_the_model_and_never_removed() {
    let records = [json!({ "code": "def f(a):\n    b = a.c\n    return secret" }), json!({ "code": "x = 1" })];
    let rest = "[tokenize]\nlanguage = \"python\"\n[infer]\ncut_after = [\"(\", \"return\"]\n";
    let project = Project::with_records(&records, &(crate::support::mock("") + rest));
    project.run(&[]).succeeds();
    let asked = project.take_queries();
    assert_eq!(asked[0]["code"], "def f(a):\n    b = a.c\n    return");
    assert!(asked.iter().all(|query| !query.to_string().contains("secret")));
    assert!(project.table::<Step>().iter().flat_map(|step| &step.removed).all(|&unit| unit < 12));
    let outcomes = project.table::<Outcome>();
    assert!(outcomes[0].clipped && !outcomes[0].ungated && outcomes[1].status == Status::Skipped);
    assert!(outcomes[1].reason.as_ref().unwrap().contains("infer.cut_after"));
}

#[test]
fn a_cut_at_the_last_unit_hides_the_line_break_and_can_be_held_to_a_reference() {
    let rest = "[tokenize]\nlanguage = \"python\"\n[infer]\ncut_after = [\".\"]\n";
    let project =
        Project::with_records(&[json!({ "id": "a", "code": "x = y.\n" })], &(crate::support::mock("") + rest));
    project.run(&[]).succeeds();
    assert_eq!(project.take_queries()[0]["code"], "x = y.");
    project.write("theirs.csv", "id,label\na,another\n");
    project.run(&["infer.reference=theirs.csv"]).fails(1, &["1 of 1 predictions differ"]);
}

#[test]
fn settings_that_do_not_go_together_are_refused() {
    let project = Project::with_methods(&fixture("qwen2"));
    project.run(&[]).fails(1, &["set model.task"]);
    project.run(&["model.task=prompt"]).fails(2, &["model.template", "model.labels"]);
    project.run(&["model.task=completion", "model.overlong=clip"]).fails(2, &["remove model.overlong"]);
    project.run(&["model.task=completion", "model.system=Hello"]).fails(2, &["model.system"]);
    project.run(&["model.task=completion", "model.dtype=bf16"]).fails(2, &["f32 only", "model.device"]);
}

#[test]
fn asking_for_a_gpu_that_is_not_there_says_so() {
    let cause = if cfg!(feature = "cuda") { "no GPU can be used" } else { "--features cuda" };
    for model in [fixture("bert"), "[model]\nsource = \"builtin:code2vec\"\n".into()] {
        let project = Project::with_methods(&model);
        let mut command = project.command("run", &["model.device=cuda"]);
        Output::of(command.env("CUDA_VISIBLE_DEVICES", "")).fails(1, &["model.device", cause]);
    }
}

#[test]
#[ignore = "downloads models"]
fn small_instruct_models_answer_yes_or_no_unless_the_words_are_spelt_otherwise() {
    let records = [json!({ "code": "void f(char *a) { gets(a); }", "language": "c" })];
    let prompt =
        "template = \"Is this function vulnerable? Answer Yes or No.\\n\\n{code}\"\nlabels = [\"No\", \"Yes\"]\n";
    for model in ["\"HuggingFaceTB/SmolLM2-135M-Instruct\"\nchat = true", "\"google/flan-t5-small\""] {
        let project = Project::with_records(&records, &format!("[model]\nsource = {model}\n{prompt}"));
        project.run(&["--until=reduce"]).succeeds();
        assert!(project.table::<Predicted>()[0].score.is_some() && project.table::<Outcome>()[0].unreadable == 0);
        project.run(&["model.labels=[\"no\", \"yes\"]"]).fails(1, &["spell them as the model does"]);
    }
}

#[test]
#[ignore = "downloads a model"]
fn smollm2_completes_python_as_transformers_does() {
    let code = "def mean(values):\n    return sum(values) / len(values)";
    let rest =
        "[model]\nsource = \"HuggingFaceTB/SmolLM2-135M-Instruct\"\nmax_new_tokens = 2\n[infer]\ncut_after = [\"(\"]\n";
    let project = Project::with_records(&[json!({ "code": code, "language": "python" })], rest);
    project.run(&[]).succeeds();
    let predicted = project.table::<Predicted>().remove(0);
    assert_eq!(predicted.label.as_deref(), Some("values)"));
    assert!((predicted.score.unwrap() - 0.99469).abs() < 1e-4, "{predicted:?}");
    assert!(project.table::<Step>().len() > 1);
}
