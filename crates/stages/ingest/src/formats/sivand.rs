use anyhow::{Context, Result, ensure};
use distract_core::{Gate, Sample, Scheme};
use distract_sources::{Entry, Position, parse_json};
use distract_store::Recorded;
use serde::Deserialize;

use super::great;
use super::reader::{EachRecord, Reader, is_text};
use crate::record::Record;

/// The reduction traces published with SIVAND, one in each file: the original, and the score of each step.
pub(super) struct Sivand;

impl Reader for Sivand {
    fn reads(&self, name: &str, named: bool) -> bool {
        named || is_text(name)
    }

    fn read(&self, entry: &mut Entry<'_>, each: EachRecord<'_>) -> Result<()> {
        let name = Entry::plain_name(&entry.name);
        let id = name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned();
        // The line being read, for a message.
        let mut line = 1;
        let record = entry.text()?.and_then(|text| {
            let (header, rest) =
                text.split_once("Trace of simplified code").context("there is no trace in this file")?;
            let before = header.matches('\n').count();
            let lines = rest.lines().enumerate().take_while(|(_, line)| !line.starts_with("Minimal simplified"));
            let steps = lines.filter(|(_, line)| line.starts_with('{')).map(|(index, text)| {
                line = (before + index + 1) as u64;
                text
            });
            let is_python = header.contains("Original sample:");
            let record = if is_python { python(&id, header, steps)? } else { java(&id, header, steps)? };
            ensure!(
                rest.contains("\nMinimal simplified"),
                "the trace is cut short: it does not end in a minimal program"
            );
            Ok(record)
        });
        each(Position::line(if record.is_ok() { 1 } else { line }), record)
    }

    fn uses_file_names(&self) -> bool {
        true
    }
}

fn java<'a>(id: &str, header: &str, steps: impl Iterator<Item = &'a str>) -> Result<Record> {
    #[derive(Deserialize)]
    struct Line {
        score: String,
        code: String,
        n_tokens: u32,
        n_pass: [u64; 3],
    }
    let field = |name: &str| {
        header.lines().find_map(|line| line.strip_prefix(name)).with_context(|| format!("there is no \"{name}\" line"))
    };
    let name = field("method_name = ")?.trim();
    // The header's score comes from another call to a noisy model. The first step's is the one that the trace used.
    let predicted = field("predict, score, loss = ")?.split(',').next().unwrap_or_default().trim();
    let mut trace = Vec::new();
    for line in steps {
        let Line { score, code, n_tokens, n_pass } = parse_json(line)?;
        let score = score.parse().context("the score is not a number")?;
        trace.push(Recorded {
            sample_id: id.into(),
            test: n_pass[0],
            units: n_tokens,
            code,
            label: predicted.into(),
            score,
        });
    }
    let original = trace.first().context("the trace has no steps")?;
    let by_char = original.units as usize == original.code.chars().count();
    let project = field("path = ").ok().and_then(|path| path.split("/test/").nth(1)?.split('/').next());
    let sample = Sample {
        sample_id: id.into(),
        code: original.code.clone(),
        label: Some(name.into()),
        group: project.map(str::to_owned),
        name: Some(name.into()),
        language: Some("java".into()),
        default_units: Some(if by_char { Scheme::Char } else { Scheme::Letters }),
        default_gate: Some(Gate::None),
        ..Sample::default()
    };
    Ok(Record { trace, ..sample.into() })
}

fn python<'a>(id: &str, header: &str, steps: impl Iterator<Item = &'a str>) -> Result<Record> {
    /// A step is four lines, each an object with one of these keys.
    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Line {
        Result { n_pass: [u64; 3] },
        Sample { source_tokens: Vec<String> },
        Position {},
        Prediction { error_location: f64 },
    }
    let original = header.lines().find(|line| line.starts_with('{')).context("there is no original sample")?;
    let sample = Sample { sample_id: id.into(), ..great::record(original)?.sample };
    let label = sample.label.clone().unwrap_or_default();
    let mut trace = Vec::new();
    let mut test = None;
    let mut tokens = None;
    for line in steps {
        match parse_json(line)? {
            Line::Result { n_pass } => test = Some(n_pass[0]),
            Line::Sample { source_tokens } => tokens = Some(source_tokens),
            Line::Position {} => {}
            Line::Prediction { error_location: score } => {
                let test = test.take().context("the step lacks its result")?;
                let tokens = tokens.take().context("the step lacks its sample")?;
                let units = tokens.len() as u32;
                let code = tokens.join(" ");
                trace.push(Recorded { sample_id: id.into(), test, units, code, label: label.clone(), score });
            }
        }
    }
    ensure!(!trace.is_empty(), "the trace has no steps");
    Ok(Record { trace, ..sample.into() })
}
