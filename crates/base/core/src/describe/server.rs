//! The keys of a model behind a server.

use std::collections::BTreeSet;
use std::mem::take;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::TIMEOUT_SECONDS;
use crate::{Chat, ModelSettings, Overlong, ServerModel, ServerTask, TaskDescription, excerpt};

const CONCURRENCY: usize = 8;
/// Each request has a thread.
const MOST_CONCURRENCY: usize = 1_024;
/// They last about three minutes, in which a server can be started again.
const RETRIES: u32 = 8;
/// The most that Ollama and OpenAI's chat API list, and vLLM unless it is told otherwise.
const ALTERNATIVES: usize = 20;

/// Fields that `model.request` may not hold, with the reason. A `*` stands for any start or end of a name.
const FORBIDDEN_FIELDS: [(&str, &str); 4] = [
    (
        "model messages prompt content tokens suffix system raw max_tokens max_completion_tokens max_new_tokens \
         n_predict num_predict *logprobs n_probs post_sampling_probs echo stream* n best_of cache_prompt \
         return_tokens_as_token_ids add_special* add_generation_prompt",
        "distract sets it, from model.source, model.template, model.system, model.max_new_tokens and \
         model.alternatives",
    ),
    (
        "*temperature dynatemp* top_p top_k top_a top_n_sigma min_p typical* tfs_z xtc* dry* mirostat* samplers \
         do_sample use_beam_search *penalty logit_bias logits_processors custom_logit_processor allowed_token_ids \
         bad_words grammar* guided* structured_outputs response_format format json_schema regex ebnf tool_choice \
         prediction stop* ignore_eos min_tokens",
        "it changes what the model may write, so that a score would not be the model's own",
    ),
    ("truncat* shift transforms", "it lets the server cut a prompt"),
    (
        "key *api_key apikey authorization token *_token password secret headers extra_headers",
        "the manifest is recorded with the run, so a key belongs in the variable that model.api_key_variable names",
    ),
];
/// Tables whose fields a server reads like those of the request itself.
const NESTED_FIELDS: [&str; 4] = ["options", "extra_body", "parameters", "sampling_params"];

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
        let request = self.request.take().unwrap_or_default();
        check_request(&request, "model.request")?;
        Ok(ServerModel {
            url: checked_url(&self.url.take().unwrap_or_default())?,
            name,
            revision: self.revision.take(),
            api_key_variable: self.api_key_variable.take().map(checked_variable).transpose()?,
            kind: self.server.take(),
            concurrency,
            retries: self.retries.take().unwrap_or(RETRIES),
            request,
            timeout: Duration::from_secs(self.timeout.take().map_or(TIMEOUT_SECONDS, |seconds| seconds.get())),
            template,
            chat: take(&mut self.chat).then(|| Chat { system: self.system.take() }),
            max_length: self.max_length.take(),
            clips: overlong == Overlong::Clip,
            task,
            tokenizer: self.take_tokenizer()?,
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

/// `place` is the table's key in the manifest. No message repeats a value, in case it is a key.
fn check_request(fields: &Map<String, Value>, place: &str) -> Result<()> {
    for (name, value) in fields {
        let place = format!("{place}.{}", excerpt(name, 80));
        let name = name.to_lowercase().replace('-', "_");
        let matches = |pattern: &str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
            (Some(end), _) => name.ends_with(end),
            (_, Some(start)) => name.starts_with(start),
            _ => name == pattern,
        };
        if let Some((_, reason)) = FORBIDDEN_FIELDS.iter().find(|(names, _)| names.split(' ').any(matches)) {
            bail!("remove {place}: {reason}");
        }
        if NESTED_FIELDS.contains(&name.as_str()) {
            check_request(value.as_object().with_context(|| format!("{place} must be a table"))?, &place)?;
        }
    }
    Ok(())
}

/// As Azure's are, such as `2024-10-21`, `2025-04-01-preview` or `v1`. No key looks like one.
fn is_api_version(version: &str) -> bool {
    let number = version.trim_end_matches("preview").trim_end_matches("latest").trim_start_matches('v');
    !version.is_empty() && number.len() <= 11 && number.chars().all(|it| it.is_ascii_digit() || "-.".contains(it))
}

/// The URL is recorded with the run, so it must hold no key. No message repeats it, in case it does.
fn checked_url(url: &str) -> Result<String> {
    let rest = url.strip_prefix("http://").or_else(|| url.strip_prefix("https://"));
    let rest = rest
        .filter(|rest| !rest.is_empty() && !rest.starts_with('/') && rest.chars().all(|it| it.is_ascii_graphic()))
        .context("model.url must be an address such as \"http://127.0.0.1:8080/v1\"")?;
    let (base, version) = url.split_once("?api-version=").map_or((url, None), |(base, it)| (base, Some(it)));
    ensure!(
        !rest.contains(['@', '#']) && !base.contains('?') && version.is_none_or(is_api_version),
        "model.url is recorded with the run, so it may hold no user, password or query, other than \
         ?api-version=2024-10-21 or the like; put the key in an environment variable, and name that in \
         model.api_key_variable"
    );
    let base = base.trim_end_matches('/');
    ensure!(
        !base.ends_with("/completions"),
        "model.url must be the API's base address, which usually ends in /v1; remove /chat/completions or /completions"
    );
    Ok(version.map_or_else(|| base.into(), |version| format!("{base}?api-version={version}")))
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
