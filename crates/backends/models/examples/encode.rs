//! Encodes a corpus for the training scripts: `encode FOLDER RECORDS OUTPUT`.
//!
//! FOLDER holds a `config.json`. If it has no `vocabulary.json`, one is counted from the first records and written
//! there. Each line of RECORDS has `code` or `tokens`, and `candidates` or `name` where the model needs them.
//! `OUTPUT.rows` gets every record's rows as little-endian `u32`, and `OUTPUT.index` a JSON list for each record: its
//! row count, then the ids of its name. A record that the model cannot read has no rows.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use distract_core::{Query, UnitIndex};
use distract_models::features::{
    CTokens, Counts, Misuse, SplitContexts, Symbols, Table, TableSize, Vocabulary, WholeContexts,
};
use serde::Deserialize;

/// The corpora are shuffled, so this many records show which symbols are common.
const COUNTED_RECORDS: usize = 50_000;

#[derive(Deserialize)]
struct Config {
    #[serde(flatten)]
    featuriser: Featuriser,
    #[serde(default)]
    vocabulary: BTreeMap<Table, TableSize>,
}

#[derive(Deserialize)]
#[serde(tag = "architecture", content = "features")]
enum Featuriser {
    #[serde(rename = "vuln-rnn", alias = "vuln-cnn")]
    C(CTokens),
    #[serde(rename = "varmisuse-rnn", alias = "varmisuse-transformer")]
    Misuse(Misuse),
    #[serde(rename = "code2vec")]
    Whole(WholeContexts),
    #[serde(rename = "code2seq")]
    Split(SplitContexts),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    code: Option<String>,
    tokens: Vec<String>,
    candidates: Vec<UnitIndex>,
    name: Option<String>,
}

struct Encoded {
    /// The row count, then the ids of the name.
    index_entry: Vec<u32>,
    ids: Vec<u32>,
}

fn encode(featuriser: &Featuriser, record: Record, symbols: &mut impl Symbols) -> Encoded {
    let code = record.code.unwrap_or_else(|| record.tokens.join(" "));
    let kept: Vec<UnitIndex> = (0..record.tokens.len() as UnitIndex).collect();
    let query = Query {
        code: &code,
        units: record.tokens.iter().map(String::as_str).collect(),
        kept: &kept,
        candidates: &record.candidates,
        name: record.name.as_deref(),
        ..Query::default()
    };
    let name = query.name.unwrap_or_default();
    let (rows, label) = match featuriser {
        Featuriser::C(features) => (features.encode(&query, symbols), Vec::new()),
        Featuriser::Misuse(features) => (features.encode(&query, symbols).map(|input| input.rows), Vec::new()),
        Featuriser::Whole(features) => (features.encode(&query, symbols), vec![WholeContexts::label(name, symbols)]),
        Featuriser::Split(features) => (features.encode(&query, symbols), features.label(name, symbols)),
    };
    let mut index_entry = vec![rows.as_ref().map_or(0, |rows| rows.len() as u32)];
    index_entry.extend(label);
    Encoded { index_entry, ids: rows.map(|rows| rows.ids).unwrap_or_default() }
}

fn records(path: &str) -> Result<impl Iterator<Item = Result<Record>>> {
    let lines = BufReader::new(File::open(path).with_context(|| format!("cannot read {path}"))?).lines();
    Ok(lines
        .zip(1..)
        .map(move |(line, number)| serde_json::from_str(&line?).with_context(|| format!("{path} line {number}"))))
}

fn write(file: &mut impl Write, numbers: &[u32]) -> Result<()> {
    Ok(numbers.iter().try_for_each(|number| file.write_all(&number.to_le_bytes()))?)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, corpus, output] = &arguments[..] else { bail!("usage: encode FOLDER RECORDS OUTPUT") };
    let config = Path::new(folder).join("config.json");
    let listed = Path::new(folder).join("vocabulary.json");
    let config: Config =
        serde_json::from_slice(&fs::read(&config).with_context(|| format!("cannot read {config:?}"))?)?;
    if !listed.exists() {
        let mut counts = Counts::default();
        for record in records(corpus)?.take(COUNTED_RECORDS) {
            encode(&config.featuriser, record?, &mut counts);
        }
        fs::write(&listed, serde_json::to_string(&counts.into_vocabulary(&config.vocabulary))? + "\n")?;
    }
    let vocabulary: Vocabulary = serde_json::from_slice(&fs::read(&listed)?)?;

    let mut rows = BufWriter::new(File::create(format!("{output}.rows"))?);
    let mut index = Vec::new();
    for record in records(corpus)? {
        let Encoded { index_entry, ids } = encode(&config.featuriser, record?, &mut &vocabulary);
        index.push(index_entry);
        write(&mut rows, &ids)?;
    }
    rows.flush()?;
    // The index comes last, so that its presence means that the rows are complete.
    Ok(fs::write(format!("{output}.index"), serde_json::to_vec(&index)?)?)
}
