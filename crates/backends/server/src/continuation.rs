//! What a server wrote after a prompt, read from any of the forms in which servers say it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer};

use crate::refusals::Unanswerable;

/// What stands in a text for half of a character.
pub(crate) const BROKEN: char = char::REPLACEMENT_CHARACTER;
/// OpenAI and vLLM write this where they have no number to give.
const NO_NUMBER: f64 = -9999.0;
/// How far rounding may take a log-probability above 0.
const ROUNDING: f64 = 1e-3;

pub(crate) struct Continuation {
    pub(crate) text: String,
    /// Those that the server gave a probability for, which may not be all.
    pub(crate) subwords: Vec<Subword>,
    /// Whether the model ended the text, as opposed to having been stopped at a length.
    pub(crate) has_ended: bool,
    pub(crate) usage: Usage,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Subword {
    pub(crate) id: Option<u32>,
    #[serde(rename = "token", deserialize_with = "distract_core::null_as_default")]
    pub(crate) text: String,
    #[serde(rename = "logprob", deserialize_with = "number_or_null")]
    pub(crate) log_probability: f64,
    /// The likeliest subwords in its place, from the likeliest down.
    #[serde(rename = "top_logprobs", default, deserialize_with = "without_nulls")]
    pub(crate) alternatives: Vec<Subword>,
}

/// JSON has no infinity, so some servers write `null` for a probability that is too small for them.
fn number_or_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(NO_NUMBER))
}

fn without_nulls<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Subword>, D::Error> {
    let listed: Option<Vec<Option<Subword>>> = Option::deserialize(deserializer)?;
    Ok(listed.into_iter().flatten().flatten().collect())
}

/// The server's own counts of subwords.
#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) struct Usage {
    #[serde(rename = "prompt_tokens")]
    pub(crate) read: Option<usize>,
    #[serde(rename = "completion_tokens")]
    pub(crate) written: Option<usize>,
}

/// A reply of the OpenAI API, to a chat or to a plain prompt.
#[derive(Deserialize)]
pub(crate) struct OpenAiReply {
    pub(crate) model: Option<String>,
    pub(crate) system_fingerprint: Option<String>,
    choices: Vec<Choice>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Choice {
    text: Option<String>,
    message: Option<Message>,
    logprobs: Option<LogProbabilities>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Message {
    pub(crate) content: Option<String>,
}

/// A chat has `content`, and so has llama.cpp for a plain prompt. The others have three lists for that.
#[derive(Default, Deserialize)]
struct LogProbabilities {
    content: Option<Vec<Subword>>,
    tokens: Option<Vec<String>>,
    token_logprobs: Option<Vec<Option<f64>>>,
    top_logprobs: Option<Vec<Option<NumbersByText>>>,
}

type NumbersByText = BTreeMap<String, Option<f64>>;

impl OpenAiReply {
    /// 0 if the server does not say.
    pub(crate) fn subwords_read(&self) -> usize {
        self.usage.and_then(|usage| usage.read).unwrap_or(0)
    }

    /// `echoed` is the number of leading subwords to pass over, where the server repeats the prompt.
    pub(crate) fn continuation(self, echoed: usize) -> Result<Continuation> {
        let choice = self.choices.into_iter().next().context("the server's reply has no choices")?;
        let text = choice.text.or(choice.message.and_then(|message| message.content)).unwrap_or_default();
        let subwords = choice.logprobs.unwrap_or_default().subwords(echoed)?;
        Continuation::new(text, subwords, choice.finish_reason.as_deref(), self.usage.unwrap_or_default())
    }
}

impl LogProbabilities {
    fn subwords(self, echoed: usize) -> Result<Vec<Subword>> {
        if let Some(content) = self.content {
            return Ok(content);
        }
        let texts = self.tokens.unwrap_or_default();
        let numbers = self.token_logprobs.unwrap_or_default();
        let lists = self.top_logprobs.unwrap_or_default();
        let subword = |(place, text): (usize, String)| {
            let log_probability = numbers.get(place).copied().flatten().context(NO_PROBABILITIES)?;
            let listed = lists.get(place).into_iter().flatten().flatten();
            let alternatives =
                listed.filter_map(|(text, &number)| Some(Subword::named(text.clone(), number?))).collect();
            Ok(Subword { alternatives, ..Subword::named(text, log_probability) })
        };
        texts.into_iter().enumerate().skip(echoed).map(subword).collect()
    }
}

impl Subword {
    /// vLLM, when it is asked to, gives the id in the text's place.
    fn named(text: String, log_probability: f64) -> Self {
        let id = text.strip_prefix("token_id:").and_then(|id| id.parse().ok());
        Self { id, text, log_probability, alternatives: Vec::new() }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.id.zip(other.id).map_or(self.text == other.text, |(ours, theirs)| ours == theirs)
    }

    pub(crate) fn has_number(&self) -> bool {
        self.log_probability > NO_NUMBER
    }

    /// With speculative decoding, a subword that was drafted is reported as certain, and has no alternatives.
    pub(crate) fn is_drafted(&self) -> bool {
        self.log_probability == 0.0 && self.alternatives.is_empty()
    }

    /// A server that keys its list by text keeps one of two subwords that are spelt alike, and it may be the rarer.
    fn list_itself(&mut self) {
        if self.alternatives.is_empty() || !self.has_number() {
            return;
        }
        let own = Self { alternatives: Vec::new(), text: self.text.clone(), ..*self };
        let listed = self.alternatives.iter_mut().filter(|other| other.is_same(&own));
        match listed.max_by(|left, right| left.log_probability.total_cmp(&right.log_probability)) {
            Some(same) => same.log_probability = same.log_probability.max(own.log_probability),
            None => self.alternatives.push(own),
        }
    }

    fn tidy(&mut self) -> Result<()> {
        ensure!(
            self.log_probability <= ROUNDING,
            "the server gave {} as a log-probability, which cannot be above 0; have it return the model's own \
             log-probabilities, and not logits or probabilities",
            self.log_probability
        );
        self.log_probability = self.log_probability.min(0.0);
        self.alternatives.retain(Self::has_number);
        self.list_itself();
        self.alternatives.sort_by(|left, right| right.log_probability.total_cmp(&left.log_probability));
        self.alternatives.iter_mut().try_for_each(Self::tidy)
    }
}

pub(crate) const NO_PROBABILITIES: &str = "the server's reply has no log-probabilities, from which scores are made; use \
     a server and a model that return `logprobs`, as some do only with model.chat = true";

impl Continuation {
    pub(crate) fn new(text: String, mut subwords: Vec<Subword>, finish: Option<&str>, usage: Usage) -> Result<Self> {
        let has_ended = match finish {
            // TGI and Together have their own names for it.
            Some("stop" | "eos_token" | "eos") => true,
            Some("length") | None => false,
            Some("content_filter") => return Err(Unanswerable::filtered()),
            Some(_) => bail!("the server broke off a reply; see its log, and run the same command again"),
        };
        // Some servers give none for half of a character, or for the end of the text.
        ensure!(!subwords.is_empty() || text.chars().all(|character| character == BROKEN), NO_PROBABILITIES);
        subwords.iter_mut().try_for_each(Subword::tidy)?;
        Ok(Self { text, subwords, has_ended, usage })
    }

    /// As if the server had been asked for only so many subwords.
    pub(crate) fn first(mut self, length: usize) -> Self {
        if self.subwords.len() >= length {
            self.subwords.truncate(length);
            self.text = self.subwords.iter().map(|subword| subword.text.as_str()).collect();
            self.has_ended = false;
            self.usage.written = None;
        }
        self
    }

    /// Fails unless the server has read all the subwords that it was sent.
    pub(crate) fn of_whole_prompt(self, sent: usize) -> Result<Self> {
        let read = self.usage.read.unwrap_or(sent);
        ensure!(
            read == sent,
            "the server read {read} of a prompt's {sent} subwords; set model.max_length to at most {read}"
        );
        Ok(self)
    }

    /// The likeliest first subwords, from the likeliest down.
    pub(crate) fn first_alternatives(&self) -> &[Subword] {
        self.subwords.first().map_or(&[], |first| &first.alternatives)
    }

    /// The log-probability of these subwords in a row. `None` unless it starts with them, and gives a number for each.
    pub(crate) fn log_probability_of(&self, ids: &[u32]) -> Option<f64> {
        let number = |(subword, &id): (&Subword, &u32)| {
            (subword.id == Some(id) && subword.has_number() && !subword.is_drafted()).then_some(subword.log_probability)
        };
        self.subwords.get(..ids.len())?.iter().zip(ids).map(number).sum()
    }
}
