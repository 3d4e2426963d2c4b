//! From TOML to a manifest, with errors that name the line, the key and the likeliest fix.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::Value;
use toml::Table;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::mistakes::explain;
use crate::section::SectionError;
use crate::{Manifest, Override, Registry};

/// A mistake in a manifest's text.
struct Mistake {
    message: String,
    /// The bytes in which it lies.
    span: Option<Range<usize>>,
}

/// `shown` is the file's name, for messages.
pub(crate) fn file(registry: &Registry, text: &str, shown: &str, overrides: &[Override]) -> Result<Manifest> {
    // The file is read alone first, because only then do errors have a line.
    let mut manifest = read(registry, text).map_err(|Mistake { message, span }| match span {
        Some(span) => {
            let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            anyhow!("{shown} line {line}: {message}")
        }
        None => anyhow!("{shown}: {message}"),
    })?;
    let mut settings: Table = text.parse()?;
    for change in overrides {
        let check =
            |settings: &Table| read(registry, &settings.to_string()).map_err(|mistake| anyhow!(mistake.message));
        manifest = change.apply(&mut settings, check).with_context(|| format!("--set {}", change.key()))?;
    }
    Ok(manifest)
}

/// The manifest that a run's record holds.
pub(crate) fn recorded(mut record: Value) -> Result<Manifest> {
    let mut registry = Registry::default();
    for section in &mut registry.sections {
        let Some(mut keys) = take(&mut record, section.name()) else { continue };
        section.command = Deserialize::deserialize(take(&mut keys, "command").unwrap_or_default())?;
        section.settings.read_json(keys)?;
        section.is_present = true;
    }
    Ok(Manifest { registry, ..Manifest::deserialize(record)? })
}

fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

fn read(registry: &Registry, text: &str) -> Result<Manifest, Mistake> {
    let mut root = DeTable::parse(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let is_after_backslash = before.rsplit(['\n', '"']).next().is_some_and(|start| start.contains('\\'));
        let hint = if is_after_backslash { "; write a path that has backslashes in single quotes" } else { "" };
        Mistake { message: format!("{}{hint}", error.message().trim()), span: error.span() }
    })?;
    let mistake = |start: &[&str], error: SectionError| {
        let schema = Manifest { registry: registry.clone(), ..Manifest::default() }.own_schema();
        let whole = text.parse::<Table>().unwrap_or_default().into();
        Mistake { message: explain(&schema, &whole, start, &error), span: error.inner().span() }
    };
    let mut registry = registry.clone();
    for section in &mut registry.sections {
        let name = section.name();
        let Some(mut keys) = root.get_mut().remove(name) else { continue };
        if let DeValue::Table(keys) = keys.get_mut()
            && let Some(words) = keys.remove("command")
        {
            let words = serde_path_to_error::deserialize(ValueDeserializer::from(words));
            section.command = words.map_err(|error| mistake(&[name, "command"], error))?;
        }
        section.settings.read_toml(keys.into()).map_err(|error| mistake(&[name], error))?;
        section.is_present = true;
    }
    let others = serde_path_to_error::deserialize(toml::Deserializer::from(root));
    Ok(Manifest { registry, ..others.map_err(|error| mistake(&[], error))? })
}

#[cfg(test)]
mod tests {
    use distract_ingest::Ingest;
    use distract_reduce::Reduce;

    use super::*;

    fn parsed(text: &str, overrides: &[&str]) -> Result<Manifest, String> {
        let overrides: Vec<Override> = overrides.iter().map(|change| change.parse().unwrap()).collect();
        file(&Registry::default(), text, "study.toml", &overrides).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_wrong_type_is_named_in_plain_words_on_its_line() {
        let error = parsed("seed = 1\n[reduce]\nlimit = \"ten\"\n", &[]).unwrap_err();
        assert_eq!(error, "study.toml line 3: reduce.limit cannot be \"ten\"; it must be a whole number above 0");
    }

    #[test]
    fn each_kind_of_mistake_says_what_the_key_may_hold() {
        for (text, expected) in [
            ("seed = -1", "seed cannot be -1; it must be a whole number, 0 or more"),
            ("reduce = 3", "reduce cannot be 3; it must be a section"),
            ("confirm.floor = true", "confirm.floor cannot be true; it must be a number"),
            ("infer.cut_after = [1]", "infer.cut_after cannot be 1; it must be text, in quotes"),
            ("report.label_names.0 = 1", "report.label_names.0 cannot be 1; it must be text, in quotes"),
            ("ingest.fields.cod = 'a'", "unknown key \"ingest.fields.cod\"; did you mean \"code\"?"),
            ("reduce.comand = []", "unknown key \"reduce.comand\"; did you mean \"command\"?"),
            ("intervene.edits = ['renam']", "intervene.edits cannot be \"renam\"; did you mean \"rename\"?"),
            ("reduce.predicted = []", "reduce.predicted: expected a label"),
            (r#"ingest.path = "C:\data""#, "backslashes in single quotes"),
            (r#"ingest.path = "C:\Users""#, "backslashes in single quotes"),
        ] {
            let error = parsed(text, &[]).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_manifest_comes_back_from_its_record_and_from_its_text() {
        let text = "skip = ['confirm']\n[reduce]\nlimit = 3\n[intervene]\ncommand = ['a']\n";
        let manifest = parsed(text, &[]).unwrap();
        let record = serde_json::json!(manifest);
        assert_eq!(record["intervene"]["command"][0], "a");
        assert_eq!(serde_json::json!(recorded(record.clone()).unwrap()), record);
        assert_eq!(serde_json::json!(parsed(&manifest.to_toml().unwrap(), &[]).unwrap()), record);
    }

    #[test]
    fn an_override_is_toml_where_that_fits_and_text_otherwise() {
        let manifest = parsed("", &["name=2024", "seed=2024", "ingest.path=a b.csv"]).unwrap();
        assert_eq!((&*manifest.name, manifest.seed, &*manifest.settings::<Ingest>().path), ("2024", 2024, "a b.csv"));
    }

    #[test]
    fn one_way_to_name_a_model_replaces_the_other_and_an_empty_value_removes_a_key() {
        let text = "[model]\nsource = \"a\"\n[reduce]\nlimit = 3\n";
        let manifest = parsed(text, &["model.command=['b']", "reduce.limit="]).unwrap();
        assert_eq!((&manifest.model.source, manifest.settings::<Reduce>().limit), (&None, None));
    }
}
