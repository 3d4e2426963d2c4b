//! What each kind of server is asked, and how it is recognised.

mod cuts;
mod llama;
mod ollama;
mod openai;
mod routes;
mod vllm;

use std::sync::Arc;

use anyhow::Result;
use distract_core::ServerKind;

use self::routes::ModelList;
use crate::client::Client;
use crate::dialect::Dialect;
use crate::refusals::Refused;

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
