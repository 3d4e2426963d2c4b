//! The keys of a model behind a server.

use std::collections::BTreeSet;
use std::mem::take;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::TIMEOUT_SECONDS;
use crate::{Chat, ModelSettings, Overlong, ServerModel, ServerTask, TaskDescription};

const CONCURRENCY: usize = 8;
/// Each request has a thread.
const MOST_CONCURRENCY: usize = 1_024;
/// They last about three minutes, in which a server can be started again.
const RETRIES: u32 = 8;
/// The most that Ollama and OpenAI's chat API list, and vLLM unless it is told otherwise.
const ALTERNATIVES: usize = 20;

impl ModelSettings {
    pub(super) fn take_server(&mut self, name: String, overlong: Overlong) -> Result<ServerModel> {
        ensure!(
            name != "replay" && !name.starts_with("builtin:"),
            "model.source = \"{name}\" needs no server; remove model.url"
        );
        let task = self.take_server_task()?;
        let template = self.template.take().unwrap_or_else(|| "{code}".into());
        ensure!(template.matches("{code}").count() == 1, "model.template must have {{code}} once");
        let concurrency = self.concurrency.take().map_or(CONCURRENCY, NonZeroUsize::get);
        ensure!(concurrency <= MOST_CONCURRENCY, "model.concurrency must be at most {MOST_CONCURRENCY}");
        Ok(ServerModel {
            url: checked_url(&self.url.take().unwrap_or_default())?,
            name,
            revision: self.revision.take(),
            api_key_variable: self.api_key_variable.take().map(checked_variable).transpose()?,
            kind: self.server.take(),
            concurrency,
            retries: self.retries.take().unwrap_or(RETRIES),
            request: self.request.take().unwrap_or_default(),
            timeout: Duration::from_secs(self.timeout.take().map_or(TIMEOUT_SECONDS, |seconds| seconds.get())),
            template,
            chat: take(&mut self.chat).then(|| Chat { system: self.system.take() }),
            max_length: self.max_length.take(),
            clips: overlong == Overlong::Clip,
            task,
        })
    }

    fn take_server_task(&mut self) -> Result<ServerTask> {
        match self.take_task()? {
            TaskDescription::Completion { length, .. } => Ok(ServerTask::Completion { length }),
            TaskDescription::Prompt { words, classes } => {
                let distinct: BTreeSet<&str> = words.iter().map(|word| word.trim()).collect();
                ensure!(
                    distinct.len() == words.len() && !distinct.contains(""),
                    "model.labels must be distinct, and none may be blank"
                );
                let alternatives = self.alternatives.take().map_or(ALTERNATIVES, NonZeroUsize::get);
                Ok(ServerTask::Prompt { words, classes, alternatives })
            }
            _ => bail!(
                "a server can answer a prompt or complete code; set model.template and model.labels, or model.task = \
                 \"completion\""
            ),
        }
    }
}

/// The URL is recorded with the run, so it must hold no key. No message repeats it, in case it does.
fn checked_url(url: &str) -> Result<String> {
    let rest = url.strip_prefix("http://").or_else(|| url.strip_prefix("https://"));
    let rest = rest
        .filter(|rest| !rest.is_empty() && !rest.starts_with('/') && rest.chars().all(|it| it.is_ascii_graphic()))
        .context("model.url must be an address such as \"http://127.0.0.1:8080/v1\"")?;
    ensure!(
        !rest.contains(['@', '?', '#']),
        "model.url is recorded with the run, so it may hold no user, password or query; put the key in an environment \
         variable, and name that in model.api_key_variable"
    );
    let url = url.trim_end_matches('/');
    ensure!(!url.ends_with("/completions"), "model.url must be the API's base address; end it at /v1");
    Ok(url.into())
}

/// A key that was put in the name's place would be recorded with the run.
fn checked_variable(name: String) -> Result<String> {
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    let looks_random = name.len() > 24
        && name.contains(|character: char| character.is_ascii_lowercase())
        && name.contains(|character: char| character.is_ascii_digit() || character.is_ascii_uppercase());
    ensure!(
        is_name && !looks_random,
        "model.api_key_variable must be the name of an environment variable, such as \"MY_KEY\", and not the key itself"
    );
    Ok(name)
}
