//! Datasets and models that come over HTTP, from a server on the loopback address.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};

use distract_core::Sample;
use sha2::{Digest, Sha256};

use crate::support::{Output, Project, files, mock, repository};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// What a server sends: its status, further header lines, and a body.
struct Reply {
    status: &'static str,
    headers: String,
    body: Vec<u8>,
    /// The connection breaks after half of the body.
    is_cut: bool,
    /// The Hub does in every answer, and a mirror may not.
    names_commit: bool,
}

impl Reply {
    fn of(file: Option<Vec<u8>>) -> Self {
        let status = if file.is_some() { "200 OK" } else { "404 Not Found" };
        Self { status, headers: String::new(), body: file.unwrap_or_default(), is_cut: false, names_commit: true }
    }

    fn busy(status: &'static str) -> Self {
        Self { status, headers: "Retry-After: 0\r\n".into(), body: b"an error page".into(), ..Self::of(None) }
    }
}

/// Serves what `find` gives for a path. Returns its address, and the head of each request.
fn server(find: impl Fn(&str) -> Option<Vec<u8>> + Send + 'static) -> (String, Receiver<String>) {
    replying(move |_, path| Reply::of(find(path)))
}

/// The same, where `reply` gets the method too, and decides everything.
fn replying(mut reply: impl FnMut(&str, &str) -> Reply + Send + 'static) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let request = lines.collect::<Vec<_>>().join("\n");
            let words: Vec<&str> = request.split(' ').collect();
            let Reply { status, headers, body, is_cut, names_commit } = reply(words[0], words[1]);
            let length = body.len();
            let tag = hex::encode(Sha256::digest(&body));
            let commit = if names_commit { format!("X-Repo-Commit: {COMMIT}\r\n") } else { String::new() };
            let head = format!(
                "HTTP/1.1 {status}\r\n{headers}Content-Length: {length}\r\nETag: \"{tag}\"\r\n{commit}Connection: close\r\n\r\n"
            );
            let sent = match words[0] {
                "HEAD" => 0,
                _ if is_cut => length / 2,
                _ => length,
            };
            sender.send(request).ok();
            stream.write_all(&[head.as_bytes(), &body[..sent]].concat()).ok();
        }
    });
    (address, requests)
}

/// A file of the tiny BERT, by its path on the Hub.
fn bert_file(path: &str) -> Option<Vec<u8>> {
    let name = path.strip_prefix("/owner/tiny/resolve/")?.split_once('/')?.1;
    std::fs::read(repository(&format!("crates/backends/models/fixtures/bert/{name}"))).ok()
}

/// A project whose model is that one, and the command that fetches it into `home/`.
fn fetching_bert(address: &str) -> (Project, Command) {
    let project = Project::with_methods("[model]\nsource = \"owner/tiny\"\n");
    let mut command = project.command("fetch", &[]);
    for variable in ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"] {
        command.env_remove(variable);
    }
    command.env("HF_ENDPOINT", address).env("HF_HOME", project.path("home"));
    (project, command)
}

fn cached_weights(project: &Project) -> Option<Vec<u8>> {
    std::fs::read(project.path(&format!("home/hub/models--owner--tiny/snapshots/{COMMIT}/model.safetensors"))).ok()
}

#[test]
fn a_url_is_downloaded_once_and_checked() {
    const BODY: &[u8] = b"id,code\n1,int a;\n";
    let (address, requests) = server(|path| path.starts_with("/data.csv").then(|| BODY.into()));
    let project = Project::new(&format!("[ingest]\npath = \"{address}/data.csv?download=true\"\n{}", mock("")));
    let sha256 = format!("ingest.sha256={}", hex::encode(Sha256::digest(BODY)));
    assert_eq!(project.pending(&[&sha256])[0], "ingest");
    assert_eq!(requests.try_iter().count(), 0);

    project.run(&[&sha256, "--until=ingest"]).succeeds();
    project.run(&[&sha256, "--until=ingest", "--out=other"]).succeeds();
    assert_eq!(requests.try_iter().count(), 1);
    assert_eq!(project.table::<Sample>()[0].code, "int a;");

    project.run(&[&format!("ingest.sha256={}", "a".repeat(64))]).fails(1, &["its sha256 is", "expects aaaa"]);
    project.run(&[&format!("ingest.path={address}/absent.csv")]).fails(1, &["absent.csv", "404"]);
}

#[test]
fn the_hub_is_reached_with_the_users_token_cache_and_revision() {
    let (address, requests) = server(bert_file);
    let project = Project::with_methods("[model]\nsource = \"owner/tiny\"\nrevision = \"v2\"\n");
    let run = |offline: &str, settings: &[&str]| {
        let mut command = project.command("run", &[settings, &["--until=infer"]].concat());
        command.env("HF_ENDPOINT", &address).env("HF_HOME", project.path("home")).env_remove("HF_HUB_CACHE");
        Output::of(command.env("HF_TOKEN", "a-test-token").env("HF_HUB_OFFLINE", offline))
    };
    run("1", &[]).fails(1, &["HF_HUB_OFFLINE is set", "owner/tiny"]);
    assert_eq!(requests.try_iter().count(), 0);

    run("0", &[]).succeeds();
    let seen: Vec<String> = requests.try_iter().collect();
    assert!(seen[0].contains("/resolve/v2/") && seen[seen.len() - 1].contains(COMMIT), "{seen:?}");
    assert!(seen.iter().all(|request| request.contains("Bearer a-test-token")));
    assert!(project.path(&format!("home/hub/models--owner--tiny/snapshots/{COMMIT}/model.safetensors")).exists());
    assert_eq!(project.json("run.json")["model"]["commits"]["owner/tiny"], COMMIT);
    assert!(!project.json("run.json").to_string().contains("a-test-token"));

    run("1", &["--out=other"]).succeeds();
    assert_eq!(requests.try_iter().count(), 0);
    run("0", &["model.source=owner/absent"]).fails(1, &["owner/absent", "model.source"]);
}

#[test]
fn a_bi_encoders_own_files_are_fetched_even_when_its_weights_are_cached() {
    let (address, _requests) = server(|path| {
        let name = path.strip_prefix("/owner/tiny/resolve/")?.split_once('/')?.1;
        std::fs::read(repository(&format!("crates/backends/models/fixtures/sentence/{name}"))).ok()
    });
    let project = Project::with_methods("[model]\nsource = \"owner/tiny\"\n");
    let run = |task: &str| {
        let mut command = project.command("run", &[task, "--until=infer"]);
        Output::of(
            command.env("HF_ENDPOINT", &address).env("HF_HUB_CACHE", project.path("hub")).env_remove("HF_HUB_OFFLINE"),
        )
    };
    run("model.task=classification").fails(1, &["no trained classification head"]);
    run("model.task=search").succeeds();
}

#[test]
fn a_busy_server_and_a_broken_connection_are_tried_again() {
    let cut = Reply { is_cut: true, ..Reply::of(bert_file("/owner/tiny/resolve/main/model.safetensors")) };
    let whole = cut.body.clone();
    let mut failures = vec![cut, Reply::busy("503 Service Unavailable"), Reply::busy("429 Too Many Requests")];
    let (address, _requests) = replying(move |method, path| {
        let is_weights = method == "GET" && path.ends_with(".safetensors");
        failures.pop_if(|_| is_weights).unwrap_or_else(|| Reply::of(bert_file(path)))
    });
    let (project, mut fetch) = fetching_bert(&address);
    Output::of(&mut fetch).succeeds().logs("429").logs("503");
    assert!(cached_weights(&project) == Some(whole));
}

#[test]
fn a_mirror_that_answers_a_bare_404_for_a_missing_file_is_asked_only_once() {
    let (address, requests) = replying(|_, path| {
        let file = bert_file(path);
        Reply { names_commit: file.is_some(), ..Reply::of(file) }
    });
    let (_project, mut fetch) = fetching_bert(&address);
    Output::of(&mut fetch).succeeds();
    assert!(requests.try_iter().collect::<String>().contains("adapter_config.json"));
    Output::of(&mut fetch).succeeds();
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn a_download_that_fails_leaves_nothing_in_the_cache() {
    for (status, message) in
        [("429 Too Many Requests", "429"), ("403 Forbidden", "403"), ("200 OK", "13 bytes arrived")]
    {
        let (address, _requests) =
            replying(move |method, path| match method == "GET" && path.ends_with(".safetensors") {
                true => Reply::busy(status),
                false => Reply::of(bert_file(path)),
            });
        let (project, mut fetch) = fetching_bert(&address);
        Output::of(&mut fetch).fails(1, &["model.safetensors", message]);
        assert_eq!(cached_weights(&project), None);
        assert!(files(&project.path("home")).values().all(|bytes| bytes != b"an error page"));
    }
}

#[test]
fn a_large_file_on_another_host_is_checked_and_that_host_gets_no_token() {
    let (storage, storage_requests) = server(bert_file);
    let storage = storage.replace("127.0.0.1", "localhost");
    let weights = bert_file("/owner/tiny/resolve/main/model.safetensors").unwrap();
    for (checksum, is_right) in [(hex::encode(Sha256::digest(&weights)), true), ("a".repeat(64), false)] {
        let storage = storage.clone();
        let (address, _requests) = replying(move |_, path| match path.ends_with(".safetensors") {
            true => {
                let headers = format!("Location: {storage}{path}\r\nX-Linked-Etag: \"{checksum}\"\r\n");
                Reply { status: "302 Found", headers, ..Reply::of(None) }
            }
            false => Reply::of(bert_file(path)),
        });
        let (project, mut fetch) = fetching_bert(&address);
        let output = Output::of(fetch.env("HF_TOKEN", "a-test-token"));
        assert_eq!(output.code == Some(0), is_right, "{}", output.stderr);
        assert_eq!(cached_weights(&project).is_some(), is_right);
        assert!(!storage_requests.try_recv().unwrap().contains("a-test-token"));
    }
}

#[test]
fn the_hubs_token_goes_over_plain_http_neither_to_another_machine_nor_through_a_proxy() {
    let (address, requests) = server(bert_file);
    // This spelling reaches our own server, and is not known to be this machine.
    let (project, mut fetch) = fetching_bert(&address.replace("127.0.0.1", "127.1"));
    Output::of(fetch.env("HF_TOKEN", "a-test-token").env("NO_PROXY", "*")).succeeds();
    assert!(cached_weights(&project).is_some() && requests.try_iter().all(|it| !it.contains("a-test-token")));

    let (proxy, proxied) = server(|_| None);
    let (_project, mut fetch) = fetching_bert(&address);
    Output::of(fetch.env("HF_TOKEN", "a-test-token").env("ALL_PROXY", proxy).env("NO_PROXY", "")).succeeds();
    assert!(proxied.try_iter().count() == 0 && requests.try_iter().all(|it| it.contains("a-test-token")));
}

#[test]
fn the_hubs_variables_are_read_as_huggingface_hub_reads_them() {
    let (address, requests) = server(bert_file);
    let (project, mut fetch) = fetching_bert(&address);
    Output::of(fetch.env("TRANSFORMERS_OFFLINE", "yes")).fails(1, &["TRANSFORMERS_OFFLINE"]);
    assert_eq!(requests.try_iter().count(), 0);
    fetch.env_remove("TRANSFORMERS_OFFLINE").env("HOME", project.path("")).env("INNER", "home");
    Output::of(fetch.env("HF_HOME", "~/$INNER")).succeeds();
    assert!(cached_weights(&project).is_some());
}

#[test]
fn a_process_waits_for_another_that_is_downloading_the_same_file() {
    let (address, requests) = server(bert_file);
    let (project, mut fetch) = fetching_bert(&address);
    let weights = bert_file("/owner/tiny/resolve/main/model.safetensors").unwrap();
    let tag = hex::encode(Sha256::digest(&weights));
    let lock = format!("home/hub/.locks/models--owner--tiny/{tag}.lock");
    project.write(&lock, "");
    let lock = std::fs::File::open(project.path(&lock)).unwrap();
    lock.lock().unwrap();

    let waiting = std::thread::spawn(move || Output::of(&mut fetch));
    requests.iter().find(|request| request.contains("model.safetensors")).unwrap();
    project.write(&format!("home/hub/models--owner--tiny/blobs/{tag}"), &weights);
    lock.unlock().unwrap();
    waiting.join().unwrap().succeeds();
    assert!(requests.try_iter().all(|request| !request.contains("model.safetensors")));
    assert!(cached_weights(&project) == Some(weights));
}
