//! Models in a child process.

use std::process::{Command, Stdio};

use distract_store::{Predicted, Step};
use serde_json::{Value, json};

use crate::support::{Output, Project, assert_same_traces, fixture, mock, repository, wait_until};

#[track_caller]
fn assert_children_end(log: &[Value]) {
    let ids = log[0]["pids"].as_array().unwrap();
    assert_eq!(ids.len(), 2);
    for id in ids {
        wait_until(|| {
            let state = Output::of(Command::new("ps").args(["-o", "stat=", "-p", &id.to_string()])).stdout;
            state.trim().is_empty() || state.trim().starts_with('Z')
        });
    }
}

#[test]
fn a_failing_child_stops_the_stage_with_its_stderr_and_is_not_left_running() {
    let faults = [
        ("crash", "exit status: 3"),
        ("hang", "timed out"),
        ("stray", "Loading weights..."),
        ("nan", "NaN"),
        ("range", "score 1.5"),
        ("count", "answers to"),
        ("shape", "numeric \"score\""),
    ];
    for (fault, cause) in faults {
        let project = Project::with_methods(&mock("--worker"));
        let timeout = if fault == "hang" { "model.timeout=5" } else { "model.timeout=600" };
        Output::of(project.command("run", &[timeout]).env("MOCK_FAULT", fault).env("MOCK_AFTER", "100"))
            .fails(1, &["reduce: the model failed", cause, "the mock's last words"]);
        assert!(!project.path("runs/study/aggregate").exists());
        assert_children_end(&project.take_log());
    }
}

#[test]
fn an_answer_sent_twice_is_not_taken_for_the_next() {
    let project = Project::with_methods(&mock(""));
    Output::of(project.command("run", &[]).env("MOCK_FAULT", "twice")).fails(1, &["the model failed"]);
}

#[test]
fn a_child_that_cannot_start_or_does_not_greet_is_explained() {
    let project = Project::with_methods(&mock(""));
    project.run(&["model.command=['no-such-program']"]).fails(1, &["cannot start no-such-program", "model.command"]);
    project.run(&["model.command=['python3', 'absent.py']"]).fails(1, &["did not start", "absent.py"]);
    project.run(&[r#"model.command=['echo', '{"protocol": 2, "model": "m"}']"#]).fails(1, &["protocol 2"]);
}

#[test]
fn no_child_outlives_a_finished_or_a_killed_run() {
    let project = Project::with_methods(&mock("--worker"));
    project.run(&["--until=infer"]).succeeds();
    assert_children_end(&project.take_log());

    let mut run = project.command("run", &[]).env("MOCK_FAULT", "hang").stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| std::fs::read_to_string(project.path("mock.log")).unwrap().contains("code"));
    project.run(&[]).fails(1, &["another run is using"]);
    run.kill().unwrap();
    run.wait().unwrap();
    let log = std::fs::read_to_string(project.path("mock.log")).unwrap();
    let first_entry = serde_json::from_str(log.lines().next().unwrap()).unwrap();
    assert_children_end(&[first_entry]);
    project.run(&[]).succeeds();
}

#[test]
fn noise_is_measured_and_a_warning_comes_near_the_threshold() {
    let quiet = Project::with_methods(&mock(""));
    let noisy = Project::with_methods(&mock("--noise 0.09"));
    assert!(!quiet.run(&["--until=infer"]).succeeds().stderr.contains("noisy"));
    assert_eq!(quiet.json("infer/metrics.json")["noise"], json!({"inputs": 8, "floor": 0.0, "label_changes": 0}));
    noisy.run(&["--until=infer"]).succeeds().logs("the model is noisy");
    assert!((0.01..0.09).contains(&noisy.json("infer/metrics.json")["noise"]["floor"].as_f64().unwrap()));
    assert!(!noisy.run(&["--until=infer", "aggregate.threshold=1"]).succeeds().stderr.contains("noisy"));
    noisy.run(&["aggregate.threshold=0.005"]).fails(1, &["its noise alone would pass for distractors"]);
}

#[test]
fn a_query_has_the_fields_of_the_contract() {
    let project =
        Project::with_records(&[json!({"id": "s", "code": "int f() { return 1; }", "query": "one"})], &mock(""));
    project.run(&["reduce.gate=none"]).succeeds();
    let first_candidate = project.take_queries().into_iter().find(|query| query["target"].is_string()).unwrap();
    let expected = json!({"sample": "s", "code": "int f()", "units": ["int", "f", "(", ")"], "kept": [0, 1, 2, 3], "query": "one", "name": "f", "target": "yes"});
    assert_eq!(first_candidate, expected);
}

#[test]
fn the_python_helper_wraps_a_function_that_prints() {
    let project = Project::with_methods("[model]\ncommand = [\"python3\", \"mine.py\"]\n");
    project.write("distract_model.py", std::fs::read(repository("scripts/adapters/distract_model.py")).unwrap());
    let script = "from distract_model import serve\ndef predict(query):\n    print('hm')\n    return 'if' in query['units'], 0.75\nserve(predict, 'v1')\n";
    project.write("mine.py", script);
    project.run(&["--until=infer"]).succeeds();
    let answers: Vec<_> =
        project.table::<Predicted>().into_iter().map(|row| (row.label.unwrap(), row.score, row.correct)).collect();
    assert_eq!(answers[..2], [("1".into(), Some(0.75), Some(true)), ("0".into(), Some(0.75), Some(false))]);
    project.write("mine.py", script.replace("0.75", "0.5"));
    assert_eq!(project.pending(&[])[0], "infer");
}

#[derive(Debug, PartialEq)]
struct RunTables {
    steps: Vec<Step>,
    predictions: Vec<Predicted>,
}

/// The built-in back end's results, and those of a command, with clipping.
fn both_ways(project: &Project, command: &[&str]) -> [RunTables; 2] {
    let run = |settings: &[&str]| {
        project.run(settings).succeeds();
        RunTables { steps: project.table(), predictions: project.table() }
    };
    let mut settings = vec!["model.max_length=64", "model.overlong=clip", "reduce.limit=12", "--until=reduce"];
    let built_in = run(&settings);
    assert!(built_in.predictions.iter().any(|row| row.visible.is_some()));
    let command = format!("model.command={}", json!(command));
    settings.push(&command);
    [built_in, run(&settings)]
}

#[test]
fn a_served_checkpoint_gives_exactly_the_built_in_results() {
    let command =
        [env!("CARGO_BIN_EXE_distract"), "serve", "--model", &repository("crates/backends/models/fixtures/bert")];
    let [built_in, served] = both_ways(&Project::with_methods(&fixture("bert")), &command);
    assert_eq!(built_in, served);
}

#[test]
#[ignore = "needs the Python packages"]
fn the_transformers_and_onnx_adapters_give_the_built_in_traces() {
    let project = Project::with_methods(&fixture("bert"));
    let folder = repository("crates/backends/models/fixtures/bert");
    Output::of(project.program("python3").args([&repository("scripts/testing/export_onnx.py"), &folder, "tiny.onnx"]))
        .succeeds();
    let commands: [&[&str]; 2] = [
        &["python3", &repository("scripts/adapters/transformers_model.py"), &folder],
        &["python3", &repository("scripts/adapters/onnx_model.py"), "tiny.onnx", "--tokenizer", &folder],
    ];
    for command in commands {
        let [built_in, adapted] = both_ways(&project, command);
        assert_same_traces(&built_in.steps, &adapted.steps);
    }
}

#[test]
fn a_class_index_stands_for_a_listed_label_and_any_other_label_is_refused() {
    let project = Project::with_methods("[model]\ncommand = [\"python3\", \"-m\", \"mine\"]\n");
    project.write("distract_model.py", std::fs::read(repository("scripts/adapters/distract_model.py")).unwrap());
    let script = |label| {
        format!("from distract_model import serve\nserve(lambda query: ({label}, 0.9), 'v1', ['safe', 'unsafe'])")
    };
    project.write("mine.py", script("1"));
    project.run(&["--until=infer"]).succeeds();
    assert!(
        project
            .table::<Predicted>()
            .iter()
            .all(|row| row.label.as_deref() == Some("unsafe") && row.correct == Some(true))
    );
    project.write("mine.py", script("'risky'"));
    project.run(&[]).fails(1, &["\"risky\"", "safe, unsafe"]);
}

#[test]
fn a_references_column_of_right_answers_is_not_taken_for_its_predictions() {
    let records = [
        json!({"id": 1, "code": "int f() { return 1; }", "label": 1}),
        json!({"id": 2, "code": "void g() { }", "label": 1}),
    ];
    let project = Project::with_records(&records, &mock(""));
    let check = |reference: &str| {
        project.write("mine.csv", reference);
        project.run(&["--until=infer", "infer.reference=mine.csv"])
    };
    check("id,label,probability\n1,1,0.6\n2,1,0.4\n").succeeds().logs("2 predictions agree");
    check("id,label,score\n1,1,0.6\n2,1,0.6\n").succeeds();
    check("id,label,pred\n1,1,1\n2,1,0\n").succeeds();
    check("id,label,probability\n1,1,0.6\n2,1,0.7\n").fails(1, &["our probability of label 1"]);
    check("id,label\n1,1\n2,1\n").fails(1, &["the dataset's right answers"]);
    check("id,prediction,score\n1,1,0.6\n2,1,0.6\n").fails(1, &["our label is \"no\""]);
}
