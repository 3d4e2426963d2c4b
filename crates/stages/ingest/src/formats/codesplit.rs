use anyhow::{Result, bail, ensure};
use distract_core::{Sample, Scheme, canonical_label, excerpt};
use distract_sources::{Entry, Position};

use super::reader::{EachRecord, Reader, is_text};
use crate::record::Record;

/// CodeBERT's code-search pairs: label, url, name, query and code, with `<CODESPLIT>` between them.
pub(super) struct CodeSplit;

impl Reader for CodeSplit {
    fn reads(&self, name: &str, named: bool) -> bool {
        named || is_text(name)
    }

    fn read(&self, entry: &mut Entry<'_>, each: EachRecord<'_>) -> Result<()> {
        let mut lines = entry.lines()?;
        while let Some(line) = lines.next_record()? {
            each(Position::line(lines.number()), line.and_then(|line| record(&line)))?;
        }
        Ok(())
    }
}

fn record(line: &str) -> Result<Record> {
    let fields: Vec<&str> = line.trim().split("<CODESPLIT>").collect();
    let [label, url, name, query, code] = fields[..] else {
        bail!("expected 5 fields with <CODESPLIT> between them, found {}", fields.len());
    };
    // In the test batches every label is 1, and the third field is the code's url: the urls tell the truth.
    let is_batch = name.contains("://");
    let label = if is_batch { u8::from(url == name).to_string() } else { canonical_label(label) };
    ensure!(label == "0" || label == "1", "the label must be 0 or 1, not \"{}\"", excerpt(&label, 40));
    // A url recurs with other code, so it is no id. Pairs with one query form a group.
    let sample = Sample {
        code: code.into(),
        label: Some(label),
        query: Some(query.into()),
        group: Some(url.into()),
        tokens: Some(tokens(code)),
        default_units: Some(Scheme::Given),
        ..Sample::default()
    };
    Ok(sample.into())
}

/// Undoes the joining of tokens by one space. The spaces inside a string literal are its own.
fn tokens(code: &str) -> Vec<String> {
    let words: Vec<&str> = code.split(' ').collect();
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(word) = words.get(start) {
        let leaves_string_open = word.strip_prefix('"').is_some_and(|rest| !closes_string(rest));
        let closing = || (start + 1..words.len()).find(|&later| closes_string(words[later]));
        let last = if leaves_string_open { closing().unwrap_or(start) } else { start };
        tokens.push(words[start..=last].join(" "));
        start = last + 1;
    }
    tokens
}

/// Whether a word ends in a quote that is not escaped.
fn closes_string(word: &str) -> bool {
    let Some(before_quote) = word.strip_suffix('"') else { return false };
    let backslashes = before_quote.len() - before_quote.trim_end_matches('\\').len();
    backslashes.is_multiple_of(2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_string_with_spaces_is_one_token_and_joining_gives_back_the_code() {
        let code = r#"f ( "a \" b " , " " , "\\" , x  " )"#;
        let tokens = super::tokens(code);
        assert_eq!(tokens, ["f", "(", r#""a \" b ""#, ",", "\" \"", ",", r#""\\""#, ",", "x", "", "\"", ")"]);
        assert_eq!(tokens.join(" "), code);
    }
}
