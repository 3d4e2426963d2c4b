//! A user's records as one file, from which the same values are read back.
//!
//! CSV and Parquet need every column before the first row, and any record may bring a new one. So for those the
//! records go to a scratch file first, and memory holds only a few of them at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use distract_store::{ColumnTypes, bytes_in_hexadecimal};
use serde_json::{Map, Value};

use crate::FileFormat;
use crate::escape::{csv_writer, looks_like_formula};
use crate::unfinished::{Unfinished, cannot_write};

const RECORDS_AT_ONCE: usize = 256;

type Record = Map<String, Value>;

pub struct DatasetFile {
    path: PathBuf,
    format: FileFormat,
    unfinished: Unfinished,
    /// JSON Lines: the file itself, or the scratch file.
    lines: BufWriter<File>,
    pub types: ColumnTypes,
    /// A CSV file's columns, as keys in their order.
    header: Record,
    formulas: u64,
}

impl DatasetFile {
    pub fn create(path: &Path, format: FileFormat) -> Result<Self> {
        let create = || {
            let unfinished = Unfinished::create(path)?;
            let file = if format == FileFormat::JsonLines { unfinished.file()? } else { unfinished.scratch_file()? };
            anyhow::Ok(Self {
                path: path.into(),
                format,
                unfinished,
                lines: BufWriter::new(file),
                types: ColumnTypes::default(),
                header: Record::new(),
                formulas: 0,
            })
        };
        create().with_context(|| cannot_write(path))
    }

    pub fn write(&mut self, mut record: Record) -> Result<()> {
        match self.format {
            FileFormat::Parquet => self.types.observe(&record),
            FileFormat::JsonLines => record.values_mut().for_each(spell_bytes),
            FileFormat::Csv => {
                record = flattened(record);
                self.header.extend(record.keys().map(|name| (name.clone(), Value::Null)));
                let texts = record.values().filter_map(Value::as_str).filter(|text| text.parse::<f64>().is_err());
                self.formulas += texts.filter(|text| looks_like_formula(text)).count() as u64;
            }
        }
        writeln!(self.lines, "{}", Value::Object(record)).with_context(|| cannot_write(&self.path))
    }

    /// The cells of a CSV file that a spreadsheet would run. They cannot be made harmless as those of our own tables
    /// are, since a model would then read the apostrophe.
    pub fn formulas(&self) -> u64 {
        self.formulas
    }

    pub fn finish(self) -> Result<()> {
        let Self { path, format, unfinished, lines, types, header, .. } = self;
        let finish = || {
            let scratch = lines.into_inner().map_err(|failure| failure.into_error())?;
            match format {
                FileFormat::JsonLines => {}
                FileFormat::Csv => write_csv(scratch, &header, unfinished.file()?)?,
                FileFormat::Parquet => {
                    let mut writer = types.writer(unfinished.file()?)?;
                    read_back(scratch, &mut |records| writer.write(records))?;
                    writer.finish()?;
                }
            }
            unfinished.finish()
        };
        finish().with_context(|| cannot_write(&path))
    }
}

fn write_csv(scratch: File, header: &Record, file: File) -> Result<()> {
    let cell = |value: Option<&Value>| match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    let mut writer = csv_writer(file);
    writer.write_record(header.keys())?;
    read_back(scratch, &mut |records| {
        let mut write = |record: &Record| writer.write_record(header.keys().map(|name| cell(record.get(name))));
        Ok(records.iter().try_for_each(&mut write)?)
    })?;
    Ok(writer.flush()?)
}

fn read_back(mut scratch: File, each: &mut dyn FnMut(Vec<Record>) -> Result<()>) -> Result<()> {
    scratch.rewind()?;
    let mut records = Vec::new();
    for line in BufReader::new(scratch).lines() {
        records.push(serde_json::from_str(&line?)?);
        if records.len() == RECORDS_AT_ONCE {
            each(std::mem::take(&mut records))?;
        }
    }
    if records.is_empty() { Ok(()) } else { each(records) }
}

fn spell_bytes(value: &mut Value) {
    if let Some(digits) = bytes_in_hexadecimal(value) {
        *value = digits.into();
    }
}

/// An object's members become columns such as `meta.project`, which is also how a manifest names them.
fn flattened(record: Record) -> Record {
    let mut flat = Record::new();
    for (name, mut value) in record {
        spell_bytes(&mut value);
        match value {
            Value::Object(members) if !members.is_empty() => {
                flat.extend(flattened(members).into_iter().map(|(inner, value)| (format!("{name}.{inner}"), value)));
            }
            other => flat.extend([(name, other)]),
        }
    }
    flat
}
