//! A user's records as one file, from which the same values are read back.
//!
//! CSV and Parquet need every column before the first row, and any record may bring a new one. So for those the
//! records go to a scratch file first, and memory holds only a few of them at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use distract_core::excerpt;
use distract_store::{ColumnTypes, bytes_in_hexadecimal, number_as_written};
use serde_json::{Map, Value};

use crate::FileFormat;
use crate::escape::{csv_writer, looks_like_formula, without_formula};
use crate::unfinished::{Unfinished, cannot_write};

const RECORDS_AT_ONCE: usize = 256;

type Record = Map<String, Value>;

/// What becomes of a CSV cell that a spreadsheet would run, such as one that starts with `@Override`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Formulas {
    Refuse,
    /// It gets an apostrophe, which a model would read.
    Escape,
    Keep,
}

pub struct DatasetFile {
    path: PathBuf,
    format: FileFormat,
    unfinished: Unfinished,
    /// JSON Lines: the file itself, or the scratch file.
    lines: BufWriter<File>,
    pub types: ColumnTypes,
    /// A CSV file's columns, as keys in their order.
    header: Record,
    formulas: Formulas,
    records: u64,
}

impl DatasetFile {
    pub fn create(path: &Path, format: FileFormat, formulas: Formulas) -> Result<Self> {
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
                formulas,
                records: 0,
            })
        };
        create().with_context(|| cannot_write(path))
    }

    pub fn write(&mut self, record: Record) -> Result<()> {
        self.records += 1;
        let line = match self.format {
            FileFormat::Parquet => {
                self.types.observe(&record);
                Value::Object(record).to_string()
            }
            FileFormat::JsonLines => json_text(&Value::Object(record)),
            FileFormat::Csv => {
                let mut cells = Record::new();
                self.add_cells(&mut cells, "", record)?;
                self.header.extend(cells.keys().map(|name| (name.clone(), Value::Null)));
                Value::Object(cells).to_string()
            }
        };
        writeln!(self.lines, "{line}").with_context(|| cannot_write(&self.path))
    }

    /// An object's members become columns such as `meta.project`, which is also how a manifest names them.
    fn add_cells(&self, cells: &mut Record, prefix: &str, record: Record) -> Result<()> {
        for (name, value) in record {
            let column = prefix.to_owned() + &name;
            let is_stand_in = bytes_in_hexadecimal(&value).or(number_as_written(&value)).is_some();
            let text = match value {
                Value::Null => String::new(),
                Value::String(text) => text,
                Value::Object(members) if !members.is_empty() && !is_stand_in => {
                    self.add_cells(cells, &format!("{column}."), members)?;
                    continue;
                }
                other => bytes_in_hexadecimal(&other).map_or_else(|| json_text(&other), String::from),
            };
            let earlier = cells.insert(self.cell(column.clone(), &column)?, self.cell(text, &column)?.into());
            ensure!(
                earlier.is_none(),
                "two columns would be called \"{}\" in CSV; write a .jsonl file",
                excerpt(&column, 80)
            );
        }
        Ok(())
    }

    fn cell(&self, text: String, column: &str) -> Result<String> {
        match self.formulas {
            _ if text.parse::<f64>().is_ok() => Ok(text),
            Formulas::Escape => Ok(without_formula(&text)),
            Formulas::Refuse if looks_like_formula(&text) => bail!(
                "record {} has `{}` in \"{}\", which a spreadsheet would run as a formula; write a .jsonl or .parquet \
                 file, or say what the CSV is for (csv_for= in Python): --csv-for training keeps every cell as it is, \
                 and --csv-for spreadsheet puts an apostrophe before such cells",
                self.records,
                excerpt(&text, 30),
                excerpt(column, 80)
            ),
            _ => Ok(text),
        }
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
    let cell = |value: Option<&Value>| value.and_then(Value::as_str).unwrap_or_default().to_owned();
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

/// With numbers as they were written, and bytes as text in hexadecimal.
fn json_text(value: &Value) -> String {
    if let Some(digits) = number_as_written(value) {
        return digits.into();
    }
    if let Some(digits) = bytes_in_hexadecimal(value) {
        return Value::from(digits).to_string();
    }
    let member = |(name, value): (&String, &Value)| format!("{}:{}", Value::from(name.as_str()), json_text(value));
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(json_text).collect::<Vec<_>>().join(",")),
        Value::Object(members) => format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(",")),
        _ => value.to_string(),
    }
}
