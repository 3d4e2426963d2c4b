//! A table of any length as one file, with its text kept whole.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use distract_store::{Kind, ParquetWriter};
use serde_json::{Map, Value};

use crate::escape::{csv_writer, without_formula};
use crate::unfinished::{Unfinished, cannot_write};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileFormat {
    Csv,
    JsonLines,
    Parquet,
}

impl FileFormat {
    /// `None` unless the extension is `csv`, `jsonl` or `parquet`.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Some(Self::Csv),
            "jsonl" => Some(Self::JsonLines),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct FileColumn {
    pub name: String,
    pub kind: Kind,
}

enum Encoder {
    Csv(Box<csv::Writer<File>>),
    JsonLines(BufWriter<File>),
    Parquet(Box<ParquetWriter>),
}

/// It appears in [`finish`](Self::finish), so a failure leaves no half of a table.
pub struct TableFile {
    path: PathBuf,
    names: Vec<String>,
    encoder: Encoder,
    unfinished: Unfinished,
}

impl TableFile {
    pub fn create(path: &Path, format: FileFormat, columns: &[FileColumn]) -> Result<Self> {
        let create = || {
            let unfinished = Unfinished::create(path)?;
            let file = unfinished.file()?;
            let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
            let encoder = match format {
                FileFormat::Csv => {
                    let mut writer = csv_writer(file);
                    writer.write_record(names.iter().map(|name| without_formula(name)))?;
                    Encoder::Csv(writer.into())
                }
                FileFormat::JsonLines => Encoder::JsonLines(BufWriter::new(file)),
                FileFormat::Parquet => {
                    let columns = columns.iter().map(|column| (column.name.as_str(), column.kind));
                    Encoder::Parquet(ParquetWriter::new(file, columns)?.into())
                }
            };
            anyhow::Ok(Self { path: path.into(), names, encoder, unfinished })
        };
        create().with_context(|| cannot_write(path))
    }

    /// Each row has one value for each column.
    pub fn write(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        ensure!(rows.iter().all(|row| row.len() == self.names.len()), "a row has not one value for each column");
        self.encode(rows).with_context(|| cannot_write(&self.path))
    }

    fn encode(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        let record = |row: Vec<Value>| -> Map<String, Value> { self.names.iter().cloned().zip(row).collect() };
        match &mut self.encoder {
            Encoder::Csv(writer) => {
                for row in rows {
                    writer.write_record(row.iter().map(csv_cell))?;
                }
            }
            Encoder::JsonLines(writer) => {
                for row in rows {
                    writeln!(writer, "{}", Value::Object(record(row)))?;
                }
            }
            Encoder::Parquet(writer) => writer.write(&rows.into_iter().map(record).collect::<Vec<_>>())?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let Self { path, encoder, unfinished, .. } = self;
        let finish = || {
            match encoder {
                Encoder::Csv(mut writer) => writer.flush()?,
                Encoder::JsonLines(mut writer) => writer.flush()?,
                Encoder::Parquet(writer) => writer.finish()?,
            }
            unfinished.finish()
        };
        finish().with_context(|| cannot_write(&path))
    }
}

pub(crate) fn csv_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => without_formula(text),
        other => other.to_string(),
    }
}
