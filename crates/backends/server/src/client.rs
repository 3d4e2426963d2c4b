//! One request, sent again while the server is busy or away. No other file sees the key.

use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use distract_core::{ServerModel, excerpt};
use distract_download::{Connections, Reply, Unanswered};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const LONGEST_BACK_OFF: u64 = 60;
/// A server that asks for a longer wait has a quota that is used up.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// An address at which nothing has ever answered is more likely wrong than busy.
const RETRIES_AT_FIRST_CONTACT: u32 = 2;
/// How llama.cpp, and the other servers, word it when a prompt does not fit.
const TOO_LONG: [&str; 4] = ["context size", "context length", "context window", "maximum model length"];
const RESUME: &str = "the answers so far are kept, so run the same command again";

pub(crate) struct Client {
    pub(crate) model: ServerModel,
    connections: Connections,
    key: Option<String>,
    /// No thread sends anything before this.
    paused_until: Mutex<Instant>,
    /// The replies of any kind, and those that were answers.
    replies: AtomicU64,
    successes: AtomicU64,
    outages: AtomicU64,
}

/// This one query can get no answer, though nothing is wrong with the server. It holds the reason.
#[derive(Debug)]
pub(crate) struct Unanswerable(pub(crate) String);

/// The server understood a request, and will not do it.
#[derive(Debug)]
pub(crate) struct Refused(String);

enum Failure {
    /// 429: the server is there, and wants fewer requests.
    Limited {
        error: Error,
        wait: Option<Duration>,
    },
    /// The server may have stopped.
    Outage {
        error: Error,
        wait: Option<Duration>,
    },
    Lasting(Error),
}

impl Client {
    pub(crate) fn new(model: &ServerModel) -> Result<Self> {
        Ok(Self {
            model: model.clone(),
            connections: Connections::new(&model.url, model.timeout, model.concurrency),
            key: model.api_key_variable.as_deref().map(read_key).transpose()?,
            paused_until: Mutex::new(Instant::now()),
            replies: AtomicU64::new(0),
            successes: AtomicU64::new(0),
            outages: AtomicU64::new(0),
        })
    }

    /// The address of one of the server's own routes, which lie beside `/v1`.
    pub(crate) fn own_route(&self, path: &str) -> String {
        format!("{}/{path}", self.model.url.strip_suffix("/v1").unwrap_or(&self.model.url))
    }

    pub(crate) fn openai_route(&self, path: &str) -> String {
        format!("{}/{path}", self.model.url)
    }

    /// The turns of a chat in which the user says `text`, if the model is asked by chat.
    pub(crate) fn messages(&self, text: &str) -> Option<Vec<Value>> {
        let system = self.model.chat.as_ref()?.system.iter().map(|text| json!({ "role": "system", "content": text }));
        Some(system.chain([json!({ "role": "user", "content": text })]).collect())
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T> {
        self.request(url, None)
    }

    /// `body` gets the model's name.
    pub(crate) fn post<T: DeserializeOwned>(&self, url: &str, mut body: Value) -> Result<T> {
        body["model"] = self.model.name.as_str().into();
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
        let mut failures = 0;
        loop {
            let pause = locked(&self.paused_until).saturating_duration_since(Instant::now());
            let successes = self.successes.load(SeqCst);
            std::thread::sleep(pause);
            let (error, wait) = match self.attempt(url, body) {
                Ok(reply) => return Ok(reply),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Limited { error, wait }) => {
                    // While other requests get through, this one has only been unlucky.
                    if self.successes.load(SeqCst) > successes {
                        failures = 0;
                    }
                    (error, wait)
                }
                Err(Failure::Outage { error, wait }) => {
                    self.outages.fetch_add(1, SeqCst);
                    (error, wait)
                }
            };
            if self.replies.load(SeqCst) == 0 && failures >= RETRIES_AT_FIRST_CONTACT.min(self.model.retries) {
                bail!("{error:#}; start the server, or correct model.url");
            }
            ensure!(failures < self.model.retries, "{error:#}, after {failures} retries; {RESUME} when it is back");
            let wait = wait.unwrap_or(Duration::from_secs(2u64.saturating_pow(failures).min(LONGEST_BACK_OFF)));
            ensure!(wait <= LONGEST_WAIT, "{error:#}, and asks for a wait of {} s; {RESUME} then", wait.as_secs());
            self.pause(wait, &error);
            failures += 1;
        }
    }

    /// Of the threads that fail together, only the first says so.
    fn pause(&self, wait: Duration, cause: &Error) {
        let now = Instant::now();
        let mut paused_until = locked(&self.paused_until);
        if *paused_until <= now && !wait.is_zero() {
            writeln!(io::stderr(), "note: {cause:#}; trying again in {:.0} s", wait.as_secs_f64().ceil()).ok();
        }
        *paused_until = (now + wait).max(*paused_until);
    }

    fn attempt<T: DeserializeOwned>(&self, url: &str, body: Option<&str>) -> Result<T, Failure> {
        let reply =
            self.connections.send(url, self.key.as_deref(), body).map_err(|Unanswered { error, may_pass }| {
                let error = anyhow!("no whole reply came from {url} ({})", self.shown(&error.to_string()));
                if may_pass { Failure::Outage { error, wait: None } } else { Failure::Lasting(error) }
            })?;
        self.replies.fetch_add(1, SeqCst);
        if reply.status != 200 {
            return Err(self.refusal(url, &reply));
        }
        // A subword may be half of a character, which not every server leaves out of its JSON.
        match serde_json::from_str(&String::from_utf8_lossy(&reply.body)) {
            Ok(parsed) => {
                self.successes.fetch_add(1, SeqCst);
                Ok(parsed)
            }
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
        let message = message_in(body);
        let answered = format!("{url} answered {status}");
        let said = format!("{answered} ({})", self.shown(&message));
        let refusal = match status {
            429 => return Failure::Limited { error: anyhow!(said), wait: *retry_after },
            // 501 says that the server has no such route.
            408 | 500 | 502..=599 => return Failure::Outage { error: anyhow!(said), wait: *retry_after },
            400 | 413 | 422 if TOO_LONG.iter().any(|words| message.contains(words)) => {
                return Failure::Lasting(Unanswerable::too_long("it does not fit the server's window"));
            }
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

/// Each server has its own place for an error's message.
fn message_in(body: &[u8]) -> String {
    let Ok(reply) = serde_json::from_slice::<Value>(body) else { return String::from_utf8_lossy(body).into() };
    let places = [&reply["error"]["message"], &reply["error"], &reply["message"], &reply["detail"]];
    places.into_iter().find_map(Value::as_str).map_or_else(|| reply.to_string(), String::from)
}

/// What these locks guard is valid after any panic.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Unanswerable {
    pub(crate) fn too_long(detail: impl fmt::Display) -> Error {
        anyhow!(Self(format!("too long: {detail}")))
    }

    pub(crate) fn unknown_probability(detail: impl fmt::Display) -> Error {
        anyhow!(Self(format!("a probability is unknown: {detail}")))
    }
}

impl fmt::Display for Unanswerable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
