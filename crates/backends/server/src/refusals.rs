//! What servers mean by the words in which they refuse a request.

use std::fmt;

use anyhow::{Error, anyhow};
use serde_json::Value;

/// How servers word it when a prompt does not fit, in a message or in its code.
const TOO_LONG: [&str; 13] = [
    // llama.cpp
    "context size",
    // OpenAI, vLLM, SGLang and Ollama
    "context length",
    "context window",
    "context_length_exceeded",
    "string_above_max_length",
    "input tokens exceed",
    "maximum model length",
    "exceeds the maximum allowed length",
    // TGI
    "`inputs` tokens + `max_new_tokens` must be",
    "`inputs` must have less than",
    // Others
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
];
const FILTERED: [&str; 4] = ["content_filter", "content_policy", "content management policy", "invalid_prompt"];

/// This one query can get no answer, though nothing is wrong with the server.
#[derive(Debug)]
pub(crate) struct Unanswerable {
    pub(crate) reason: String,
    pub(crate) is_too_long: bool,
}

/// The server understood a request, and will not do it.
#[derive(Debug)]
pub(crate) struct Refused(pub(crate) String);

/// What a server says of a request that failed.
pub(crate) struct Complaint {
    pub(crate) message: String,
    code: String,
}

impl Complaint {
    /// Each server has its own place for an error's message.
    pub(crate) fn in_body(body: &[u8]) -> Self {
        let Ok(reply) = serde_json::from_slice::<Value>(body) else {
            return Self { message: String::from_utf8_lossy(body).into(), code: String::new() };
        };
        let text = |places: &[&Value]| places.iter().find_map(|place| place.as_str()).map(String::from);
        let error = &reply["error"];
        Self {
            message: text(&[&error["message"], error, &reply["message"], &reply["detail"]])
                .unwrap_or_else(|| reply.to_string()),
            code: text(&[&error["code"], &reply["code"], &error["type"]]).unwrap_or_default(),
        }
    }

    /// If the fault lies with this one prompt.
    pub(crate) fn about_the_prompt(&self, status: u16) -> Option<Error> {
        let said = format!("{} {}", self.code, self.message).to_lowercase();
        let says = |wordings: &[&str]| wordings.iter().any(|words| said.contains(words));
        match status {
            400 | 403 | 422 if says(&FILTERED) => Some(Unanswerable::filtered()),
            400 | 422 if !says(&TOO_LONG) => None,
            400 | 413 | 422 => Some(Unanswerable::too_long("it does not fit the server's window")),
            _ => None,
        }
    }
}

impl Unanswerable {
    pub(crate) fn because(reason: impl Into<String>) -> Error {
        anyhow!(Self { reason: reason.into(), is_too_long: false })
    }

    pub(crate) fn too_long(detail: impl fmt::Display) -> Error {
        anyhow!(Self { reason: format!("too long: {detail}"), is_too_long: true })
    }

    pub(crate) fn unknown_probability(detail: impl fmt::Display) -> Error {
        Self::because(format!("a probability is unknown: {detail}"))
    }

    pub(crate) fn filtered() -> Error {
        Self::because("the server's content filter refused it")
    }
}

impl Refused {
    /// Whether `error` is a refusal that holds any of these words.
    pub(crate) fn mentions(error: &Error, words: &[&str]) -> bool {
        error.downcast_ref().is_some_and(|Self(message)| words.iter().any(|word| message.contains(word)))
    }
}

impl fmt::Display for Unanswerable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The model is no longer the one that the run began with.
#[derive(Debug)]
pub(crate) struct ModelChanged;

impl fmt::Display for ModelChanged {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(
            "the server now has another model, window or chat template than when this run began; bring the old one \
             back to resume, or run the same command again to start afresh with the new one; if its chat template \
             holds the date, remove model.chat, and write the turns out in model.template",
        )
    }
}
