//! vLLM. With `echo`, it gives the probability of each subword of the prompt, and so scores any text.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::routes::{ModelList, Tokenized, template_variables};
use crate::client::Client;
use crate::continuation::{Continuation, OpenAiReply};
use crate::dialect::{Dialect, Prompt, Scorer};

pub(super) struct Vllm {
    client: Arc<Client>,
}

#[derive(Deserialize)]
struct Detokenized {
    prompt: String,
}

impl Vllm {
    pub(super) fn new(client: Arc<Client>) -> Result<Self> {
        let server = Self { client };
        // It names the models that there are, which a refusal would not.
        server.facts()?;
        Ok(server)
    }

    fn complete(&self, prompt: &[u32], length: usize, alternatives: usize, echoes: bool) -> Result<OpenAiReply> {
        let body = json!({
            "prompt": prompt,
            "max_tokens": length,
            "logprobs": alternatives,
            "echo": echoes,
            "return_tokens_as_token_ids": true,
            // What is left out is taken from the model's generation_config.json.
            "temperature": 0,
            "repetition_penalty": 1,
        });
        self.client.post(&self.client.openai_route("completions"), body)
    }

    fn tokenized(&self, body: Value) -> Result<Tokenized> {
        self.client.post(&self.client.own_route("tokenize"), body)
    }
}

impl Dialect for Vllm {
    fn write(&self, prompt: &Prompt, length: usize, alternatives: usize) -> Result<Continuation> {
        self.complete(&prompt.ids, length, alternatives, false)?.continuation(0)?.of_whole_prompt(prompt.ids.len())
    }

    fn facts(&self) -> Result<Value> {
        let list = ModelList::of(&self.client)?;
        let model = list.find(&self.client.model.name).with_context(|| {
            format!("the server has no model of that name; set model.source to one of: {}", list.names(&self.client))
        })?;
        Ok(json!({ "weights": model.root }))
    }

    /// To score a text it must write one subword more.
    fn window(&self) -> Result<Option<usize>> {
        Ok(self.tokenized(json!({ "prompt": "a" }))?.max_model_len.map(|window| window.saturating_sub(1)))
    }

    fn scorer(&self) -> Option<&dyn Scorer> {
        Some(self)
    }
}

impl Scorer for Vllm {
    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let body = match self.client.messages(text) {
            Some(messages) => json!({
                "messages": messages,
                "add_generation_prompt": true,
                "chat_template_kwargs": template_variables(),
            }),
            None => json!({ "prompt": text, "add_special_tokens": true }),
        };
        Ok(self.tokenized(body)?.tokens)
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenized(json!({ "prompt": text, "add_special_tokens": false }))?.tokens)
    }

    fn detokenize(&self, ids: &[u32]) -> Result<String> {
        Ok(self.client.post::<Detokenized>(&self.client.own_route("detokenize"), json!({ "tokens": ids }))?.prompt)
    }

    fn score(&self, prompt: &[u32], following: &[u32]) -> Result<Option<f64>> {
        let whole = [prompt, following].concat();
        let echoed = self.complete(&whole, 1, 1, true)?.continuation(prompt.len())?;
        Ok(echoed.of_whole_prompt(whole.len())?.log_probability_of(following))
    }
}
