//! A checkpoint's chat template, with the options, tags and functions that transformers gives Jinja. Thinking is
//! turned off, and the date is always the same, so that a run can be repeated.

use std::fmt::Write;

use anyhow::{Context, Result, anyhow};
use chrono::NaiveDate;
use distract_core::excerpt;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Kwargs;
use minijinja::{Environment, Error, ErrorKind, Value, context};

use super::added::added_token;
use super::files::TokenizerFiles;
use crate::config::Config;

const NAME: &str = "chat";

pub(super) struct ChatTemplate {
    environment: Environment<'static>,
    system: Option<String>,
}

impl ChatTemplate {
    /// `config` is the tokenizer's.
    pub(super) fn new(files: &TokenizerFiles, config: &Config, system: Option<String>) -> Result<Self> {
        config.require("sanitize_control_tokens", false)?;
        let source = source(files, config)?.context(
            "the tokenizer has no chat template; remove model.chat and model.system, and write the turns out in \
             model.template",
        )?;
        let mut environment = environment(&source)?;
        let further = config.fields.get("extra_special_tokens").and_then(serde_json::Value::as_object);
        let named =
            config.fields.iter().filter(|(key, _)| key.ends_with("_token")).chain(further.into_iter().flatten());
        for (key, value) in named {
            if let Some(token) = added_token(value) {
                environment.add_global(key.clone(), token.content);
            }
        }
        Ok(Self { environment, system })
    }

    /// `text` is the user's message.
    pub(super) fn render(&self, text: &str) -> Result<String> {
        let system = self.system.as_deref().map(|content| context!(role => "system", content));
        let messages: Vec<Value> = system.into_iter().chain([context!(role => "user", content => text)]).collect();
        let absent = Value::from(());
        let variables = context!(messages, add_generation_prompt => true, tools => absent.clone(), documents => absent);
        self.environment.get_template(NAME).and_then(|template| template.render(variables)).map_err(plainly)
    }
}

fn environment(source: &str) -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |message: String| -> Result<Value, Error> {
        Err(Error::new(ErrorKind::InvalidOperation, message))
    });
    environment.add_function("strftime_now", fixed_date);
    environment.add_global("enable_thinking", false);
    environment.add_filter("tojson", to_json);
    // Jinja reads any line ending as a newline.
    let source = without_generation_tags(&source.replace("\r\n", "\n"));
    environment.add_template_owned(NAME, source).map_err(plainly)?;
    Ok(environment)
}

/// transformers 4 kept it in the config, alone or in a list of named ones.
fn source(files: &TokenizerFiles, config: &Config) -> Result<Option<String>> {
    if let Some(path) = &files.chat {
        return std::fs::read_to_string(path).map(Some).with_context(|| format!("cannot read {}", path.display()));
    }
    let saved: serde_json::Value = config.get("chat_template")?.unwrap_or_default();
    let default = saved.as_array().into_iter().flatten().find(|entry| entry["name"] == "default");
    Ok(default.map_or(&saved, |entry| &entry["template"]).as_str().map(String::from))
}

/// `{% generation %}` only marks the assistant's text for training. `with` is a block that does as little.
fn without_generation_tags(source: &str) -> String {
    let replace = |piece: &str| {
        let tag = piece.split_once("%}").map_or("", |(tag, _)| tag);
        match tag.trim_matches(['-', '+']).trim() {
            "generation" | "endgeneration" => piece.replacen("generation", "with", 1),
            _ => piece.into(),
        }
    };
    source.split("{%").map(replace).collect::<Vec<_>>().join("{%")
}

/// The day that Llama's templates name when they are told none.
fn fixed_date(format: &str) -> Result<String, Error> {
    let date = NaiveDate::from_ymd_opt(2024, 7, 26).and_then(|day| day.and_hms_opt(0, 0, 0)).unwrap_or_default();
    let mut text = String::new();
    write!(text, "{}", date.and_utc().format(format))
        .map_err(|_| Error::new(ErrorKind::InvalidOperation, "strftime_now has an unknown format"))?;
    Ok(text)
}

/// Jinja's own filter escapes `<`, `>`, `&` and `'`, which code is full of, and transformers' does not. The two also
/// lay out lists and objects differently, which only a template with tools needs.
fn to_json(value: &Value, options: Kwargs) -> Result<String, Error> {
    options.assert_all_used()?;
    let text =
        value.as_str().ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "tojson is supported only for text"))?;
    Ok(serde_json::Value::from(text).to_string())
}

fn plainly(error: Error) -> anyhow::Error {
    anyhow!(
        "the chat template failed: {}; remove model.chat and model.system, and write the turns out in model.template",
        excerpt(&error.to_string(), 300)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_off_and_the_date_is_always_the_same() {
        let source = "{{ strftime_now('%d %b %Y') }} {{ enable_thinking is false }}";
        let template = ChatTemplate { environment: environment(source).unwrap(), system: None };
        assert_eq!(template.render("").unwrap().to_lowercase(), "26 jul 2024 true");
    }
}
