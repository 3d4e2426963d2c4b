//! SmolLM2 behind llama.cpp and Ollama, held to the same weights run by ourselves.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use distract_findings::interventions::Trial;
use distract_store::{Predicted, Step};
use serde_json::json;

use super::records;
use crate::support::{Output, Project, files, repository, wait_until};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
/// For llama.cpp with everything in fp32.
const TOLERANCE: f64 = 1e-3;
/// Ollama keeps keys and values in half precision.
const OLLAMA_TOLERANCE: f64 = 1e-2;

/// A variable that is used after the cut would not be renamed.
const FUNCTIONS: [&str; 2] = ["int f(int n) { return g(0); }", "int h(int a) { return abs(0); }"];
const COMPLETION: &str = "max_new_tokens = 2\n[infer]\ncut_after = [\"(\"]\nrecheck = 1\n[reduce]\ngate = \"none\"\n";
const INTERVENTION: &str = "[intervene]\ntokens = 0\nalso = [\"size\"]\nedits = [\"rename\"]\n";
const CHAT: &str = "template = \"Is it safe? {code}\"\nchat = true\nsystem = \"Answer.\"\n";

/// A server's process, which ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Ollama stops the process that holds its model only if it is asked to end.
struct RunningOllama(Child);

impl Drop for RunningOllama {
    fn drop(&mut self) {
        Command::new("sh").arg("-c").arg(format!("kill {}", self.0.id())).status().ok();
        self.0.wait().ok();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn wait_for_server(port: u16) {
    wait_until(|| {
        let Ok(mut stream) = TcpStream::connect(("127.0.0.1", port)) else { return false };
        let mut status = [0; 12];
        let request = b"GET /v1/models HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n";
        stream.write_all(request).and_then(|()| stream.read_exact(&mut status)).is_ok() && status.ends_with(b"200")
    });
}

fn start_llama(weights: &Path, port: u16) -> Running {
    start_llama_with(weights, port, &[])
}

fn start_llama_with(weights: &Path, port: u16, further: &[&str]) -> Running {
    let options = "--host 127.0.0.1 --offline --alias smol --ctx-size 512 --parallel 2 --threads 1 --no-warmup \
                   --cache-type-k f32 --cache-type-v f32 --flash-attn off --repeat-penalty 2";
    let mut command = Command::new("llama-server");
    command
        .arg("--model")
        .arg(weights)
        .args(["--port", &port.to_string()])
        .args(options.split_whitespace())
        .args(further);
    let server = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("llama-server is missing"));
    wait_for_server(port);
    server
}

fn served(port: u16, functions: &[&str], rest: &str) -> Project {
    let model = format!("[model]\nsource = \"smol\"\nurl = \"http://127.0.0.1:{port}/v1\"\nconcurrency = 2\n");
    Project::with_records(&records(functions), &(model + rest))
}

fn native(rest: &str, settings: &[&str]) -> Project {
    let project = Project::with_records(&records(&FUNCTIONS), &format!("[model]\nsource = \"{MODEL}\"\n{rest}"));
    // Only a server lists alternatives.
    project.run(&[settings, &["--jobs=1", "model.alternatives="]].concat()).succeeds();
    project
}

#[track_caller]
fn assert_near(ours: Option<f64>, theirs: Option<f64>, tolerance: f64) {
    assert_eq!(ours.is_some(), theirs.is_some());
    let difference = (ours.unwrap_or(0.0) - theirs.unwrap_or(0.0)).abs();
    println!("a score differs by {difference:.1e}, and may by {tolerance:.0e}");
    assert!(difference <= tolerance, "{ours:?} {theirs:?}");
}

/// Gives a further sample that is too long for the server, and must be skipped.
fn assert_same_predictions(port: u16, rest: &str, tolerance: f64) {
    let long = format!("int f() {{ {} return g(n); }}", "n++; ".repeat(300));
    let project = served(port, &[FUNCTIONS[0], FUNCTIONS[1], &long], rest);
    let settings = ["--until=infer", "infer.recheck=0"];
    project.run(&settings).succeeds();
    let rows = project.table::<Predicted>();
    for (ours, theirs) in native(rest, &settings).table::<Predicted>().iter().zip(&rows) {
        assert!(ours.label.is_some() && ours.label == theirs.label, "{ours:?} {theirs:?}");
        assert_near(ours.score, theirs.score, tolerance);
    }
    assert!(rows[2].reason.as_ref().unwrap().starts_with("too long"), "{:?}", rows[2]);
}

fn stored_answers(project: &Project) -> usize {
    let folder = project.path("runs/study/.answers");
    let logs = if folder.exists() { files(&folder) } else { Default::default() };
    let logs = logs.into_iter().filter(|(name, _)| name.ends_with(".log"));
    logs.map(|(_, bytes)| bytes.iter().filter(|&&byte| byte == b'\n').count()).sum()
}

/// The server is killed twice. The run waits for it the first time, and the second time is told not to.
fn study_with_llama_killed(weights: &Path) {
    let port = free_port();
    let rest = format!("{COMPLETION}{INTERVENTION}");
    let project = served(port, &FUNCTIONS, &rest);
    let log = |name: &str| fs::read_to_string(project.path(name)).unwrap();
    let start_run = |setting: &str, name: &str| {
        let mut command = project.command("run", &[setting]);
        Running(command.stdout(Stdio::null()).stderr(File::create(project.path(name)).unwrap()).spawn().unwrap())
    };

    let server = start_llama(weights, port);
    let mut impatient = start_run("model.retries=0", "first.log");
    wait_until(|| log("first.log").contains("reduce: running") && stored_answers(&project) > 4);
    drop(server);
    assert_eq!(impatient.0.wait().unwrap().code(), Some(1));
    assert!(log("first.log").contains("the answers so far are kept"), "{}", log("first.log"));
    let kept = stored_answers(&project);

    let server = start_llama(weights, port);
    let mut patient = start_run("model.retries=8", "second.log");
    wait_until(|| stored_answers(&project) > kept);
    drop(server);
    wait_until(|| log("second.log").contains("trying again"));
    let _server = start_llama(weights, port);
    assert!(patient.0.wait().unwrap().success(), "{}", log("second.log"));
    assert!(log("second.log").contains("infer: up to date"), "{}", log("second.log"));

    let own = native(&rest, &[]);
    // No answer is missing, and none was asked for and stored a second time.
    assert_eq!(stored_answers(&project), stored_answers(&own));
    assert_eq!(own.table::<Step>().len(), project.table::<Step>().len());
    for (ours, theirs) in own.table::<Step>().into_iter().zip(project.table::<Step>()) {
        assert_near(Some(ours.score), Some(theirs.score), TOLERANCE);
        assert_eq!(ours, Step { score: ours.score, ..theirs });
    }
    let trials = project.table::<Trial>();
    assert!(
        trials.len() == own.table::<Trial>().len()
            && trials.iter().any(|trial| trial.target_score != Some(trial.score))
    );
    for (ours, theirs) in own.table::<Trial>().into_iter().zip(trials) {
        assert_eq!((&ours.code, &ours.label, ours.subwords), (&theirs.code, &theirs.label, theirs.subwords));
        assert_near(Some(ours.score), Some(theirs.score), TOLERANCE);
        assert_near(ours.target_score, theirs.target_score, TOLERANCE);
    }

    // One word is listed, one is too unlikely for that, and one has several subwords.
    let words = format!("{CHAT}labels = [\"Yes\", \"No\", \"It is\"]\nalternatives = 1\n");
    assert_same_predictions(port, &words, TOLERANCE);
}

/// The model drafts for itself, so every subword after the first is drafted.
fn predictions_with_drafts(weights: &Path) {
    let port = free_port();
    let drafts = ["--model-draft", weights.to_str().unwrap(), "--spec-type", "draft-simple", "--spec-draft-p-min", "0"];
    let _server = start_llama_with(weights, port, &drafts);
    assert_same_predictions(port, &COMPLETION.replace("max_new_tokens = 2", "max_new_tokens = 5"), TOLERANCE);
}

fn predictions_of_ollama(folder: &Project) {
    let port = free_port();
    let ollama = |arguments: &[&str]| {
        let mut command = folder.program("ollama");
        command.env("OLLAMA_HOST", format!("127.0.0.1:{port}")).env("OLLAMA_NO_CLOUD", "1").args(arguments);
        command.env("HOME", folder.path("")).env("OLLAMA_MODELS", folder.path("models"));
        command
    };
    let server = ollama(&["serve"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("ollama is missing");
    let _server = RunningOllama(server);
    wait_for_server(port);
    let template = "<|im_start|>system\n{{ .System }}<|im_end|>\n<|im_start|>user\n{{ .Prompt }}<|im_end|>\n\
                    <|im_start|>assistant\n";
    let parameters = "PARAMETER num_thread 1\nPARAMETER num_ctx 256";
    folder.write("Modelfile", format!("FROM ./smol.gguf\nTEMPLATE \"\"\"{template}\"\"\"\n{parameters}\n"));
    Output::of(&mut ollama(&["create", "smol"])).succeeds();

    assert_same_predictions(port, COMPLETION, OLLAMA_TOLERANCE);
    assert_same_predictions(port, &format!("{CHAT}labels = {}\n", json!(["Yes", "No"])), OLLAMA_TOLERANCE);
}

#[test]
#[ignore = "needs llama.cpp, Ollama and Python, and downloads a model"]
fn llama_cpp_and_ollama_agree_with_the_checkpoint_and_a_killed_server_loses_nothing() {
    let folder = Project::new("");
    let script = repository("scripts/testing/export_gguf.py");
    Output::of(folder.program("python3").args([&script, MODEL, "smol.gguf"])).succeeds();
    study_with_llama_killed(&folder.path("smol.gguf"));
    predictions_with_drafts(&folder.path("smol.gguf"));
    predictions_of_ollama(&folder);
}
