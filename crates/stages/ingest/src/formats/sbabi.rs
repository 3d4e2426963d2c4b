use std::collections::HashMap;
use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use distract_core::{Sample, excerpt};
use distract_sources::{Entry, Location, Position};

use super::reader::{EachRecord, Reader, line_spans};
use crate::record::Record;

/// s-bAbI: generated C files, in which a comment tags each line, and a manifest that repeats the tags.
#[derive(Default)]
pub(super) struct Sbabi {
    /// By file name, whether each line is an unsafe write.
    manifests: HashMap<String, Vec<bool>>,
}

/// The generator's tags, in the order of their numbers.
const TAGS: [&str; 6] =
    ["OTHER", "BODY", "BUFWRITE_COND_SAFE", "BUFWRITE_COND_UNSAFE", "BUFWRITE_TAUT_SAFE", "BUFWRITE_TAUT_UNSAFE"];

fn is_unsafe(tag: usize) -> bool {
    TAGS.get(tag).is_some_and(|name| name.ends_with("UNSAFE"))
}

fn is_manifest(name: &str) -> bool {
    Entry::plain_name(name) == "manifest.json"
}

impl Reader for Sbabi {
    fn reads(&self, name: &str, _named: bool) -> bool {
        Entry::extension(name) == "c" || is_manifest(name)
    }

    fn prepare(&mut self, location: &Location) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Manifest {
            tags: HashMap<String, Vec<usize>>,
        }
        location.visit(&mut |mut entry| {
            if is_manifest(&entry.name) {
                let manifest = serde_json::from_reader(std::io::BufReader::new(entry.reader()?));
                let Manifest { tags } =
                    manifest.with_context(|| format!("{} is not an s-bAbI manifest", entry.place))?;
                for (file, tags) in tags {
                    self.manifests.insert(file, tags.into_iter().map(is_unsafe).collect());
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    fn read(&self, entry: &mut Entry<'_>, each: EachRecord<'_>) -> Result<()> {
        if is_manifest(&entry.name) {
            return Ok(());
        }
        let record = entry.text()?.and_then(|text| self.record(Entry::plain_name(&entry.name), &text));
        each(Position::line(1), record)
    }

    fn uses_file_names(&self) -> bool {
        true
    }
}

impl Sbabi {
    fn record(&self, name: &str, text: &str) -> Result<Record> {
        let mut lines = Vec::new();
        let mut tagged = Vec::new();
        for (number, line) in (1..).zip(text.trim_end().lines()) {
            let Some((code, tag)) = line.split_once("// Tag.") else {
                lines.push(line.trim_end());
                continue;
            };
            let known = TAGS.iter().position(|known| *known == tag.trim());
            let known = known.with_context(|| format!("unknown tag {} on line {number}", excerpt(tag.trim(), 40)))?;
            lines.push(code.trim_end());
            tagged.push(is_unsafe(known));
        }
        let listed = self.manifests.get(name);
        ensure!(
            tagged.is_empty() || listed.is_none_or(|listed| *listed == tagged),
            "its tags differ from the manifest's"
        );
        let faulty = listed.unwrap_or(&tagged);
        ensure!(faulty.len() == lines.len(), "it has {} lines, but tags for {}", lines.len(), faulty.len());

        let code = lines.join("\n");
        let faulty_lines: Vec<u32> = (0..faulty.len() as u32).filter(|&line| faulty[line as usize]).collect();
        let faults = line_spans(&code, &faulty_lines)?;
        let sample = Sample {
            sample_id: name.into(),
            code,
            label: Some(u8::from(!faults.is_empty()).to_string()),
            faults,
            language: Some("c".into()),
            ..Sample::default()
        };
        Ok(sample.into())
    }
}
