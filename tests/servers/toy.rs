//! A language model whose subwords are ASCII characters, and the replies in which servers would report it.

use serde_json::{Value, json};

/// It ends a text.
const END: u8 = 0;

#[derive(Clone, Copy)]
pub(super) struct Toy {
    /// It is added to the logit of `Y`, so that each value is another model.
    pub(super) bias: f64,
    /// In subwords.
    pub(super) window: usize,
}

impl Default for Toy {
    fn default() -> Self {
        Self { bias: 0.0, window: 4_096 }
    }
}

impl Toy {
    /// It says `Y` after `strcpy`, and else `N`, and then `a` and the end. `z` is never among the likeliest twenty.
    fn logit(&self, before: &[u8], next: u8) -> f64 {
        let has_strcpy = before.windows(6).any(|word| word == b"strcpy");
        match (before.last(), next) {
            (Some(b'Y' | b'N'), b'a') | (Some(b'a'), END) => 6.0,
            (_, b'Y') => self.bias + if has_strcpy { 4.0 } else { 2.0 } + (before.len() % 7) as f64 / 10.0,
            (_, b'N') => 3.0,
            _ => -f64::from(next) / 100.0,
        }
    }

    pub(super) fn log_probability(&self, before: &[u8], next: u8) -> f64 {
        self.ranked(before).into_iter().find(|&(subword, _)| subword == next).unwrap().1
    }

    /// Every next subword with its log-probability, from the likeliest down.
    fn ranked(&self, before: &[u8]) -> Vec<(u8, f64)> {
        let mut all: Vec<(u8, f64)> = (0..128).map(|next| (next, self.logit(before, next))).collect();
        let total = all.iter().map(|(_, logit)| logit.exp()).sum::<f64>().ln();
        all.iter_mut().for_each(|(_, logit)| *logit -= total);
        all.sort_by(|left, right| right.1.total_cmp(&left.1));
        all
    }

    /// The prompt, and the greedy continuation of it.
    fn write(&self, prompt: &[u8], length: usize) -> Vec<u8> {
        let mut text = prompt.to_vec();
        while text.len() < prompt.len() + length && text.last() != Some(&END) {
            text.push(self.ranked(&text)[0].0);
        }
        text
    }

    /// A server with only the OpenAI API, which cuts a long prompt without saying so, and does not list a text's end.
    pub(super) fn as_openai(&self, path: &str, request: &Value) -> Value {
        if path == "/v1/models" {
            return json!({ "data": [{ "id": "toy", "owned_by": "someone" }] });
        }
        let is_chat = path == "/v1/chat/completions";
        let mut prompt = prompt_of(request);
        prompt.truncate(self.window);
        let alternatives = number(&request[if is_chat { "top_logprobs" } else { "logprobs" }]);
        let whole = self.write(&prompt, number(&request["max_tokens"]));
        let spoken = whole.strip_suffix(&[END]).unwrap_or(&whole);
        let text = String::from_utf8_lossy(&spoken[prompt.len()..]);
        let lists = self.lists(spoken, prompt.len(), alternatives, |subword| char::from(subword).into());
        let choice = match is_chat {
            true => json!({ "message": { "content": text }, "logprobs": { "content": as_entries(&lists) } }),
            false => json!({ "text": text, "logprobs": lists }),
        };
        reply(choice, &whole, prompt.len())
    }

    pub(super) fn as_vllm(&self, path: &str, request: &Value) -> Value {
        let ids = |key: &str| serde_json::from_value::<Vec<u8>>(request[key].clone()).unwrap();
        match path {
            "/v1/models" => json!({ "data": [{ "id": "toy", "owned_by": "vllm", "root": "/models/toy" }] }),
            "/tokenize" => json!({ "tokens": prompt_of(request), "max_model_len": self.window }),
            "/detokenize" => json!({ "prompt": String::from_utf8(ids("tokens")).unwrap() }),
            _ => {
                let prompt = ids("prompt");
                let whole = self.write(&prompt, number(&request["max_tokens"]));
                assert!(whole.len() <= self.window && request["return_tokens_as_token_ids"] == true);
                let start = if request["echo"] == true { 0 } else { prompt.len() };
                let mut lists = self.lists(&whole, start, number(&request["logprobs"]), |id| format!("token_id:{id}"));
                if start == 0 {
                    lists["token_logprobs"][0] = Value::Null;
                    lists["top_logprobs"][0] = Value::Null;
                }
                reply(
                    json!({ "text": String::from_utf8_lossy(&whole[start..]), "logprobs": lists }),
                    &whole,
                    prompt.len(),
                )
            }
        }
    }

    /// The log-probabilities of a text from `start` on, as the API for plain prompts has them.
    fn lists(&self, text: &[u8], start: usize, alternatives: usize, name: impl Fn(u8) -> String) -> Value {
        let places = || start..text.len();
        let likeliest = |place: usize| -> Value {
            let ranked = self.ranked(&text[..place]).into_iter().take(alternatives);
            ranked.map(|(subword, number)| (name(subword), number)).collect()
        };
        json!({
            "tokens": places().map(|place| name(text[place])).collect::<Value>(),
            "token_logprobs": places().map(|place| self.log_probability(&text[..place], text[place])).collect::<Value>(),
            "top_logprobs": places().map(likeliest).collect::<Value>(),
        })
    }
}

/// The same lists, as the API for chats has them.
fn as_entries(lists: &Value) -> Value {
    let entry = |(place, token): (usize, &Value)| {
        let listed = lists["top_logprobs"][place].as_object().unwrap().iter();
        let listed: Value = listed.map(|(token, number)| json!({ "token": token, "logprob": number })).collect();
        json!({ "token": token, "logprob": lists["token_logprobs"][place], "top_logprobs": listed })
    };
    lists["tokens"].as_array().unwrap().iter().enumerate().map(entry).collect()
}

fn reply(mut choice: Value, whole: &[u8], read: usize) -> Value {
    choice["finish_reason"] = if whole.last() == Some(&END) { "stop" } else { "length" }.into();
    let usage = json!({ "prompt_tokens": read, "completion_tokens": whole.len() - read });
    json!({ "model": "toy", "choices": [choice], "usage": usage })
}

/// The toy's chat template only joins the messages.
pub(super) fn prompt_of(request: &Value) -> Vec<u8> {
    let messages = request["messages"].as_array().into_iter().flatten().map(|message| &message["content"]);
    messages.chain([&request["prompt"]]).filter_map(Value::as_str).flat_map(str::bytes).collect()
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}
