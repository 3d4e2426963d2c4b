//! A run's folder starts no program and sends no variable that its reader has not allowed.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::json;

use crate::support::{Output, Project, files, mock};

fn finished() -> Project {
    let project = Project::with_methods(&mock(""));
    project.run(&["reduce.limit=3"]).succeeds();
    project.take_log();
    project
}

fn distract(project: &Project, home: &str, arguments: &[&str]) -> Output {
    let mut command = project.program(env!("CARGO_BIN_EXE_distract"));
    Output::of(command.env("XDG_DATA_HOME", project.path(home)).env("MY_KEY", "secret").args(arguments))
}

#[test]
fn a_command_is_started_for_its_author_and_for_a_reader_who_has_allowed_it() {
    let project = finished();
    let before = files(&project.path("runs/study"));
    distract(&project, "reader", &["verify", "runs/study"]).fails(1, &["mock_model.py", "--trust"]);
    distract(&project, "reader", &["compare", "runs/study"]).succeeds();
    distract(&project, "reader", &["export", "runs/study", "removals", "--to", "removals.csv"]).succeeds();
    distract(&project, "reader", &["clean", "runs/study", "--dry-run"]).succeeds();
    assert!(project.take_log().is_empty());

    assert!(!distract(&project, "home", &["verify", "runs/study"]).succeeds().stderr.contains("changed since"));
    distract(&project, "reader", &["verify", "runs/study", "--trust"]).succeeds().logs("mock_model.py");
    distract(&project, "reader", &["verify", "runs/study"]).succeeds();
    assert!(files(&project.path("runs/study")) == before);

    let mut record = project.json("run.json");
    record["manifest"]["model"]["command"] = json!(["touch", "touched\u{1b}[2K"]);
    project.write("runs/study/run.json", record.to_string());
    for home in ["home", "reader"] {
        distract(&project, home, &["verify", "runs/study"]).fails(1, &[r#"["touch", "touched\u{1b}[2K"]"#]);
    }
    assert!(!project.path("touched\u{1b}[2K").exists());
}

#[test]
fn a_server_that_a_folder_names_is_not_sent_a_variable() {
    let project = finished();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/v1", server.local_addr().unwrap());
    let mut record = project.json("run.json");
    record["manifest"]["model"] = json!({ "url": url, "source": "m", "labels": ["no", "yes"], "api_key_variable": "MY_KEY", "timeout": 1, "retries": 0 });
    project.write("runs/study/run.json", record.to_string());
    distract(&project, "home", &["verify", "runs/study"]).fails(1, &["MY_KEY", &url, "--trust"]);
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
