use std::cell::RefCell;

use anyhow::{Context, Result, ensure};
use distract_core::Sample;
use distract_sources::{Entry, Position};
use distract_syntax::{Language, best_language, survey};

use super::reader::{EachRecord, Reader};
use crate::unread::UnreadPlace;
use crate::{Fields, Settings};

/// A source tree. Each function is a sample.
pub(super) struct Files {
    only: Option<&'static Language>,
    name_is_label: bool,
    unread: RefCell<Vec<UnreadPlace>>,
}

impl Files {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let name_is_label = settings.fields == Fields { label: Some("name".into()), ..Fields::default() };
        ensure!(
            name_is_label || settings.fields == Fields::default(),
            "the files format takes only ingest.fields = {{ label = \"name\" }}"
        );
        let only = settings.language.as_deref().map(Language::named).transpose()?;
        Ok(Self { only, name_is_label, unread: RefCell::default() })
    }

    fn languages(&self, name: &str) -> Vec<&'static Language> {
        Language::of_file(Entry::plain_name(name))
            .filter(|&language| self.only.is_none_or(|only| only == language))
            .collect()
    }
}

impl Reader for Files {
    fn reads(&self, name: &str, _named: bool) -> bool {
        !self.languages(name).is_empty()
    }

    fn read(&self, entry: &mut Entry<'_>, each: EachRecord<'_>) -> Result<()> {
        let languages = self.languages(&entry.name);
        let split = |text: String| {
            let language = best_language(&languages, &text).context("not a source file")?;
            Ok((language, survey(language, &text)?))
        };
        let (language, found) = match entry.text()?.and_then(split) {
            Ok(found) => found,
            Err(error) => return each(Position::line(1), Err(error)),
        };
        for gap in &found.gaps {
            let place = UnreadPlace { file: entry.name.clone(), line: gap.line, reason: gap.cause.to_string() };
            self.unread.borrow_mut().push(place);
        }
        let mut previous_line = 0;
        for function in found.functions {
            let column = if function.line == previous_line { format!(":{}", function.column) } else { String::new() };
            previous_line = function.line;
            let sample = Sample {
                sample_id: format!("{}:{}{column}", entry.name, function.line),
                code: function.code,
                label: self.name_is_label.then(|| function.name.clone()),
                group: Some(entry.name.clone()),
                name: Some(function.name),
                language: Some(language.name.into()),
                ..Sample::default()
            };
            each(Position::line(function.line as u64), Ok(sample.into()))?;
        }
        Ok(())
    }

    fn uses_file_names(&self) -> bool {
        true
    }

    fn unread(&self) -> Vec<UnreadPlace> {
        self.unread.borrow().clone()
    }
}
