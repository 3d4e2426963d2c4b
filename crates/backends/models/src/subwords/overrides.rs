//! The settings of `tokenizer_config.json` that override `tokenizer.json`.
//!
//! A tokenizer's steps are changed in their JSON form, which is the only one in which every kind can be taken apart.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokenizers::{NormalizerWrapper, PreTokenizerWrapper, Tokenizer};

use super::tokenizer_settings::TokenizerSettings;
use super::whole::failed;

/// A normalizer or a pre-tokenizer, as the list of its steps.
#[derive(Clone, PartialEq)]
struct Steps {
    /// The key under which a sequence of them is saved.
    key: &'static str,
    list: Vec<Value>,
}

impl Steps {
    fn normalizers(tokenizer: &Tokenizer) -> Result<Self> {
        Self::of(tokenizer.get_normalizer(), "normalizers")
    }

    fn of(whole: Option<&impl Serialize>, key: &'static str) -> Result<Self> {
        let list = match serde_json::to_value(whole)? {
            Value::Null => Vec::new(),
            mut sequence if sequence["type"] == "Sequence" => serde_json::from_value(sequence[key].take())?,
            step => vec![step],
        };
        Ok(Self { key, list })
    }

    fn build<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&json!({ "type": "Sequence", self.key: self.list }).to_string())?)
    }

    fn set(&mut self, kind: &str, key: &str, value: impl Into<Value>) {
        let value = value.into();
        self.list.iter_mut().filter(|step| step["type"] == kind).for_each(|step| step[key] = value.clone());
    }

    /// Puts this step first if there is none of its kind, or takes out all of its kind.
    fn switch(&mut self, step: Value, is_on: bool) {
        if !is_on {
            self.list.retain(|other| other["type"] != step["type"]);
        } else if self.list.iter().all(|other| other["type"] != step["type"]) {
            self.list.insert(0, step);
        }
    }
}

pub(super) fn apply(tokenizer: &mut Tokenizer, settings: &TokenizerSettings) -> Result<()> {
    if settings.is_generic() {
        return Ok(());
    }
    let saved_normalizers = Steps::normalizers(tokenizer)?;
    let saved_splitters = Steps::of(tokenizer.get_pre_tokenizer(), "pretokenizers")?;
    let mut normalizers = saved_normalizers.clone();
    if settings.class.as_deref() == Some("Roberta")
        && !normalizers.list.is_empty()
        && !settings.follows_4("RoBERTa's class applies the normalizer of tokenizer.json")?
    {
        normalizers.list.clear();
    }
    let mut splitters = saved_splitters.clone();
    override_case(&mut normalizers, settings)?;
    override_prefix_space(&mut normalizers, &mut splitters, settings)?;
    if let (Some("DebertaV2"), Some(splits)) = (settings.class.as_deref(), settings.config.get("split_by_punct")?) {
        splitters.switch(json!({ "type": "Punctuation", "behavior": "Isolated" }), splits);
    }
    // As SentencePiece does, and transformers 5. Flan-T5's file would make a subword of a space at the end of a text.
    if settings.class.as_deref() == Some("T5") && matches!(&splitters.list[..], [only] if only["type"] == "Metaspace") {
        splitters.switch(json!({ "type": "WhitespaceSplit" }), true);
        splitters.set("Metaspace", "prepend_scheme", "always");
    }
    if normalizers != saved_normalizers {
        tokenizer.with_normalizer(Some(normalizers.build::<NormalizerWrapper>()?)).map_err(failed)?;
    }
    if splitters != saved_splitters {
        tokenizer.with_pre_tokenizer(Some(splitters.build::<PreTokenizerWrapper>()?));
    }
    Ok(())
}

/// What sentence-transformers does for its own `do_lower_case`.
pub(super) fn lower_case(tokenizer: &mut Tokenizer) -> Result<()> {
    let mut normalizers = Steps::normalizers(tokenizer)?;
    normalizers.switch(json!({ "type": "Lowercase" }), true);
    tokenizer.with_normalizer(Some(normalizers.build::<NormalizerWrapper>()?)).map_err(failed)?;
    Ok(())
}

fn override_case(normalizers: &mut Steps, settings: &TokenizerSettings) -> Result<()> {
    let class = settings.class.as_deref();
    let keys = [
        ("do_lower_case", "lowercase", json!(true)),
        ("strip_accents", "strip_accents", Value::Null),
        ("tokenize_chinese_chars", "handle_chinese_chars", json!(true)),
    ];
    for (setting, key, default) in keys {
        // BERT's class applies its defaults too.
        let default = matches!(class, Some("Bert" | "DistilBert")).then_some(default);
        if let Some(value) = settings.config.get::<bool>(setting)?.map(Value::from).or(default) {
            normalizers.set("BertNormalizer", key, value);
        }
    }
    if let (Some("DebertaV2"), Some(lowers)) = (class, settings.config.get("do_lower_case")?) {
        normalizers.switch(json!({ "type": "Lowercase" }), lowers);
    }
    Ok(())
}

fn override_prefix_space(normalizers: &mut Steps, splitters: &mut Steps, settings: &TokenizerSettings) -> Result<()> {
    let class = settings.class.as_deref();
    // RoBERTa's class applies its default too.
    let default = (class == Some("Roberta")).then_some(false);
    let adds_space = settings.config.get::<bool>("add_prefix_space")?.or(default);
    let is_legacy: Option<bool> = settings.config.get("legacy")?;
    let scheme = match (class, adds_space, is_legacy) {
        (Some("Llama" | "CodeLlama" | "XLMRoberta"), Some(false), _) => Some("never"),
        (Some("Llama"), _, Some(true)) | (Some("XLMRoberta" | "DebertaV2"), Some(true), _) => Some("always"),
        (Some("Llama"), Some(true), _) | (Some("Llama"), _, Some(false)) | (Some("DebertaV2"), Some(false), _) => {
            Some("first")
        }
        _ => None,
    };
    if let Some(scheme) = scheme {
        splitters.set("Metaspace", "prepend_scheme", scheme);
    }
    match (class, adds_space) {
        // Older files add the space in a normalizer. Where Llama's class is named for bytes, the file is taken whole.
        (Some("Llama" | "CodeLlama"), Some(false)) => normalizers.switch(json!({ "type": "Prepend" }), false),
        (Some("Llama"), _) | (_, None) => {}
        (_, Some(adds_space)) if class == Some("Qwen2") || splitters.list.len() == 1 => {
            splitters.set("ByteLevel", "add_prefix_space", adds_space);
        }
        _ => {}
    }
    Ok(())
}
