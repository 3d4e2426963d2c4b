//! The lengths of pieces of code, as the model counts them.

use std::collections::HashMap;

use anyhow::Result;
use distract_core::{Model, Query};

#[derive(Default)]
pub(crate) struct Ruler {
    known: HashMap<String, usize>,
    /// Whether the model counts subwords itself, once it has been asked.
    counts_subwords: Option<bool>,
}

impl Ruler {
    /// In subwords, with whatever the model puts around them. Without a count or a tokenizer, in characters.
    pub(crate) fn length(&mut self, model: &dyn Model, text: &str) -> Result<usize> {
        Ok(self.subwords(model, text)?.unwrap_or_else(|| text.chars().count()))
    }

    pub(crate) fn subwords(&mut self, model: &dyn Model, text: &str) -> Result<Option<usize>> {
        self.measure(model, [text])?;
        Ok(self.known.get(text).copied())
    }

    /// Asks in one call about texts whose lengths will be wanted.
    pub(crate) fn measure<'t>(&mut self, model: &dyn Model, texts: impl IntoIterator<Item = &'t str>) -> Result<()> {
        let new: Vec<&str> = texts.into_iter().filter(|&text| !self.known.contains_key(text)).collect();
        if !new.is_empty() && self.counts_subwords != Some(false) {
            // After a word, since a token seldom starts a text, and tokenizers split it differently there.
            let codes: Vec<String> = new.iter().map(|text| format!("a {text}")).collect();
            let queries: Vec<_> =
                codes.iter().map(|code| Query { code, query: Some(""), ..Query::default() }).collect();
            for (&text, subwords) in new.iter().zip(model.subwords_of_each(&queries)?) {
                self.counts_subwords = Some(subwords.is_some());
                let Some(subwords) = subwords else { break };
                self.known.insert(text.into(), subwords);
            }
        }
        if self.counts_subwords == Some(false)
            && let Some(splitter) = model.splitter()
        {
            for text in new {
                self.known.insert(text.into(), splitter.count(text)?);
            }
        }
        Ok(())
    }
}
