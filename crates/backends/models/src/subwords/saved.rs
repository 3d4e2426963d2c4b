//! A tokenizer as `AutoTokenizer` would load it. Each saved setting that changes the ids is obeyed, or refused by name.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use distract_core::excerpt;
use serde_json::{Value, json};
use tokenizers::models::bpe::BPE;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{ModelWrapper, Tokenizer, TruncationDirection};

use super::added::{add_tokens, added_token};
use super::files::Vocabulary;
use super::{TextSettings, failed, overrides};
use crate::advice::OWN_SCRIPT;
use crate::config::Config;

const ROBERTA_TOKENS: [(&str, &str); 7] = [
    ("bos_token", "<s>"),
    ("eos_token", "</s>"),
    ("unk_token", "<unk>"),
    ("sep_token", "</s>"),
    ("pad_token", "<pad>"),
    ("cls_token", "<s>"),
    ("mask_token", "<mask>"),
];
const GPT2_TOKENS: [(&str, &str); 3] =
    [("bos_token", "<|endoftext|>"), ("eos_token", "<|endoftext|>"), ("unk_token", "<|endoftext|>")];
const BERT_TOKENS: [(&str, &str); 5] = [
    ("unk_token", "[UNK]"),
    ("sep_token", "[SEP]"),
    ("pad_token", "[PAD]"),
    ("cls_token", "[CLS]"),
    ("mask_token", "[MASK]"),
];

pub(super) struct SavedTokenizer {
    pub(super) tokenizer: Tokenizer,
    pub(super) settings: TokenizerSettings,
}

/// `tokenizer_config.json`, with what `special_tokens_map.json` adds to it.
pub(super) struct TokenizerSettings {
    pub(super) config: Config,
    /// `tokenizer_class` without its `Tokenizer` or `TokenizerFast`, such as `Roberta`.
    pub(super) class: Option<String>,
    /// The release of transformers that the model was trained with, if that is known.
    trained_with: Option<u8>,
}

impl SavedTokenizer {
    pub(super) fn load(text: &TextSettings<'_>) -> Result<Self> {
        let files = text.files;
        let embedded = text.config.size("vocab_size")?;
        let mut settings = TokenizerSettings::read(text)?;
        let mut build = || {
            let mut tokenizer = match &files.vocabulary {
                Vocabulary::Whole(path) => {
                    let mut tokenizer = Tokenizer::from_file(path).map_err(|error| anyhow!(error))?;
                    settings.keep_truncation_side_of(&tokenizer);
                    make_repeatable(&mut tokenizer)?;
                    overrides::apply(&mut tokenizer, &settings)?;
                    tokenizer
                }
                Vocabulary::BytePairs { vocabulary, merges } => byte_pairs(vocabulary, merges, &mut settings)?,
                Vocabulary::WordPieces(path) => word_pieces(path, &mut settings)?,
            };
            if text.training.lower_case == Some(true) {
                overrides::lower_case(&mut tokenizer)?;
            }
            add_tokens(&mut tokenizer, &settings.config, files.added.as_deref(), embedded)?;
            frame_like_its_class(&mut tokenizer, &files.vocabulary, &settings)?;
            tokenizer.set_encode_special_tokens(settings.config.get("split_special_tokens")?.unwrap_or(false));
            anyhow::Ok(tokenizer)
        };
        let tokenizer = build().with_context(|| format!("cannot read the tokenizer {}", files.main().display()))?;
        Ok(Self { tokenizer, settings })
    }
}

impl TokenizerSettings {
    fn read(text: &TextSettings<'_>) -> Result<Self> {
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
    fn keep_truncation_side_of(&mut self, tokenizer: &Tokenizer) {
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
    fn expect_class(&mut self, classes: &[&str], tokens: &[(&str, &str)]) -> Result<()> {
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

pub(super) fn read_whole(path: &Path) -> Result<Tokenizer> {
    let mut tokenizer =
        Tokenizer::from_file(path).map_err(|error| anyhow!("cannot read the tokenizer {}: {error}", path.display()))?;
    make_repeatable(&mut tokenizer)?;
    Ok(tokenizer)
}

/// The file may hold the padding and truncation of its last use, and the random dropping of merges in training.
fn make_repeatable(tokenizer: &mut Tokenizer) -> Result<()> {
    tokenizer.with_padding(None).with_truncation(None).map_err(failed)?;
    if let ModelWrapper::BPE(pairs) = tokenizer.get_model()
        && pairs.dropout.is_some()
    {
        let mut pairs = pairs.clone();
        pairs.dropout = None;
        tokenizer.with_model(pairs);
    }
    Ok(())
}

fn byte_pairs(vocabulary: &Path, merges: &Path, settings: &mut TokenizerSettings) -> Result<Tokenizer> {
    // Qwen2's files have the same names, and it cuts text in another way.
    let tokens: &[_] = if settings.class.as_deref() == Some("GPT2") { &GPT2_TOKENS } else { &ROBERTA_TOKENS };
    settings.expect_class(&["Roberta", "Bart", "Longformer", "GPT2"], tokens)?;
    let pairs = BPE::from_file(&vocabulary.to_string_lossy(), &merges.to_string_lossy()).build().map_err(failed)?;
    let mut tokenizer = Tokenizer::new(pairs);
    let prefix_space = settings.config.get("add_prefix_space")?.unwrap_or(false);
    tokenizer.with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(prefix_space)));
    tokenizer.with_decoder(Some(ByteLevel::default()));
    Ok(tokenizer)
}

fn word_pieces(path: &Path, settings: &mut TokenizerSettings) -> Result<Tokenizer> {
    settings.expect_class(&["Bert", "DistilBert", "Electra", "MobileBert"], &BERT_TOKENS)?;
    let config = &settings.config;
    config.require("do_basic_tokenize", true)?;
    config.require("never_split", Value::Array(Vec::new()))?;
    let unknown = settings.token("unk_token").unwrap_or_default();
    let mut tokenizer =
        Tokenizer::new(WordPiece::from_file(&path.to_string_lossy()).unk_token(unknown).build().map_err(failed)?);
    let lower_case: Option<bool> = config.get("do_lower_case")?;
    ensure!(
        lower_case.is_some() || tokenizer.token_to_id("A").is_none(),
        "its vocabulary has capitals, and no do_lower_case is saved with it, so transformers would turn the text to \
         lower case; set model.lower_case = false if the model was trained with capitals, or else model.lower_case = true"
    );
    let chinese = config.get("tokenize_chinese_chars")?.unwrap_or(true);
    let normalizer = BertNormalizer::new(true, chinese, config.get("strip_accents")?, lower_case.unwrap_or(true));
    tokenizer.with_normalizer(Some(normalizer)).map_err(failed)?;
    tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
    Ok(tokenizer)
}

/// BERT's and RoBERTa's classes put their `cls_token` and `sep_token` around a text, whatever the file has.
fn frame_like_its_class(
    tokenizer: &mut Tokenizer,
    vocabulary: &Vocabulary,
    settings: &TokenizerSettings,
) -> Result<()> {
    let is_roberta = match (vocabulary, settings.class.as_deref()) {
        (_, Some("GPT2")) => return Ok(()),
        (Vocabulary::BytePairs { .. }, _) | (Vocabulary::Whole(_), Some("Roberta")) => true,
        (Vocabulary::WordPieces(_), _) | (Vocabulary::Whole(_), Some("Bert" | "DistilBert" | "DebertaV2")) => false,
        (Vocabulary::Whole(_), _) => return Ok(()),
    };
    let (Some(first), Some(separator)) = (settings.token("cls_token"), settings.token("sep_token")) else {
        return Ok(());
    };
    let with_id = |token: String| {
        let id = tokenizer.token_to_id(&token).with_context(|| format!("it lacks {}", excerpt(&token, 80)))?;
        anyhow::Ok((token, id))
    };
    let first = with_id(first)?;
    let separator = with_id(separator)?;
    if is_roberta {
        tokenizer.with_post_processor(Some(RobertaProcessing::new(separator, first)));
    } else {
        tokenizer.with_post_processor(Some(BertProcessing::new(separator, first)));
    }
    Ok(())
}
