//! Ollama, through its own API.
//!
//! Its OpenAI routes cut a long prompt without saying so, apply a repetition penalty, and put a plain prompt through the
//! chat template. Only its own routes can turn those off.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use distract_core::listed;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;
use crate::continuation::{Continuation, Message, Subword, Usage};
use crate::dialect::{Dialect, Prompt};
use crate::refusals::Refused;

pub(super) struct Ollama {
    client: Arc<Client>,
}

#[derive(Deserialize)]
struct Generated {
    response: Option<String>,
    message: Option<Message>,
    logprobs: Option<Vec<Subword>>,
    done_reason: Option<String>,
    prompt_eval_count: Option<usize>,
    eval_count: Option<usize>,
}

/// The reply to `/api/tags`, which lists the stored models, and to `/api/ps`, which lists the loaded ones.
#[derive(Deserialize)]
struct Models {
    models: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    /// Of the weights, the template and the parameters together.
    digest: String,
    context_length: Option<usize>,
}

impl Models {
    fn find(&self, name: &str) -> Option<&Entry> {
        let spellings = [name.to_owned(), format!("{name}:latest")];
        self.models.iter().find(|entry| spellings.iter().any(|spelling| entry.name.eq_ignore_ascii_case(spelling)))
    }
}

impl Ollama {
    /// It does not show the text that it makes of a chat, so a date in that would change unseen.
    pub(super) fn new(client: Arc<Client>) -> Result<Self> {
        if client.model.chat.is_some() {
            let shown: Value = match client.post(&client.own_route("api/show"), json!({})) {
                // `facts` names the models that there are.
                Err(error) if error.is::<Refused>() => Value::Null,
                shown => shown?,
            };
            let template = shown["template"].as_str().unwrap_or_default();
            ensure!(
                !["currentDate", "yesterdayDate"].iter().any(|function| template.contains(function)),
                "the server's chat template holds today's date, so scores would change overnight; remove model.chat \
                 and model.system, and write the turns out in model.template"
            );
        }
        Ok(Self { client })
    }
}

impl Dialect for Ollama {
    fn write(&self, prompt: &Prompt, length: usize, alternatives: usize) -> Result<Continuation> {
        let mut body = json!({
            "stream": false,
            "logprobs": true,
            "top_logprobs": alternatives,
            "truncate": false,
            "shift": false,
            "options": {
                "num_predict": length,
                "temperature": 0,
                "repeat_penalty": 1,
                "presence_penalty": 0,
                "frequency_penalty": 0,
            },
        });
        let route = if let Some(messages) = self.client.messages(&prompt.text) {
            body["messages"] = messages.into();
            body["think"] = false.into();
            "api/chat"
        } else {
            body["prompt"] = prompt.text.as_str().into();
            body["raw"] = true.into();
            "api/generate"
        };
        let reply: Generated = self.client.post(&self.client.own_route(route), body)?;
        let text = reply.response.or(reply.message.and_then(|message| message.content)).unwrap_or_default();
        let usage = Usage { read: reply.prompt_eval_count, written: reply.eval_count };
        Continuation::new(text, reply.logprobs.unwrap_or_default(), reply.done_reason.as_deref(), usage)
    }

    fn facts(&self) -> Result<Value> {
        let stored: Models = self.client.get(&self.client.own_route("api/tags"))?;
        let entry = stored.find(&self.client.model.name).with_context(|| {
            let names = listed(stored.models.iter().map(|entry| self.client.without_key(&entry.name)));
            format!("the server has no model of that name; set model.source to one of: {names}")
        })?;
        Ok(json!({ "digest": entry.digest }))
    }

    fn window(&self) -> Result<Option<usize>> {
        let loaded: Models = self.client.get(&self.client.own_route("api/ps"))?;
        Ok(loaded.find(&self.client.model.name).and_then(|entry| entry.context_length))
    }
}
