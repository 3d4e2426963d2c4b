//! The requests and replies that several kinds of server have in common.

use anyhow::Result;
use distract_core::listed;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;

/// The reply to `/v1/models`.
#[derive(Default, Deserialize)]
pub(super) struct ModelList {
    pub(super) data: Vec<ListedModel>,
}

#[derive(Deserialize)]
pub(super) struct ListedModel {
    pub(super) id: String,
    pub(super) owned_by: Option<String>,
    /// llama.cpp's other names for the model.
    #[serde(default)]
    pub(super) aliases: Value,
    /// llama.cpp's sizes of the model.
    #[serde(default)]
    pub(super) meta: Value,
    /// vLLM's path or hub id of the weights.
    #[serde(default)]
    pub(super) root: Value,
}

impl ModelList {
    pub(super) fn of(client: &Client) -> Result<Self> {
        client.get(&client.openai_route("models"))
    }

    pub(super) fn find(&self, name: &str) -> Option<&ListedModel> {
        let is_alias = |model: &ListedModel| model.aliases.as_array().is_some_and(|all| all.contains(&name.into()));
        self.data.iter().find(|model| model.id == name || is_alias(model))
    }

    pub(super) fn names(&self, client: &Client) -> String {
        listed(self.data.iter().map(|model| client.without_key(&model.id)))
    }
}

/// For a chat template: no thought before the answer, and the date that Llama's templates have of their own.
pub(super) fn template_variables() -> Value {
    json!({ "enable_thinking": false, "date_string": "26 Jul 2024" })
}

/// The reply to `/tokenize`, from vLLM and llama.cpp alike.
#[derive(Deserialize)]
pub(super) struct Tokenized {
    pub(super) tokens: Vec<u32>,
    pub(super) max_model_len: Option<usize>,
}
