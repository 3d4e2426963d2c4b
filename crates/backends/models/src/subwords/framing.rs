//! What a model reads besides the code.

use anyhow::{Result, ensure};
use distract_core::{Input, TaskDescription};

use super::prompt::Prompt;
use super::saved::SavedTokenizer;
use super::template::Template;
use super::text_settings::TextSettings;

pub(super) enum Framing {
    /// A classifier's texts are tokenized apart, and joined. `single` is for samples without a query, and `pair`
    /// for those with one, if they can be read.
    Joined { single: Option<Template>, pair: Option<Template> },
    /// The code and the query are each an input of their own.
    Separate { template: Template, texts: SeparateTexts },
    /// A decoder's prompt is one text, around which the tokenizer may put special subwords.
    Prompted { prompt: Box<Prompt>, specials: Template },
}

/// How the two sides of a bi-encoder, or two programs, are prepared.
#[derive(Default)]
pub(crate) struct SeparateTexts {
    pub(crate) query_prompt: String,
    pub(crate) code_prompt: String,
    /// Whether a prompt's rows count in the mean.
    pub(crate) pools_prompt: bool,
    /// The longest whole input of a query, where it is not that of the code.
    pub(crate) query_length: Option<usize>,
    /// Whether the code has a saved limit of its own, which leaves queries with `shared_length`.
    pub(crate) limits_only_code: bool,
    pub(crate) shared_length: Option<usize>,
    pub(crate) lowers_case: bool,
    /// If so, its whitespace is treated as the code's is.
    pub(crate) query_is_program: bool,
}

impl SeparateTexts {
    pub(crate) fn programs() -> Self {
        Self { query_is_program: true, ..Self::default() }
    }
}

impl Framing {
    pub(super) fn joined(
        saved: &SavedTokenizer,
        settings: &TextSettings<'_>,
        input: Option<Input>,
        are_queries_meant: bool,
    ) -> Result<Self> {
        if let Some(template) = &settings.format.template {
            let pair = Template::parse(template, &saved.tokenizer)?;
            ensure!(
                input != Some(Input::Pair) || pair.has_query(),
                "model.input is \"pair\", and the template has no {{query}}; put it in model.template"
            );
            return Ok(Self::Joined { single: (!pair.has_query()).then(|| pair.clone()), pair: Some(pair) });
        }
        let single = tokenizers_own(saved, settings)?;
        if input.is_none() && !are_queries_meant {
            return Ok(Self::Joined { single: Some(single), pair: None });
        }
        let mut pair = Template::of(&saved.tokenizer, input != Some(Input::Code))?;
        let model_type = settings.config.model_type()?.unwrap_or_default();
        if pair.has_second_segment() && !saved.settings.gives_segments(&model_type)? {
            pair = pair.in_one_segment();
        }
        Ok(Self::Joined { single: (input != Some(Input::Pair)).then_some(single), pair: Some(pair) })
    }

    pub(super) fn separate(saved: &SavedTokenizer, settings: &TextSettings<'_>, texts: SeparateTexts) -> Result<Self> {
        let template = match &settings.format.template {
            Some(template) => Template::parse(template, &saved.tokenizer)?,
            None => tokenizers_own(saved, settings)?,
        };
        ensure!(!template.has_query(), "this model reads one text at a time; take {{query}} out of model.template");
        Ok(Self::Separate { template, texts })
    }

    pub(super) fn prompted(
        saved: &SavedTokenizer,
        settings: &TextSettings<'_>,
        task: &TaskDescription,
    ) -> Result<Self> {
        let prompt = Prompt::new(saved, settings, task)?.into();
        // A chat template writes its own special subwords.
        if settings.format.chat.is_some() {
            return Ok(Self::Prompted { prompt, specials: Template::parse("{code}", &saved.tokenizer)? });
        }
        Ok(Self::Prompted { prompt, specials: specials_around_a_prompt(saved)? })
    }
}

/// In transformers 4, Llama's class goes by `add_bos_token` and `add_eos_token`. All else goes by tokenizer.json.
fn specials_around_a_prompt(saved: &SavedTokenizer) -> Result<Template> {
    let own = Template::of(&saved.tokenizer, false)?;
    let settings = &saved.settings;
    if !matches!(settings.class.as_deref(), None | Some("Llama" | "CodeLlama")) {
        return Ok(own);
    }
    let end = |name: &str, in_file: Vec<u32>| {
        let key = format!("add_{name}");
        let is_contradicted = settings.config.get(&key)? == Some(in_file.is_empty());
        if !is_contradicted || !settings.follows_4(&format!("the tokenizer's {key} overrides tokenizer.json"))? {
            return anyhow::Ok(in_file);
        }
        let named = settings.token(name).and_then(|token| saved.tokenizer.token_to_id(&token));
        Ok(named.filter(|_| in_file.is_empty()).into_iter().collect())
    };
    Ok(Template::around(&end("bos_token", own.leading_specials())?, &end("eos_token", own.trailing_specials())?))
}

fn tokenizers_own(saved: &SavedTokenizer, settings: &TextSettings<'_>) -> Result<Template> {
    let template = Template::of(&saved.tokenizer, false)?;
    let example = if saved.tokenizer.token_to_id("[CLS]").is_some() { "[CLS] {code} [SEP]" } else { "<s> {code} </s>" };
    ensure!(
        template.starts_with_special() || (settings.is_encoder_decoder && template.ends_with_special()),
        "the tokenizer adds no subword for the head to read; set model.template as the training script has it, such \
         as \"{example}\""
    );
    Ok(template)
}
