//! The files: one for each shard, to which lines are only ever added.
//!
//! A line is a checksum and then JSON. The first lists the shard's samples, and each other is an answer. A line that
//! was cut short or damaged is passed over, and its question is asked again.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use distract_core::{Answer, Digest, Prediction};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What is written survives our process at once, and a failure of the machine after this long.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

/// A key, with a label, score and target score, or with a reason and the units that fit.
#[derive(Serialize, Deserialize)]
enum Entry {
    #[serde(rename = "p")]
    Prediction(u128, String, f64, Option<f64>),
    #[serde(rename = "i")]
    Invalid(u128, String, Option<u32>),
}

/// All of a model's files.
pub(crate) struct Logs {
    folder: PathBuf,
    files: Vec<PathBuf>,
    /// Sorted. A sample may be in several files, since another `ingest.sample` puts it in another shard.
    mentions: Vec<Mention>,
}

/// A file is about a sample.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    /// From [`sample_key`].
    sample: u64,
    /// An index into `Logs::files`.
    file: u32,
}

/// One shard's answers.
pub(crate) struct Log {
    path: PathBuf,
    known: FxHashMap<u128, Answer>,
    /// What must come before the first new answer: the list of samples, or the end of a line that was cut short.
    preamble: Vec<u8>,
    unwritten: Vec<u8>,
    file: Option<File>,
    synced: Instant,
}

fn sample_key(sample: &str) -> u64 {
    Digest::key(sample.as_bytes()) as u64
}

fn checksum(json: &[u8]) -> String {
    format!("{:08x} ", Digest::key(json) as u32)
}

fn write_line(bytes: &mut Vec<u8>, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(value)?;
    bytes.extend([checksum(&json).as_bytes(), &json, b"\n"].into_iter().flatten());
    Ok(())
}

fn read_line<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (stated, json) = line.trim_ascii_end().split_at_checked(9)?;
    if stated != checksum(json).as_bytes() {
        return None;
    }
    serde_json::from_slice(json).ok()
}

/// Adds a file's answers to `known`.
fn read_answers(bytes: &[u8], known: &mut FxHashMap<u128, Answer>) {
    for entry in bytes.split(|&byte| byte == b'\n').filter_map(read_line::<Entry>) {
        match entry {
            Entry::Prediction(key, label, score, target_score) => {
                known.insert(key, Answer::Prediction(Prediction { label, score, target_score }));
            }
            Entry::Invalid(key, reason, fits) => {
                known.insert(key, Answer::Invalid { reason, fits });
            }
        }
    }
}

fn or_empty<T: Default>(result: io::Result<T>, path: &Path) -> Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        result => result.with_context(|| format!("cannot read {}", path.display())),
    }
}

impl Logs {
    pub(crate) fn list(folder: &Path) -> Result<Self> {
        let listing = fs::read_dir(folder).and_then(|listing| listing.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = or_empty(listing, folder)?;
        files.sort();
        let mut mentions = Vec::new();
        for (number, path) in (0..).zip(&files) {
            let mut line = Vec::new();
            or_empty(File::open(path).and_then(|file| BufReader::new(file).read_until(b'\n', &mut line)), path)?;
            let samples: Vec<u64> = read_line(&line).unwrap_or_default();
            mentions.extend(samples.into_iter().map(|sample| Mention { sample, file: number }));
        }
        mentions.sort_unstable();
        Ok(Self { folder: folder.into(), files, mentions })
    }

    fn files_about(&self, sample: u64) -> impl Iterator<Item = &PathBuf> {
        let first = self.mentions.partition_point(|mention| mention.sample < sample);
        let own = self.mentions[first..].iter().take_while(move |mention| mention.sample == sample);
        own.map(move |mention| &self.files[mention.file as usize])
    }

    pub(crate) fn open(&self, samples: &[&str]) -> Result<Log> {
        let samples: Vec<u64> = samples.iter().map(|sample| sample_key(sample)).collect();
        let path = self.folder.join(format!("{}.log", Digest::of(&samples)?.short()));
        let files = samples.iter().flat_map(|&sample| self.files_about(sample));
        let mut others: Vec<&PathBuf> = files.filter(|file| **file != path).collect();
        others.sort();
        others.dedup();

        let mut known = FxHashMap::default();
        let mut preamble = Vec::new();
        let own = or_empty(fs::read(&path), &path)?;
        match own.last() {
            None => write_line(&mut preamble, &samples)?,
            Some(b'\n') => {}
            Some(_) => preamble.push(b'\n'),
        }
        for file in others {
            read_answers(&or_empty(fs::read(file), file)?, &mut known);
        }
        read_answers(&own, &mut known);
        Ok(Log { path, known, preamble, unwritten: Vec::new(), file: None, synced: Instant::now() })
    }
}

impl Log {
    pub(crate) fn get(&self, key: u128) -> Option<Answer> {
        self.known.get(&key).cloned()
    }

    pub(crate) fn add(&mut self, key: u128, answer: &Answer) -> Result<()> {
        self.known.insert(key, answer.clone());
        let entry = match answer.clone() {
            Answer::Prediction(Prediction { label, score, target_score }) => {
                Entry::Prediction(key, label, score, target_score)
            }
            Answer::Invalid { reason, fits } => Entry::Invalid(key, reason, fits),
        };
        self.unwritten.append(&mut self.preamble);
        write_line(&mut self.unwritten, &entry)
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        self.write().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn write(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
                self.file.insert(File::options().create(true).append(true).open(&self.path)?)
            }
        };
        file.write_all(&self.unwritten)?;
        self.unwritten.clear();
        if self.synced.elapsed() >= SYNC_INTERVAL {
            file.sync_data()?;
            self.synced = Instant::now();
        }
        Ok(())
    }
}
