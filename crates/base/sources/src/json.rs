//! JSON records: one on each line, or the items of an array, or objects that span several lines.

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::IgnoredAny;

use crate::json_text::{is_in_word, parse_json, standard_json};
use crate::lines::{MAX_RECORD_BYTES, Scanner, record_text};
use crate::{Counting, EachRow, Entry, Lines, Position, Row};

/// The text of each record of a JSON file. Only one record is in memory at a time.
pub struct JsonRecords<'a>(Layout<'a>);

enum Layout<'a> {
    Lines(Lines<'a>),
    Items(Items<'a>),
}

pub struct JsonRecord {
    pub position: Position,
    /// Or what is wrong with this record alone.
    pub text: Result<String>,
}

impl<'a> JsonRecords<'a> {
    pub fn open(entry: &'a mut Entry<'_>) -> Result<Self> {
        let place = entry.place.clone();
        let preview = entry.preview()?;
        Ok(Self(if has_one_record_on_each_line(&preview.start) {
            Layout::Lines(Lines::new(place, preview.whole))
        } else {
            Layout::Items(Items { scanner: Scanner::new(place, preview.whole), count: 0, in_array: false })
        }))
    }

    /// An error means that the rest of the file cannot be read.
    pub fn next_record(&mut self) -> Result<Option<JsonRecord>> {
        match &mut self.0 {
            Layout::Items(items) => items.next_record(),
            Layout::Lines(lines) => {
                let text = lines.next_record()?;
                Ok(text.map(|text| JsonRecord { position: Position::line(lines.number()), text }))
            }
        }
    }
}

fn has_one_record_on_each_line(start: &[u8]) -> bool {
    let start = start.trim_ascii_start();
    let first_line = start.iter().position(|&byte| byte == b'\n').map(|end| start[..end].trim_ascii_end());
    let object_goes_on = matches!(first_line, Some([b'{'] | [b'{', .., b'{' | b'[' | b',']));
    !start.starts_with(b"[") && !object_goes_on
}

/// Cuts a file into values by their brackets. `serde_json` cannot do that for us, since it stops at a `NaN`.
struct Items<'a> {
    scanner: Scanner<'a>,
    count: u64,
    in_array: bool,
}

impl Items<'_> {
    fn next_record(&mut self) -> Result<Option<JsonRecord>> {
        if !self.find_item()? {
            return Ok(None);
        }
        self.count += 1;
        let start = Position::line(self.scanner.line);
        let text = match record_text(self.read_item()?) {
            Err(error) => Err(anyhow!("on {}, {error}", start.of_fault(&error))),
            // After malformed JSON nobody can tell where the next item starts, so it cannot be skipped.
            Ok(text) => match parse_json::<IgnoredAny>(&standard_json(&text)) {
                Err(error) => bail!("{} {}, item {}: {error}", self.scanner.place, start.of_fault(&error), self.count),
                Ok(_) => Ok(text),
            },
        };
        Ok(Some(JsonRecord { position: Position { counting: Counting::Item, number: self.count }, text }))
    }

    /// Moves to the first byte of the next item, if there is one.
    fn find_item(&mut self) -> Result<bool> {
        while let Some(byte) = self.scanner.peek()? {
            match byte {
                b'[' if !self.in_array => self.in_array = true,
                b']' if self.in_array => self.in_array = false,
                _ if byte == b',' || byte.is_ascii_whitespace() => {}
                _ => return Ok(true),
            }
            self.scanner.next()?;
        }
        ensure!(
            !self.in_array,
            "{} is cut short: its array is not closed after item {}",
            self.scanner.place,
            self.count
        );
        Ok(false)
    }

    /// The item, cut just past the limit on a record.
    fn read_item(&mut self) -> Result<Vec<u8>> {
        let mut item = Vec::new();
        let mut depth = 0usize;
        let mut in_string = false;
        let mut is_escaped = false;
        while let Some(byte) = self.scanner.next()? {
            if item.len() <= MAX_RECORD_BYTES {
                item.push(byte);
            }
            match byte {
                // No string holds a line end, so a quote is missing. The parser will say so.
                b'\n' if in_string => break,
                _ if is_escaped => is_escaped = false,
                b'\\' if in_string => is_escaped = true,
                b'"' => in_string = !in_string,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
            let is_inside_word = is_in_word(byte) && self.scanner.peek()?.is_some_and(is_in_word);
            if depth == 0 && !in_string && !is_inside_word {
                break;
            }
        }
        Ok(item)
    }
}

/// Reads JSON Lines. It takes a JSON array too, and then numbers the items in place of the lines.
pub fn read_json_lines(entry: &mut Entry<'_>, each: EachRow<'_>) -> Result<()> {
    let mut records = JsonRecords::open(entry)?;
    while let Some(record) = records.next_record()? {
        each(record.position.number, record.text.and_then(|text| Row::from_json(&text)))?;
    }
    Ok(())
}
