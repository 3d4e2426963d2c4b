//! Any other server, of which nothing is asked beyond the OpenAI API.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Dialect, Prompt};
use crate::client::{Client, Unanswerable};
use crate::continuation::{Continuation, OpenAiReply};
use crate::fingerprint::ModelChanged;

/// The words by which a prompt is lengthened, to see whether the server reads more.
const PADDING_WORDS: usize = 64;

pub(super) struct OpenAi {
    client: Arc<Client>,
    /// The model that the first reply named, which may be more exact than the name that it is asked by.
    first_named: OnceLock<Option<String>>,
    /// The most subwords that the server has been seen to read. A prompt with fewer was not cut to fit.
    most_read: AtomicUsize,
    /// Whether the server has turned out to give no count of what it reads.
    is_uncounted: AtomicBool,
}

pub(super) fn request(client: &Client, text: &str, length: usize, alternatives: usize) -> Result<OpenAiReply> {
    let (route, mut body) = match client.messages(text) {
        Some(messages) => {
            ("chat/completions", json!({ "messages": messages, "logprobs": true, "top_logprobs": alternatives }))
        }
        None => ("completions", json!({ "prompt": text, "logprobs": alternatives })),
    };
    body["max_tokens"] = length.into();
    body["temperature"] = 0.into();
    client.post(&client.openai_route(route), body)
}

impl OpenAi {
    pub(super) fn new(client: Arc<Client>) -> Self {
        Self { client, first_named: OnceLock::new(), most_read: AtomicUsize::new(0), is_uncounted: false.into() }
    }

    fn ask(&self, text: &str, length: usize, alternatives: usize) -> Result<Continuation> {
        let reply = request(&self.client, text, length, alternatives)?;
        ensure!(*self.first_named.get_or_init(|| reply.model.clone()) == reply.model, ModelChanged);
        reply.continuation(0)
    }

    /// A server that cuts prompts to its window reports no more subwords for a longer one.
    fn check_is_whole(&self, text: &str, read: usize) -> Result<()> {
        let most_read = self.most_read.load(SeqCst);
        if read < most_read || self.is_uncounted.load(SeqCst) {
            return Ok(());
        }
        let read_of_longer = match self.ask(&("0 ".repeat(PADDING_WORDS) + text), 1, 1) {
            Ok(longer) => longer.usage.read.unwrap_or(0),
            // It refuses what is too long, and so did not cut this.
            Err(error) if error.is::<Unanswerable>() => read + 1,
            Err(error) => return Err(error),
        };
        if read_of_longer > read {
            self.most_read.fetch_max(read_of_longer, SeqCst);
        } else if most_read == 0 {
            // The first prompt is a short one of our own.
            self.is_uncounted.store(true, SeqCst);
        } else {
            return Err(Unanswerable::too_long(format!("the server cuts it to {read} subwords")));
        }
        Ok(())
    }
}

impl Dialect for OpenAi {
    fn write(&self, prompt: &Prompt, length: usize, alternatives: usize) -> Result<Continuation> {
        let continuation = self.ask(&prompt.text, length, alternatives)?;
        self.check_is_whole(&prompt.text, continuation.usage.read.unwrap_or(0))?;
        ensure!(
            self.client.model.max_length.is_none() || !self.is_uncounted.load(SeqCst),
            "this server does not say how many subwords it reads; remove model.max_length"
        );
        Ok(continuation)
    }

    fn facts(&self) -> Result<Value> {
        Ok(json!({ "model": self.first_named.get() }))
    }

    fn window(&self) -> Result<Option<usize>> {
        Ok(None)
    }

    fn warning(&self) -> Option<String> {
        self.is_uncounted.load(SeqCst).then(|| {
            "the server does not say how many subwords it reads, so it could cut a long prompt unnoticed; make sure \
             that every sample fits its window"
                .into()
        })
    }
}
