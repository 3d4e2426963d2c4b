//! Any other server, of which nothing is asked beyond the OpenAI API.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::cuts::CutWatch;
use super::routes::template_variables;
use crate::client::Client;
use crate::continuation::{Continuation, OpenAiReply};
use crate::dialect::{Dialect, Prompt};
use crate::refusals::{ModelChanged, Refused};

/// Enough for those of OpenAI's models that refuse to write only a subword or two.
const ROOMY_LENGTH: usize = 16;

pub(super) struct OpenAi {
    form: Form,
    /// The model that the first reply named, which may be more exact than the name that it is asked by.
    first_named: OnceLock<Option<String>>,
    cuts: CutWatch,
}

/// The form of request that the server takes.
pub(super) struct Form {
    client: Arc<Client>,
    length_field: &'static str,
    least_length: usize,
    /// SGLang and gateways take variables for the chat template, and OpenAI refuses any field that it does not know.
    has_template_variables: bool,
}

impl Form {
    /// Follows the server's refusals of the prompt `a` until it answers, and gives that answer too.
    pub(super) fn find(client: Arc<Client>) -> Result<(Self, OpenAiReply)> {
        let has_template_variables = client.model.chat.is_some();
        let mut form = Self { client, length_field: "max_tokens", least_length: 1, has_template_variables };
        loop {
            let error = match form.request("a", 1, 1) {
                Ok(reply) => return Ok((form, reply)),
                Err(error) => error,
            };
            if form.length_field == "max_tokens" && Refused::mentions(&error, &["max_completion_tokens"]) {
                form.length_field = "max_completion_tokens";
            } else if form.least_length == 1 && Refused::mentions(&error, &["output limit was reached"]) {
                form.least_length = ROOMY_LENGTH;
            } else if form.has_template_variables && error.is::<Refused>() {
                form.has_template_variables = false;
            } else {
                return Err(error);
            }
        }
    }

    fn request(&self, text: &str, length: usize, alternatives: usize) -> Result<OpenAiReply> {
        let (route, mut body) = match self.client.messages(text) {
            Some(messages) => {
                ("chat/completions", json!({ "messages": messages, "logprobs": true, "top_logprobs": alternatives }))
            }
            None => ("completions", json!({ "prompt": text, "logprobs": alternatives })),
        };
        body[self.length_field] = length.max(self.least_length).into();
        body["temperature"] = 0.into();
        if self.has_template_variables {
            body["chat_template_kwargs"] = template_variables();
        }
        self.client.post(&self.client.openai_route(route), body)
    }

    /// Some servers cut a prompt so as to leave room for `length`.
    fn count(&self, text: &str, length: usize) -> Result<usize> {
        Ok(self.request(text, length, 1)?.subwords_read())
    }
}

impl OpenAi {
    /// `first` is the reply with which the form was found.
    pub(super) fn new(form: Form, first: &OpenAiReply) -> Result<Self> {
        let cuts = CutWatch::new(&form.client.model, first.subwords_read(), &|text| form.count(text, 1))?;
        Ok(Self { form, first_named: OnceLock::new(), cuts })
    }
}

impl Dialect for OpenAi {
    fn write(&self, prompt: &Prompt, length: usize, alternatives: usize) -> Result<Continuation> {
        let reply = self.form.request(&prompt.text, length, alternatives)?;
        ensure!(*self.first_named.get_or_init(|| reply.model.clone()) == reply.model, ModelChanged);
        let read = reply.subwords_read();
        let continuation = reply.continuation(0)?;
        self.cuts.check(&prompt.text, read, &|text| self.form.count(text, length))?;
        Ok(if length < self.form.least_length { continuation.first(length) } else { continuation })
    }

    fn facts(&self) -> Result<Value> {
        Ok(json!({ "model": self.first_named.get() }))
    }

    fn window(&self) -> Result<Option<usize>> {
        Ok(None)
    }
}
