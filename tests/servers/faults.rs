//! Servers that are busy, broken or changed, and the key.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use distract_store::Predicted;
use serde_json::{Value, json};

use super::mock::{Mock, Reply, Request};
use super::toy::Toy;
use super::{FUNCTIONS, PROMPT, study};
use crate::support::{Output, Project, files};

const KEY: &str = "a-made-up-key-for-this-test";

fn undisturbed() -> Project {
    let project = study(&Mock::openai(Toy::default()).url, PROMPT);
    project.run(&[]).succeeds();
    project
}

fn is_about(request: &Request, sample: usize) -> bool {
    request.prompt() == format!("Safe? {}\n", FUNCTIONS[sample])
}

#[test]
fn a_busy_server_and_replies_that_are_cut_change_no_result() {
    let mock = Mock::new(|request| match request.number {
        20 => Reply::Cut(request.answer()),
        40 => Reply::Halved(request.answer()),
        50 => Reply::Refusal { status: 429, headers: "Retry-After: 1.5\r\n".into(), body: "slow down".into() },
        number if number % 7 == 0 => Reply::busy(429),
        number if number % 31 == 0 => Reply::busy(503),
        _ => Reply::Json(request.answer()),
    });
    let project = study(&mock.url, PROMPT);
    let output = project.run(&["model.concurrency=1"]).succeeds();
    output.logs("no whole reply").logs("was cut short").logs("429 (slow down); trying again in 2 s");
    assert!(project.table_files() == undisturbed().table_files());
}

#[test]
fn a_server_that_stays_busy_stops_the_run_and_the_answers_of_half_a_batch_are_kept() {
    let is_busy = Arc::new(AtomicBool::new(true));
    let flag = is_busy.clone();
    let mock = Mock::new(move |request| match flag.load(SeqCst) && is_about(request, 3) {
        true => Reply::busy(429),
        false => Reply::Json(request.answer()),
    });
    let rest = format!("{PROMPT}classes = [\"good\", \"bad\"]\nretries = 2\nconcurrency = 1\n[infer]\nrecheck = 0\n");
    let project = study(&mock.url, &rest);
    project.run(&[]).fails(1, &["429 (come back), after 2 retries", "answers so far are kept"]);
    is_busy.store(false, SeqCst);
    project.run(&["--until=infer"]).succeeds();
    let asked = |sample| mock.requests().iter().filter(|request| is_about(request, sample)).count();
    assert_eq!([0, 1, 2, 3].map(asked), [1, 1, 1, 4]);
    let labels: Vec<String> = project.table::<Predicted>().into_iter().filter_map(|row| row.label).collect();
    assert_eq!(labels, ["bad", "good", "good", "good"]);

    let spent =
        Mock::new(|_| Reply::Refusal { status: 429, headers: "Retry-After: 86400\r\n".into(), body: "".into() });
    study(&spent.url, PROMPT).run(&[]).fails(1, &["a wait of 86400 s"]);
}

#[test]
fn a_reply_that_cannot_be_trusted_stops_the_run() {
    let faults = [
        ("/choices/0/logprobs", Value::Null, "no log-probabilities"),
        ("/choices/0/logprobs/token_logprobs/0", Value::Null, "no log-probabilities"),
        ("/choices/0/logprobs/top_logprobs", Value::Null, "no log-probabilities"),
        ("/choices/0/logprobs/top_logprobs/0/N", json!(3.0), "cannot be above 0"),
        ("/choices/0/finish_reason", json!("abort"), "broke off"),
        ("/choices", json!([]), "no choices"),
        ("/model", json!("another"), "another model"),
    ];
    for (place, value, message) in faults {
        let mock = Mock::new(move |request| {
            let mut answer = request.answer();
            if is_about(request, 1) {
                *answer.pointer_mut(place).unwrap() = value.clone();
            }
            Reply::Json(answer)
        });
        study(&mock.url, PROMPT).run(&[]).fails(1, &[message]);
    }
}

#[test]
fn a_completion_that_is_not_greedy_stops_the_run() {
    let mock = Mock::new(|request| {
        let mut answer = request.answer();
        answer.pointer_mut("/choices/0/logprobs/token_logprobs/0").into_iter().for_each(|number| *number = json!(-5));
        Reply::Json(answer)
    });
    study(&mock.url, "max_new_tokens = 2\n").run(&[]).fails(1, &["did not write the likeliest subword"]);
}

#[test]
fn a_noisy_server_is_warned_of_and_is_still_the_same_model() {
    let mock = Mock::new(|request| {
        let toy = Toy { bias: (request.number % 5) as f64 / 25.0, ..Toy::default() };
        Reply::Json(toy.as_openai(&request.path, &request.body))
    });
    let project = study(&mock.url, PROMPT);
    project.run(&["model.concurrency=1"]).succeeds().logs("the model is noisy");
    project.run(&[]).succeeds().logs("reduce: up to date");
}

#[test]
fn stored_answers_follow_the_model_and_not_its_address_or_name() {
    let project = undisturbed();
    let first = project.table_files();
    let url_of = |mock: &Mock| format!("model.url={}", mock.url);
    let (same, tuned) = (Mock::openai(Toy::default()), Mock::openai(Toy { bias: 1.0, ..Toy::default() }));
    project.run(&[&url_of(&same)]).succeeds().logs("reduce: up to date");
    project.run(&[&url_of(&tuned)]).succeeds().logs("changed: the model's answers to fixed prompts");
    assert!(project.table_files() != first);
    project.run(&[&url_of(&same)]).succeeds();
    assert!(project.table_files() == first && !same.requests().iter().any(|request| is_about(request, 0)));
    assert_eq!(project.pending(&["model.concurrency=2", "model.retries=0"]), [""; 0]);
    assert_eq!(project.pending(&["model.revision=second"])[0], "infer");
}

#[test]
fn a_server_that_comes_back_with_another_model_has_none_of_its_answers_stored() {
    let mock = Mock::new(|request| match request.number {
        0..30 => Reply::Json(request.answer()),
        30 => Reply::busy(503),
        _ => Reply::Json(Toy { bias: 1.0, ..Toy::default() }.as_openai(&request.path, &request.body)),
    });
    let project = study(&mock.url, PROMPT);
    project.run(&["model.concurrency=1"]).fails(1, &["reduce", "now has another model"]);
    project.run(&[&format!("model.url={}", Mock::openai(Toy::default()).url)]).succeeds().logs("infer: up to date");
    assert!(project.table_files() == undisturbed().table_files());
}

fn run_with_key(project: &Project, settings: &[&str]) -> Output {
    let output = Output::of(project.command("run", settings).env("MY_KEY", KEY).env("OPENAI_API_KEY", KEY));
    let written = files(&project.path("")).into_values().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    for text in written.chain([output.stdout.clone(), output.stderr.clone()]) {
        assert!(!text.contains(KEY), "{text}");
    }
    output
}

#[test]
fn a_key_is_sent_only_when_it_is_named_and_is_written_nowhere_though_the_server_repeats_it() {
    let mock = Mock::new(|request| {
        let mut answer = request.answer();
        answer["model"] = json!(request.authorization);
        Reply::Json(answer)
    });
    let sent = || mock.requests().into_iter().map(|request| request.authorization).collect::<BTreeSet<_>>();
    let named = "model.api_key_variable=MY_KEY";
    run_with_key(&study(&mock.url, PROMPT), &[named]).succeeds();
    assert_eq!(sent(), BTreeSet::from([Some(format!("Bearer {KEY}"))]));
    let before = mock.requests().len();
    run_with_key(&study(&mock.url, PROMPT), &[]).succeeds();
    assert!(mock.requests()[before..].iter().all(|request| request.authorization.is_none()));
    study(&mock.url, PROMPT).run(&[named]).fails(1, &["MY_KEY, which is not set"]);

    for (status, message) in
        [(401, "check the key in MY_KEY"), (400, "[the key]"), (500, "[the key]"), (200, "[the key]")]
    {
        let repeating = Mock::new(move |request| {
            let body = json!({ "error": request.authorization, "choices": request.authorization }).to_string();
            Reply::Refusal { status, headers: "Retry-After: 0.01\r\n".into(), body }
        });
        run_with_key(&study(&repeating.url, PROMPT), &[named, "model.retries=1"]).fails(1, &[message]);
    }
}

#[test]
fn a_key_is_not_sent_over_plain_http_to_a_host_that_may_be_another_machine() {
    let mock = Mock::openai(Toy::default());
    // This spelling would reach the mock, and is not known to be this machine.
    let project = study(&mock.url.replace("127.0.0.1", "127.1"), PROMPT);
    run_with_key(&project, &["model.api_key_variable=MY_KEY"]).fails(1, &["never sent over plain http"]);
    assert!(mock.requests().is_empty());
}

#[test]
fn answers_to_two_dates_in_a_chat_template_are_never_mixed() {
    let mock = Mock::new(|request| {
        let mut body = request.body.clone();
        if let Some(messages) = body.get_mut("messages").and_then(Value::as_array_mut) {
            messages.insert(0, json!({ "content": if request.number < 40 { "Mon." } else { "Tue." } }));
        }
        Reply::Json(Toy::default().as_vllm(&request.path, &body))
    });
    study(&mock.url, &format!("{PROMPT}chat = true\n")).run(&[]).fails(1, &["holds the date"]);
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Mock::openai(Toy::default());
    let headers = format!("Location: {}/completions\r\n", elsewhere.url);
    let mock = Mock::new(move |_| Reply::Refusal { status: 307, headers: headers.clone(), body: String::new() });
    run_with_key(&study(&mock.url, PROMPT), &["model.api_key_variable=MY_KEY"]).fails(1, &["a redirect"]);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn wrong_settings_are_refused_before_any_request_and_without_repeating_a_key() {
    let mock = Mock::openai(Toy::default());
    let project = study(&mock.url, PROMPT);
    for (setting, message) in [
        (format!("model.api_key_variable={KEY}"), "not the key itself"),
        (format!("model.url={}?key={KEY}", mock.url), "no user, password or query"),
        (format!("model.url={}", mock.url.replace("//", &format!("//me:{KEY}@"))), "no user, password or query"),
        (format!("model.url={}", mock.url.replace("http://", "")), "must be an address"),
        ("model.source=".into(), "the model's name at model.url"),
        ("model.labels=".into(), "model.template and model.labels"),
        ("model.template=Safe?".into(), "{code} once"),
        ("model.device=cuda".into(), "model.device does not apply"),
    ] {
        run_with_key(&project, &[&setting]).fails(2, &[message]);
    }
    let misplaced = Project::with_methods(&format!("[model]\nsource = \"{}\"\n{PROMPT}", mock.url));
    misplaced.run(&[]).fails(1, &["put it in model.url"]);
    assert!(mock.requests().is_empty());
}
