//! A user's own probes.

use anyhow::{Context, Result, ensure};

use super::names::NewName;
use super::probe::{Change, Probe};
use super::statements::is_statement;
use super::terms::{Family, Position};
use crate::Language;
use crate::edits::token::{is_name, is_plain_prose};

distract_core::choices! {
    /// What a user's probe adds or changes, by its key in a manifest.
    Own {
        Comment = "comment",
        Statement = "statement",
        FunctionName = "function_name",
    }
}

impl Probe {
    /// Without a `control`, one of about the text's length is drawn for each program. Without a `place`, it is tried
    /// at each that applies.
    pub fn own(name: &str, kind: Own, text: &str, control: Option<&str>, place: Option<Position>) -> Result<Self> {
        ensure!(!name.trim().is_empty() && !name.contains(char::is_control), "a probe needs a name, on one line");
        let plain = |text| if kind == Own::Comment { without_marker(text) } else { str::trim(text) };
        let (text, control) = (plain(text), control.map(plain));
        for (key, text) in [(kind.as_str(), text)].into_iter().chain(control.map(|control| ("control", control))) {
            ensure!(kind.admits(text), "probe {name:?}: its {key} {text:?} cannot be used; {}", kind.rule());
        }
        ensure!(
            control != Some(text),
            "probe {name:?}: its control is the same as its {kind}; change it, or leave it out"
        );
        let (text, control) = (text.to_owned(), control.map(String::from));
        let (family, places, words, change) = match kind {
            Own::Comment => {
                let words = format!("a comment says {text:?}");
                (Family::Comments, Position::ALL, words, Change::Comment { text: text.into(), control })
            }
            Own::Statement => (
                Family::Structure,
                Position::IN_BODY,
                format!("`{text}` is added"),
                Change::Statement { text, control },
            ),
            Own::FunctionName => {
                let words = format!("the function is called `{text}`");
                (Family::Names, &[][..], words, Change::FunctionName(NewName::Whole { text, control }))
            }
        };
        let places = match place {
            None => places,
            Some(place) => std::slice::from_ref(places.iter().find(|&&other| other == place).with_context(|| {
                let advice = if places.is_empty() { "leave `place` out" } else { "choose \"start\" or \"end\"" };
                format!("probe {name:?}: a {kind} cannot have the place \"{place}\"; {advice}")
            })?),
        };
        Ok(Self { name: name.to_owned().into(), family, places, words: words.into(), change })
    }
}

impl Own {
    /// Whether the text will do in some language. Each program's own is checked when the probe is made.
    fn admits(self, text: &str) -> bool {
        let mut languages = Language::all().iter();
        match self {
            Self::Comment => is_plain_prose(text),
            Self::Statement => languages.any(|language| is_statement(language, text)),
            Self::FunctionName => languages.any(|language| is_name(language, text)),
        }
    }

    fn rule(self) -> &'static str {
        match self {
            Self::Comment => "give one line of plain text, without /*, */, ??, \"coding:\" or a backslash",
            Self::Statement => "give code that parses, on one line",
            Self::FunctionName => "give a name of ASCII letters, digits and underscores",
        }
    }
}

/// Each program gets its own language's marker.
fn without_marker(comment: &str) -> &str {
    let comment = comment.trim();
    let block = comment.strip_prefix("/*").and_then(|rest| rest.strip_suffix("*/"));
    block.or(comment.strip_prefix("//")).or(comment.strip_prefix("# ")).unwrap_or(comment).trim()
}
