//! One request, sent again while the server is busy or away. No other file sees the key.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use distract_core::{ServerModel, excerpt};
use distract_download::{Connections, Failure, Patience, Reply, Retries, Unanswered, is_private};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::refusals::{Complaint, Refused};

const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
/// A server that asks for a longer wait has a quota that is used up.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// An address at which nothing has ever answered is more likely wrong than busy.
const RETRIES_AT_FIRST_CONTACT: u32 = 2;
const RESUME: &str = "the answers so far are kept, so run the same command again";

pub(crate) struct Client {
    pub(crate) model: ServerModel,
    connections: Connections,
    key: Option<String>,
    /// Those that carry the key.
    headers: Vec<(&'static str, String)>,
    retries: Retries,
    /// Of any kind.
    replies: AtomicU64,
    outages: AtomicU64,
}

impl Client {
    pub(crate) fn new(model: &ServerModel) -> Result<Self> {
        ensure!(
            model.api_key_variable.is_none() || is_private(&model.url),
            "a key is never sent over plain http to another machine; give model.url an https address, reach the \
             server through a tunnel to 127.0.0.1 (ssh -L), or remove model.api_key_variable"
        );
        let key = model.api_key_variable.as_deref().map(read_key).transpose()?;
        Ok(Self {
            model: model.clone(),
            connections: Connections::new(&model.url, model.timeout, model.concurrency),
            headers: key.as_deref().map(|key| key_headers(&model.url, key)).unwrap_or_default(),
            key,
            retries: Retries::new(Patience {
                retries: model.retries,
                longest_back_off: LONGEST_BACK_OFF,
                longest_wait: LONGEST_WAIT,
                advice: RESUME,
            }),
            replies: AtomicU64::new(0),
            outages: AtomicU64::new(0),
        })
    }

    /// The address of one of the server's own routes, which lie beside `/v1`.
    pub(crate) fn own_route(&self, path: &str) -> String {
        self.route(path, "/v1")
    }

    pub(crate) fn openai_route(&self, path: &str) -> String {
        self.route(path, "")
    }

    /// `path` goes before the query of `model.url`, in the place of `replaced`.
    fn route(&self, path: &str, replaced: &str) -> String {
        let (base, query) = self.model.url.split_once('?').unwrap_or((&self.model.url, ""));
        let joint = match query {
            "" => "",
            _ if path.contains('?') => "&",
            _ => "?",
        };
        format!("{}/{path}{joint}{query}", base.strip_suffix(replaced).unwrap_or(base))
    }

    /// The turns of a chat in which the user says `text`, if the model is asked by chat.
    pub(crate) fn messages(&self, text: &str) -> Option<Vec<Value>> {
        let system = self.model.chat.as_ref()?.system.iter().map(|text| json!({ "role": "system", "content": text }));
        Some(system.chain([json!({ "role": "user", "content": text })]).collect())
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T> {
        self.request(url, None)
    }

    /// `body` gets the model's name, and the fields of `model.request`.
    pub(crate) fn post<T: DeserializeOwned>(&self, url: &str, mut body: Value) -> Result<T> {
        body["model"] = self.model.name.as_str().into();
        merge(&mut body, &self.model.request);
        self.request(url, Some(&body.to_string()))
    }

    /// How often the server has seemed to stop. It may come back with another model.
    pub(crate) fn outages(&self) -> u64 {
        self.outages.load(SeqCst)
    }

    /// Any text that came from the server must pass through this, since a server may repeat the key.
    pub(crate) fn without_key(&self, text: &str) -> String {
        self.key.as_ref().map_or_else(|| text.into(), |key| text.replace(key, "[the key]"))
    }

    fn request<T: DeserializeOwned>(&self, url: &str, body: Option<&str>) -> Result<T> {
        self.retries.run(|failures| match self.attempt(url, body) {
            Err(Failure::Outage { error, wait }) => {
                self.outages.fetch_add(1, SeqCst);
                if self.replies.load(SeqCst) == 0 && failures >= RETRIES_AT_FIRST_CONTACT.min(self.model.retries) {
                    return Err(anyhow!("{error:#}; start the server, or correct model.url").into());
                }
                Err(Failure::Outage { error, wait })
            }
            other => other,
        })
    }

    fn attempt<T: DeserializeOwned>(&self, url: &str, body: Option<&str>) -> Result<T, Failure> {
        let reply = self.connections.send(url, &self.headers, body).map_err(|Unanswered { error, may_pass }| {
            let error = anyhow!("no whole reply came from {url} ({})", self.shown(&error.to_string()));
            if may_pass { Failure::Outage { error, wait: None } } else { Failure::Lasting(error) }
        })?;
        self.replies.fetch_add(1, SeqCst);
        if reply.status != 200 {
            return Err(self.refusal(url, &reply));
        }
        // A subword may be half of a character, which not every server leaves out of its JSON.
        match serde_json::from_str(&String::from_utf8_lossy(&reply.body)) {
            Ok(parsed) => Ok(parsed),
            Err(error) if error.is_eof() => {
                Err(Failure::Outage { error: anyhow!("the reply from {url} was cut short"), wait: None })
            }
            Err(error) => Err(Failure::Lasting(anyhow!(Refused(format!(
                "the reply from {url} is not what the API prescribes ({}); check model.url and model.server",
                self.shown(&error.to_string())
            ))))),
        }
    }

    fn refusal(&self, url: &str, Reply { status, retry_after, body }: &Reply) -> Failure {
        let complaint = Complaint::in_body(body);
        if let Some(unanswerable) = complaint.about_the_prompt(*status) {
            return Failure::Lasting(unanswerable);
        }
        let answered = format!("{url} answered {status}");
        let said = format!("{answered} ({})", self.shown(&complaint.message));
        let refusal = match status {
            429 => return Failure::Limited { error: anyhow!(said), wait: *retry_after },
            // 501 says that the server has no such route.
            408 | 500 | 502..=599 => return Failure::Outage { error: anyhow!(said), wait: *retry_after },
            300..=399 => format!("{answered}, a redirect, which is never followed; set model.url to the final address"),
            // The body is left out, because some servers show a part of the key in it.
            401 | 403 => match &self.model.api_key_variable {
                Some(variable) => format!("{answered}; check the key in {variable}"),
                None => format!(
                    "{answered}; put its key in an environment variable, and name that in model.api_key_variable"
                ),
            },
            404 | 405 => format!(
                "{said}; check model.source, and that model.url ends in /v1; if a gateway passes on only the OpenAI \
                 API, set model.server = \"openai\""
            ),
            _ => said,
        };
        Failure::Lasting(anyhow!(Refused(refusal)))
    }

    /// The server's words, fit for a message.
    pub(crate) fn shown(&self, text: &str) -> String {
        excerpt(self.without_key(text).trim(), 300)
    }
}

fn read_key(variable: &str) -> Result<String> {
    let key = std::env::var(variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    let key =
        key.with_context(|| format!("model.api_key_variable names {variable}, which is not set; set it to the key"))?;
    ensure!(key.chars().all(|it| it.is_ascii_graphic()), "{variable} holds a character that no key can have");
    Ok(key)
}

/// Azure takes a key in a header of its own, and only a signed token, which starts with `eyJ`, as a bearer's.
fn key_headers(url: &str, key: &str) -> Vec<(&'static str, String)> {
    let host = url.split('/').nth(2).unwrap_or_default();
    let is_azure = url.contains("?api-version=") || host.ends_with(".azure.com");
    let own = (is_azure && !key.starts_with("eyJ")).then(|| ("api-key", key.into()));
    own.into_iter().chain([("Authorization", format!("Bearer {key}"))]).collect()
}

/// A table is merged with the table of the same name, so that one field of it can be set alone.
fn merge(body: &mut Value, fields: &Map<String, Value>) {
    for (name, value) in fields {
        match (&mut body[name], value) {
            (table @ Value::Object(_), Value::Object(fields)) => merge(table, fields),
            (place, _) => *place = value.clone(),
        }
    }
}

/// What these locks guard is valid after any panic.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
