//! What a server wrote after a prompt, read from any of the forms in which servers say it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use crate::client::Unanswerable;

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

#[derive(Deserialize)]
pub(crate) struct Subword {
    pub(crate) id: Option<u32>,
    #[serde(rename = "token")]
    pub(crate) text: String,
    #[serde(rename = "logprob")]
    pub(crate) log_probability: f64,
    /// The likeliest subwords in its place, from the likeliest down.
    #[serde(rename = "top_logprobs", default, deserialize_with = "distract_core::null_as_default")]
    pub(crate) alternatives: Vec<Subword>,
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
    top_logprobs: Option<Vec<Option<BTreeMap<String, f64>>>>,
}

impl OpenAiReply {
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
            let alternatives = listed.map(|(text, &number)| Subword::named(text.clone(), number)).collect();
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

    fn tidy(&mut self) -> Result<()> {
        ensure!(
            self.log_probability <= ROUNDING,
            "the server gave {} as a log-probability, which cannot be above 0; have it return the model's own \
             log-probabilities, and not logits or probabilities",
            self.log_probability
        );
        self.log_probability = self.log_probability.min(0.0);
        self.alternatives.retain(|alternative| alternative.log_probability > NO_NUMBER);
        self.alternatives.sort_by(|left, right| right.log_probability.total_cmp(&left.log_probability));
        self.alternatives.iter_mut().try_for_each(Self::tidy)
    }
}

pub(crate) const NO_PROBABILITIES: &str = "the server's reply has no log-probabilities, from which scores are made; use \
     a server and a model that return `logprobs`, as some do only with model.chat = true";

impl Continuation {
    pub(crate) fn new(text: String, mut subwords: Vec<Subword>, finish: Option<&str>, usage: Usage) -> Result<Self> {
        let has_ended = match finish {
            Some("stop") => true,
            Some("length") | None => false,
            Some("content_filter") => {
                return Err(anyhow!(Unanswerable("the server's content filter refused it".into())));
            }
            Some(_) => bail!("the server broke off a reply; see its log, and run the same command again"),
        };
        // Some servers give none for half of a character, or for the end of the text.
        ensure!(!subwords.is_empty() || text.chars().all(|character| character == BROKEN), NO_PROBABILITIES);
        subwords.iter_mut().try_for_each(Subword::tidy)?;
        Ok(Self { text, subwords, has_ended, usage })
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
            (subword.id == Some(id) && subword.log_probability > NO_NUMBER).then_some(subword.log_probability)
        };
        self.subwords.get(..ids.len())?.iter().zip(ids).map(number).sum()
    }
}
