//! What hosted servers refuse, and the fields and addresses that they need.

use distract_store::Predicted;
use serde_json::{Value, json};

use super::mock::{Mock, Reply, Request};
use super::toy::Toy;
use super::{PROMPT, study};
use crate::support::{Output, Project};

fn refusal(status: u16, body: Value) -> Reply {
    Reply::Refusal { status, headers: String::new(), body: body.to_string() }
}

fn chat(url: &str) -> Project {
    study(url, &format!("{PROMPT}chat = true\n"))
}

fn predicted(project: &Project) -> Vec<Predicted> {
    project.run(&["--until=infer"]).succeeds();
    project.table()
}

/// As Azure and OpenAI's newer models answer.
fn strict(request: &Request) -> Reply {
    let body = &request.body;
    let Some(path) = request.path.strip_suffix("?api-version=2024-10-21").filter(|_| !body.is_null()) else {
        return refusal(404, json!({ "error": "Resource not found" }));
    };
    let message = if body.get("chat_template_kwargs").is_some() {
        "Unrecognized request argument supplied: chat_template_kwargs"
    } else if body.get("max_tokens").is_some() {
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    } else if body["max_completion_tokens"].as_u64() < Some(4) {
        "Could not finish the message because max_tokens or model output limit was reached."
    } else if body["top_logprobs"].as_u64() > Some(5) {
        "Invalid value for 'top_logprobs': must be less than or equal to 5."
    } else {
        let mut body = body.clone();
        body["max_tokens"] = body["max_completion_tokens"].clone();
        return Reply::Json(Toy::default().as_openai(path, &body));
    };
    refusal(400, json!({ "error": { "message": message } }))
}

#[test]
fn a_strict_server_gives_the_same_answers_and_gets_its_key_in_its_own_header() {
    let (strict, plain) = (Mock::new(strict), Mock::openai(Toy::default()));
    let url = format!("{}?api-version=2024-10-21", strict.url);
    assert_eq!(predicted(&chat(&url)), predicted(&chat(&plain.url)));
    let completion = |url: &str| predicted(&study(url, "chat = true\nmax_new_tokens = 1\n"));
    assert_eq!(completion(&url), completion(&plain.url));

    let project = chat(&url);
    let mut command = project.command("run", &["--until=infer", "model.api_key_variable=MY_KEY"]);
    Output::of(command.env("MY_KEY", "made-up")).succeeds();
    assert_eq!(strict.requests().pop().unwrap().api_key.as_deref(), Some("made-up"));
    for query in ["api-version=2024-10-21&key=1", "api-version=0123456789abcdef", "code=1"] {
        chat(&format!("{}?{query}", strict.url)).run(&[]).fails(2, &["no user, password or query"]);
    }
}

#[test]
fn a_prompt_that_is_too_long_or_filtered_loses_only_its_sample() {
    let message = |text: &str| json!({ "error": { "message": text } });
    for (status, body, reason) in [
        (422, json!({ "error": "Input validation error: `inputs` must have less than 9 tokens" }), "too long"),
        (422, json!({ "error": "`inputs` tokens + `max_new_tokens` must be <= 9. Given: 12" }), "too long"),
        (400, json!({ "message": "Input length (12 tokens) exceeds the maximum allowed length (9" }), "too long"),
        (400, message("The input (12 tokens) is longer than the model's context length (9 tokens)."), "too long"),
        (400, json!({ "error": { "message": "Too much.", "code": "context_length_exceeded" } }), "too long"),
        (413, json!("Request Entity Too Large"), "too long"),
        (400, json!({ "error": { "message": "No.", "code": "content_filter" } }), "content filter"),
    ] {
        let mock = Mock::new(move |request| match request.prompt().contains("free(p)") {
            true => refusal(status, body.clone()),
            false => Reply::Json(request.answer()),
        });
        let rows = predicted(&chat(&mock.url));
        assert_eq!(rows.iter().map(|row| row.score.is_some()).collect::<Vec<_>>(), [true, true, false, true]);
        assert!(rows[2].reason.as_ref().unwrap().contains(reason), "{rows:?}");
    }
}

#[test]
fn nulls_among_the_alternatives_and_a_collapsed_entry_change_no_score() {
    let mock = Mock::new(|request| {
        let mut answer = request.answer();
        if let Some(written) = answer.pointer_mut("/choices/0/logprobs/content/0") {
            let own = written["token"].clone();
            let listed = written["top_logprobs"].as_array_mut().unwrap();
            listed.iter_mut().find(|entry| entry["token"] == own).unwrap()["logprob"] = json!(-9);
            listed.extend([Value::Null, json!({ "token": "q", "logprob": null })]);
        }
        if let Some(listed) = answer.pointer_mut("/choices/0/logprobs/top_logprobs/0") {
            listed["q"] = Value::Null;
        }
        Reply::Json(answer)
    });
    let expected = predicted(&chat(&Mock::openai(Toy::default()).url));
    assert_eq!(predicted(&chat(&mock.url)), expected);
    assert_eq!(predicted(&study(&mock.url, PROMPT)), expected);
}

#[test]
fn thinking_is_off_and_the_users_fields_are_sent_and_belong_to_the_model() {
    for mock in [Mock::openai(Toy::default()), Mock::vllm(Toy::default())] {
        let project = chat(&mock.url);
        let own = "model.request={ seed = 7, chat_template_kwargs = { tone = \"dry\" } }";
        project.run(&[own]).succeeds();
        let mut chats = mock.requests();
        chats.retain(|request| request.body.get("messages").is_some());
        assert!(!chats.is_empty());
        for Request { body, .. } in chats {
            let variables = &body["chat_template_kwargs"];
            assert!(body["seed"] == 7 && variables["tone"] == "dry" && variables["enable_thinking"] == false, "{body}");
        }
        assert_eq!(project.pending(&[own]), [""; 0]);
        assert_eq!(project.pending(&[&own.replace('7', "8")])[0], "infer");
        project.run(&[&own.replace('7', "8")]).succeeds();
        assert!(mock.requests().iter().any(|it| it.body["seed"] == 8 && it.prompt().contains("free(p); p = 0;")));
    }
}

#[test]
fn fields_that_would_falsify_a_score_or_record_a_key_are_refused() {
    let mock = Mock::openai(Toy::default());
    for (field, reason) in [
        ("logit_bias = { 1 = 5 }", "not be the model's own"),
        ("options = { repeat_penalty = 2 }", "not be the model's own"),
        ("top_logprobs = 2", "distract sets it"),
        ("truncate_prompt_tokens = 9", "cut a prompt"),
        ("api_key = \"made-up\"", "model.api_key_variable"),
    ] {
        chat(&mock.url).run(&[&format!("model.request={{ {field} }}")]).fails(2, &["remove model.request.", reason]);
    }
    assert!(mock.requests().is_empty());
}
