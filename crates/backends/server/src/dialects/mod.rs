//! What each kind of server is asked, and how it is recognised.

mod cuts;
mod llama;
mod ollama;
mod openai;
mod vllm;

use std::sync::Arc;

use anyhow::Result;
use distract_core::{ServerKind, listed};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;
use crate::continuation::Continuation;
use crate::refusals::Refused;

/// The text that a model is to go on from.
pub(crate) struct Prompt {
    /// The filled template. In a chat, it is the user's message.
    pub(crate) text: String,
    /// All that the model reads, if the server has a [`Scorer`], and else nothing.
    pub(crate) ids: Vec<u32>,
}

pub(crate) trait Dialect: Send + Sync {
    /// The likeliest continuation of up to `length` subwords, with so many alternatives to each. The server has read
    /// the whole prompt.
    fn write(&self, prompt: &Prompt, length: usize, alternatives: usize) -> Result<Continuation>;

    /// What the server says of the model's weights. It costs no forward pass.
    fn facts(&self) -> Result<Value>;

    /// The most subwords in a prompt and its continuation together, if the server says. The model must have written
    /// something first.
    fn window(&self) -> Result<Option<usize>>;

    fn scorer(&self) -> Option<&dyn Scorer> {
        None
    }
}

/// A server that shows its tokenizer, and tells the probability of any continuation.
pub(crate) trait Scorer {
    /// A prompt's subwords, with the chat template and the special subwords that the model expects.
    fn encode(&self, text: &str) -> Result<Vec<u32>>;

    /// The subwords of the text alone.
    fn tokenize(&self, text: &str) -> Result<Vec<u32>>;

    fn detokenize(&self, ids: &[u32]) -> Result<String>;

    /// The log-probability that `following` comes after `prompt`. `None` if the server does not give it.
    fn score(&self, prompt: &[u32], following: &[u32]) -> Result<Option<f64>>;
}

/// The reply to `/v1/models`.
#[derive(Default, Deserialize)]
struct ModelList {
    data: Vec<ListedModel>,
}

#[derive(Deserialize)]
struct ListedModel {
    id: String,
    owned_by: Option<String>,
    /// llama.cpp's other names for the model.
    #[serde(default)]
    aliases: Value,
    /// llama.cpp's sizes of the model.
    #[serde(default)]
    meta: Value,
    /// vLLM's path or hub id of the weights.
    #[serde(default)]
    root: Value,
}

impl ModelList {
    fn of(client: &Client) -> Result<Self> {
        client.get(&client.openai_route("models"))
    }

    fn find(&self, name: &str) -> Option<&ListedModel> {
        let is_alias = |model: &ListedModel| model.aliases.as_array().is_some_and(|all| all.contains(&name.into()));
        self.data.iter().find(|model| model.id == name || is_alias(model))
    }

    fn names(&self, client: &Client) -> String {
        listed(self.data.iter().map(|model| client.without_key(&model.id)))
    }
}

/// For a chat template: no thought before the answer, and the date that Llama's templates have of their own.
fn template_variables() -> Value {
    json!({ "enable_thinking": false, "date_string": "26 Jul 2024" })
}

/// The kind that the server's list of models shows.
fn listed_kind(client: &Client) -> Result<Option<ServerKind>> {
    let list = match ModelList::of(client) {
        // A server need not list its models. Any other cause will show in the next request.
        Err(error) if error.is::<Refused>() => ModelList::default(),
        list => list?,
    };
    let model = list.find(&client.model.name).or(list.data.first());
    Ok(match model.and_then(|model| model.owned_by.as_deref()) {
        Some("llamacpp") => Some(ServerKind::LlamaCpp),
        Some("vllm") => Some(ServerKind::Vllm),
        _ => None,
    })
}

/// Speaks to the kind of server that the manifest names, or else to the one that its replies show.
pub(crate) fn connect(client: Arc<Client>) -> Result<(ServerKind, Arc<dyn Dialect>)> {
    let known = match client.model.kind {
        None => listed_kind(&client)?,
        named => named,
    };
    match known {
        Some(kind @ ServerKind::LlamaCpp) => return Ok((kind, Arc::new(llama::LlamaCpp::new(client)?))),
        Some(kind @ ServerKind::Vllm) => return Ok((kind, Arc::new(vllm::Vllm::new(client)?))),
        Some(ServerKind::Ollama) => {}
        Some(ServerKind::OpenAi) | None => {
            let (form, first) = openai::Form::find(client.clone())?;
            // Ollama names a model's publisher as its owner, and itself only in an answer.
            if known.is_some() || first.system_fingerprint.as_deref() != Some("fp_ollama") {
                return Ok((ServerKind::OpenAi, Arc::new(openai::OpenAi::new(form, &first)?)));
            }
        }
    }
    Ok((ServerKind::Ollama, Arc::new(ollama::Ollama::new(client)?)))
}

/// The reply to `/tokenize`, from vLLM and llama.cpp alike.
#[derive(Deserialize)]
struct Tokenized {
    tokens: Vec<u32>,
    max_model_len: Option<usize>,
}
