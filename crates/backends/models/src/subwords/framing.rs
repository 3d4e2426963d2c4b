//! What a model reads besides the code.

use anyhow::{Result, ensure};
use distract_core::{Input, TaskDescription};

use super::TextSettings;
use super::prompt::Prompt;
use super::saved::SavedTokenizer;
use super::template::Template;

pub(super) enum Framing {
    /// A classifier's texts are tokenized apart, and joined. `single` is for samples without a query, if those can
    /// be read.
    Joined { single: Option<Template>, pair: Template },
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
    pub(super) fn joined(saved: &SavedTokenizer, settings: &TextSettings<'_>, input: Option<Input>) -> Result<Self> {
        if let Some(template) = &settings.format.template {
            let pair = Template::parse(template, &saved.tokenizer)?;
            ensure!(
                input != Some(Input::Pair) || pair.has_query(),
                "model.input is \"pair\", and the template has no {{query}}; put it in model.template"
            );
            return Ok(Self::Joined { single: (!pair.has_query()).then(|| pair.clone()), pair });
        }
        let single = tokenizers_own(saved, settings)?;
        let mut pair = Template::of(&saved.tokenizer, input != Some(Input::Code))?;
        let model_type = settings.config.model_type()?.unwrap_or_default();
        if pair.has_second_segment() && !saved.settings.gives_segments(&model_type, settings.warn)? {
            pair = pair.in_one_segment();
        }
        Ok(Self::Joined { single: (input != Some(Input::Pair)).then_some(single), pair })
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
        let mut specials = Template::of(&saved.tokenizer, false)?;
        let config = &saved.settings.config;
        let first = saved.settings.token("bos_token").and_then(|token| saved.tokenizer.token_to_id(&token));
        if let Some(first) = first
            && config.get("add_bos_token")? == Some(true)
            && !specials.starts_with_special()
        {
            (settings.warn)(
                "tokenizer_config.json sets add_bos_token, and tokenizer.json adds none; it is added, as in \
                 transformers 4 and unlike in 5",
            );
            specials = specials.after(first);
        }
        let is_added =
            [("add_bos_token", specials.starts_with_special()), ("add_eos_token", specials.ends_with_special())];
        for (key, is_added) in is_added {
            if config.get(key)? == Some(!is_added) {
                (settings.warn)(&format!(
                    "tokenizer_config.json has {key} = {}, and tokenizer.json does otherwise; that is followed, as in \
                     transformers 5 and unlike in 4",
                    !is_added
                ));
            }
        }
        Ok(Self::Prompted { prompt, specials })
    }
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
