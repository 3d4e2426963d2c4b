//! The settings that transformers saves beside a tokenizer.

use anyhow::{Context, Result, ensure};
use distract_core::excerpt;
use serde_json::json;
use tokenizers::{Tokenizer, TruncationDirection};

use super::added::added_token;
use super::files::Vocabulary;
use super::text_settings::TextSettings;
use crate::advice::OWN_SCRIPT;
use crate::config::Config;

/// `tokenizer_config.json`, with what `special_tokens_map.json` adds to it.
pub(super) struct TokenizerSettings {
    pub(super) config: Config,
    /// `tokenizer_class` without its `Tokenizer` or `TokenizerFast`, such as `Roberta`.
    pub(super) class: Option<String>,
    /// The release of transformers that the model was trained with, if that is known.
    trained_with: Option<u8>,
}

impl TokenizerSettings {
    pub(super) fn read(text: &TextSettings<'_>) -> Result<Self> {
        let &TextSettings { files, config: model_config, training, .. } = text;
        let mut config = Config::read_if_any(files.config.as_deref())?;
        config.check_no_own_code(training)?;
        config.fields.extend(training.lower_case.map(|lowers| ("do_lower_case".into(), lowers.into())));
        // Since 4.34, transformers lists every token in the config, and then does not read the older files.
        if !config.fields.contains_key("added_tokens_decoder") {
            config.fields.extend(Config::read_if_any(files.special.as_deref())?.fields);
        }
        config.require("fix_mistral_regex", false)?;
        config.require("fast_tokenizer_files", json!([]))?;
        let mut class: Option<String> = config.get("tokenizer_class")?;
        if class.is_none() && !files.is_alone {
            class = model_config.get("tokenizer_class")?;
        }
        // The class that transformers takes where none is named. Others' defaults change nothing that we read.
        let is_whole = matches!(files.vocabulary, Vocabulary::Whole(_));
        let usual_class = match model_config.model_type()?.as_deref() {
            Some("t5") if is_whole => Some("T5"),
            Some("gpt2" | "gpt_bigcode" | "starcoder2") if !is_whole => Some("GPT2"),
            Some("llama" | "mistral") if !is_whole => Some("Llama"),
            Some("qwen2" | "qwen3") if !is_whole => Some("Qwen2"),
            _ => None,
        };
        let class = class.or(usual_class.map(String::from));
        let class = class.map(|class| class.trim_end_matches("Fast").trim_end_matches("Tokenizer").into());
        // Only transformers 5 writes `backend`. Files of two releases do not say which one ran the training.
        let own_release = if config.fields.contains_key("backend") { 5 } else { 4 };
        let trained_with = training.transformers_version.or(text.saved_with.filter(|&release| release == own_release));
        Ok(Self { config, class, trained_with })
    }

    /// Whether to read it as transformers 4 does, which differs from 5 in this way.
    pub(super) fn follows_4(&self, difference: &str) -> Result<bool> {
        let release = self.trained_with.with_context(|| {
            format!(
                "{difference} in transformers 4 and not in 5, and the files do not say which the model was trained \
                 with; set model.transformers_version = 4, or 5"
            )
        })?;
        Ok(release == 4)
    }

    /// The side that tokenizer.json was last cut on holds where the config names none.
    pub(super) fn keep_truncation_side_of(&mut self, tokenizer: &Tokenizer) {
        if tokenizer.get_truncation().is_some_and(|saved| matches!(saved.direction, TruncationDirection::Left)) {
            self.config.fields.entry("truncation_side").or_insert("left".into());
        }
    }

    /// Whether its class takes tokenizer.json as it stands, and has no settings of its own.
    pub(super) fn is_generic(&self) -> bool {
        matches!(self.class.as_deref(), Some("PreTrained" | "TokenizersBackend"))
    }

    /// The text of a named token, such as `bos_token`.
    pub(super) fn token(&self, key: &str) -> Option<String> {
        Some(added_token(self.config.fields.get(key)?)?.content)
    }

    /// The text that Code Llama's class takes for the gap which the model is to fill.
    pub(super) fn fill_token(&self) -> Option<String> {
        match self.class.as_deref() {
            Some("CodeLlama") if self.config.fields.contains_key("fill_token") => self.token("fill_token"),
            Some("CodeLlama") => Some("<FILL_ME>".into()),
            _ => None,
        }
    }

    /// Where `truncation=True` cuts. transformers writes 1e30 for no limit.
    pub(super) fn max_length(&self) -> Result<Option<usize>> {
        let length: Option<f64> = self.config.get("model_max_length")?.or(self.config.get("max_len")?);
        Ok(length.filter(|&length| length >= 1.0).map(|length| length as usize))
    }

    /// Whether truncation keeps the end of a text.
    pub(super) fn cuts_the_start(&self) -> Result<bool> {
        Ok(self.config.get::<String>("truncation_side")?.as_deref() == Some("left"))
    }

    /// Whether the model is told which of a pair's texts each subword is from.
    pub(super) fn gives_segments(&self, model_type: &str) -> Result<bool> {
        if let Some(names) = self.config.get::<Vec<String>>("model_input_names")? {
            return Ok(names.iter().any(|name| name == "token_type_ids"));
        }
        let reads_segments = matches!(model_type, "bert" | "deberta-v2");
        Ok(match self.class.as_deref() {
            None => reads_segments,
            Some("PreTrained") => reads_segments && self.follows_4("a pair's second text gets token_type_ids of 1")?,
            Some(_) if self.is_generic() => false,
            Some(class) => {
                !["Roberta", "XLMRoberta", "GPT2", "DistilBert", "MPNet", "Bart", "Longformer"].contains(&class)
            }
        })
    }

    /// Refuses a vocabulary that its class reads in another way than ours, and fills in that class's named tokens.
    pub(super) fn expect_class(&mut self, classes: &[&str], tokens: &[(&str, &str)]) -> Result<()> {
        if let Some(class) = self.class.as_deref() {
            ensure!(
                classes.contains(&class),
                "with a tokenizer_class of {}'s, it needs a tokenizer.json; save it again with transformers, or \
                 {OWN_SCRIPT}",
                excerpt(class, 80)
            );
        }
        for &(key, text) in tokens {
            self.config.fields.entry(key).or_insert(text.into());
        }
        Ok(())
    }
}
