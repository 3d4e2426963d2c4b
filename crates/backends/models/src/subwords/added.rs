//! Special and added tokens. They are matched whole in the text, so `</s>` in code is one subword, as in transformers.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use distract_core::excerpt;
use serde_json::Value;
use tokenizers::{AddedToken, Tokenizer};

use super::whole::failed;
use crate::config::{Config, read_json};

/// In the order in which transformers gives ids to those that the vocabulary lacks.
const STANDARD_NAMES: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// Adds what the tokenizer's `config` and `added_tokens.json` list. The model has vectors for `embedded` subwords.
pub(super) fn add_tokens(
    tokenizer: &mut Tokenizer,
    config: &Config,
    file: Option<&Path>,
    embedded: usize,
) -> Result<()> {
    let named = named_tokens(config);
    let listed = listed_tokens(tokenizer, config, file, &named)?;
    let new: Vec<_> = listed.iter().filter(|(_, token)| !is_added(tokenizer, &token.content)).collect();
    tokenizer.add_tokens(listed.values().cloned()).map_err(failed)?;
    for (id, token) in new {
        ensure!(
            tokenizer.token_to_id(&token.content) == Some(*id),
            "the added token {} cannot have its id {id}; its files are of different tokenizers, so save it again",
            excerpt(&token.content, 80)
        );
    }
    for token in named {
        // transformers would give one more an id that the model has no vector for, and fail on a text that holds it.
        let has_vector =
            || tokenizer.token_to_id(&token.content).is_some() || tokenizer.get_vocab_size(true) < embedded;
        if !is_added(tokenizer, &token.content) && has_vector() {
            tokenizer.add_tokens([token]).map_err(failed)?;
        }
    }
    Ok(())
}

fn is_added(tokenizer: &Tokenizer, text: &str) -> bool {
    tokenizer.get_added_vocabulary().get_vocab().contains_key(text)
}

/// Those that are saved with an id.
fn listed_tokens(
    tokenizer: &Tokenizer,
    config: &Config,
    file: Option<&Path>,
    named: &[AddedToken],
) -> Result<BTreeMap<u32, AddedToken>> {
    if let Some(saved) = config.get::<BTreeMap<u32, Value>>("added_tokens_decoder")? {
        return Ok(saved.iter().filter_map(|(id, value)| Some((*id, added_token(value)?))).collect());
    }
    let ids: BTreeMap<String, u32> = file.map(read_json).transpose()?.unwrap_or_default();
    let mut tokens = BTreeMap::new();
    for (text, id) in ids.into_iter().filter(|(text, _)| !is_added(tokenizer, text)) {
        let is_special = named.iter().any(|token| token.content == text);
        tokens.insert(id, AddedToken::from(text, is_special));
    }
    Ok(tokens)
}

/// Those that are saved under a name, such as `bos_token`, or as further special tokens.
fn named_tokens(config: &Config) -> Vec<AddedToken> {
    let mut values: Vec<&Value> = STANDARD_NAMES.iter().filter_map(|name| config.fields.get(*name)).collect();
    values.extend(config.fields.iter().filter(|(key, _)| key.ends_with("_token")).map(|(_, value)| value));
    for key in ["extra_special_tokens", "additional_special_tokens"] {
        match config.fields.get(key) {
            Some(Value::Array(tokens)) => values.extend(tokens),
            Some(Value::Object(tokens)) => values.extend(tokens.values()),
            _ => {}
        }
    }
    values.into_iter().filter_map(added_token).collect()
}

/// A token as transformers writes it: its text, or an object with its text and how it is matched.
pub(super) fn added_token(value: &Value) -> Option<AddedToken> {
    let flag = |name: &str, default: bool| value[name].as_bool().unwrap_or(default);
    let is_special = flag("special", true);
    let token = AddedToken::from(value.as_str().or(value["content"].as_str())?, is_special)
        .lstrip(flag("lstrip", false))
        .rstrip(flag("rstrip", false))
        .single_word(flag("single_word", false))
        .normalized(flag("normalized", !is_special));
    Some(token)
}
