//! The text around the code that a generative model reads.

use anyhow::{Context, Result, ensure};
use distract_core::{Chat, Input, TaskDescription};

use super::chat::ChatTemplate;
use super::saved::SavedTokenizer;
use super::text_settings::TextSettings;

pub(super) const NO_QUERY: &str = "the model reads query/code pairs, and it has no query; set ingest.fields.query";

pub(super) struct Prompt {
    before: String,
    after: String,
    /// A head may have been trained on pairs, in a form that the checkpoint does not record.
    refuses_queries: bool,
    chat: Option<ChatTemplate>,
}

impl Prompt {
    pub(super) fn new(saved: &SavedTokenizer, settings: &TextSettings<'_>, task: &TaskDescription) -> Result<Self> {
        let template = settings.format.template.as_deref();
        let parts = template.unwrap_or("{code}").split_once("{code}");
        let (before, after) =
            parts.filter(|(_, after)| !after.contains("{code}")).context("model.template must have {code} once")?;
        if let Some(marker) = saved.settings.fill_token() {
            ensure!(
                !before.contains(&marker) && !after.contains(&marker),
                "model.template has {marker}, which is not turned into an infilling prompt here; spell that \
                 prompt out, with the tokenizer's prefix_token, suffix_token and middle_token"
            );
        }
        let load_chat = |chat: &Chat| ChatTemplate::new(settings.files, &saved.settings.config, chat.system.clone());
        let prompt = Self {
            before: before.into(),
            after: after.into(),
            refuses_queries: template.is_none() && matches!(task, TaskDescription::Classification { input: None, .. }),
            chat: settings.format.chat.as_ref().map(load_chat).transpose()?,
        };
        ensure!(
            prompt.has_query() || !matches!(task, TaskDescription::Classification { input: Some(Input::Pair), .. }),
            "a generative model reads a pair through its template; put {{query}} in model.template"
        );
        Ok(prompt)
    }

    fn has_query(&self) -> bool {
        self.before.contains("{query}") || self.after.contains("{query}")
    }

    /// Neither the code nor the query is ever read as a template.
    pub(super) fn fill(&self, query: Option<&str>, code: &str) -> Result<String> {
        ensure!(query.is_some() || !self.has_query(), NO_QUERY);
        ensure!(
            query.is_none() || !self.refuses_queries,
            "it has a query; set model.template to say where {{query}} and {{code}} go, or model.input = \"code\""
        );
        let with_query = |part: &str| part.replace("{query}", query.unwrap_or_default());
        let text = with_query(&self.before) + code + &with_query(&self.after);
        match &self.chat {
            Some(chat) => chat.render(&text),
            None => Ok(text),
        }
    }
}
