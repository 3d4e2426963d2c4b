//! From a query to a prompt that is known to fit, and from that to what the model writes.

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Result, ensure};
use distract_core::{Digest, Query};
use serde_json::{Value, json};

use crate::client::Client;
use crate::continuation::Continuation;
use crate::dialect::{Dialect, Prompt};
use crate::refusals::{Refused, Unanswerable};
use crate::template::fill;
use crate::vocabulary::{Memo, Vocabulary};

/// The limits that servers set on the alternatives to a subword, from the highest down.
const USUAL_ALTERNATIVES: [usize; 3] = [20, 10, 5];

pub(crate) struct Asker {
    pub(crate) client: Arc<Client>,
    pub(crate) dialect: Arc<dyn Dialect>,
    pub(crate) vocabulary: Vocabulary,
    /// The most subwords in a prompt, where that is known.
    pub(crate) limit: Option<usize>,
    /// The lengths of recent prompts, by the digests of their texts.
    lengths: Memo<u128, usize>,
}

impl Asker {
    pub(crate) fn new(client: Arc<Client>, dialect: Arc<dyn Dialect>) -> Self {
        Self { client, dialect, vocabulary: Vocabulary::default(), limit: None, lengths: Memo::default() }
    }

    /// The longest prompt that the manifest allows, and that leaves the server room for `written` subwords.
    pub(crate) fn find_limit(&self, written: usize) -> Result<Option<usize>> {
        let wanted = self.client.model.max_length.map(NonZeroUsize::get);
        let Some(window) = self.dialect.window()? else { return Ok(wanted) };
        ensure!(
            written < window,
            "the server reads {window} subwords, which leaves no room for code before {written} of the model's own; \
             give it a larger window, or lower model.max_new_tokens"
        );
        ensure!(
            wanted.is_none_or(|wanted| wanted <= window),
            "the server reads at most {window} subwords; give it a larger window, or lower model.max_length"
        );
        Ok(Some(wanted.unwrap_or(window).min(window - written)))
    }

    /// The most alternatives, up to `wanted`, that the server agrees to list.
    pub(crate) fn find_alternatives(&self, mut wanted: usize) -> Result<usize> {
        let prompt = self.prompt(&Query { code: "a", query: Some("a"), ..Query::default() })?;
        loop {
            let Err(error) = self.dialect.write(&prompt, 1, wanted) else { return Ok(wanted) };
            match USUAL_ALTERNATIVES.into_iter().find(|&fewer| fewer < wanted) {
                Some(fewer) if error.is::<Refused>() => wanted = fewer,
                _ => return Err(error.context("a short first prompt got no answer")),
            }
        }
    }

    /// What the server says of the model, and how it lays out a chat today, since a template may hold the date.
    pub(crate) fn facts(&self) -> Result<Value> {
        let mut facts = self.dialect.facts()?;
        if let (Some(scorer), Some(_)) = (self.dialect.scorer(), &self.client.model.chat) {
            facts["chat_layout"] = json!(Digest::of(&scorer.encode("a")?)?);
        }
        Ok(facts)
    }

    /// However long it is.
    pub(crate) fn prompt(&self, query: &Query<'_>) -> Result<Prompt> {
        let text = fill(&self.client.model.template, query)?;
        let Some(scorer) = self.dialect.scorer() else { return Ok(Prompt { text, ids: Vec::new() }) };
        let ids = scorer.encode(&text)?;
        self.lengths.insert(Digest::key(text.as_bytes()), ids.len());
        Ok(Prompt { text, ids })
    }

    pub(crate) fn fitting_prompt(&self, query: &Query<'_>) -> Result<Prompt> {
        let prompt = self.prompt(query)?;
        let is_empty = if self.dialect.scorer().is_some() { prompt.ids.is_empty() } else { prompt.text.is_empty() };
        if is_empty {
            return Err(Unanswerable::because("no subwords"));
        }
        self.check_length(prompt.ids.len())?;
        Ok(prompt)
    }

    /// A server that does not show its tokenizer tells a prompt's length only in its answer.
    pub(crate) fn write(&self, prompt: &Prompt, length: usize, alternatives: usize) -> Result<Continuation> {
        let continuation = self.dialect.write(prompt, length, alternatives)?;
        self.check_length(continuation.usage.read.unwrap_or(0))?;
        Ok(continuation)
    }

    fn check_length(&self, length: usize) -> Result<()> {
        match self.limit.filter(|&limit| length > limit) {
            Some(limit) => Err(Unanswerable::too_long(format!("{length} subwords, and the limit is {limit}"))),
            None => Ok(()),
        }
    }

    /// In subwords. `None` if the server does not count them, or refuses to count so many.
    pub(crate) fn length(&self, query: &Query<'_>) -> Result<Option<usize>> {
        let Some(scorer) = self.dialect.scorer() else { return Ok(None) };
        let text = fill(&self.client.model.template, query)?;
        match self.lengths.get_or(Digest::key(text.as_bytes()), || Ok(scorer.encode(&text)?.len())) {
            Err(error) if error.is::<Unanswerable>() => Ok(None),
            length => length.map(Some),
        }
    }

    /// The number of leading units that fit. `None` if all do, or if the server does not count subwords.
    pub(crate) fn fitting_units(&self, query: &Query<'_>) -> Result<Option<u32>> {
        let (Some(limit), Some(_)) = (self.limit, self.dialect.scorer()) else { return Ok(None) };
        let fits = |code: &str| {
            let start = Query { code, query: query.query, ..Query::default() };
            Ok(self.length(&start)?.is_some_and(|length| length <= limit))
        };
        if fits(query.code)? { Ok(None) } else { query.fitting_units(limit, fits).map(Some) }
    }
}
