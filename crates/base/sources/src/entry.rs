use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::lines::{Lines, MAX_RECORD_BYTES, damaged, record_text};

/// One file, on disk or in an archive. Its contents can be read once.
pub struct Entry<'a> {
    /// Its path below the one that the user gave, which does not change when the data is moved.
    pub name: String,
    /// Its full path, for messages.
    pub place: String,
    /// Whether the user named this very file.
    pub named: bool,
    pub(crate) path: Option<&'a Path>,
    pub(crate) raw: &'a mut dyn Read,
}

/// A text whose start can be examined before it is read.
pub(crate) struct Preview<'a> {
    pub(crate) start: Vec<u8>,
    pub(crate) whole: Box<dyn Read + 'a>,
}

impl Entry<'_> {
    /// A file's own name, without its folders or compression suffix.
    pub fn plain_name(name: &str) -> &str {
        let name = name.rsplit('/').next().unwrap_or(name);
        let is_compression = |suffix: &str| ["gz", "xz", "zst", "bz2"].contains(&suffix.to_lowercase().as_str());
        match name.rsplit_once('.') {
            Some((plain, suffix)) if is_compression(suffix) => plain,
            _ => name,
        }
    }

    /// The extension of [`Self::plain_name`], in lower case.
    pub fn extension(name: &str) -> String {
        Self::plain_name(name).rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
    }

    /// The contents, decompressed, and as UTF-8 without a byte order mark.
    pub fn reader(&mut self) -> Result<impl Read + '_> {
        let bytes = decompressed(&self.name, self.raw)?;
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
    }

    pub fn lines(&mut self) -> Result<Lines<'_>> {
        let place = self.place.clone();
        Ok(Lines::new(place, Box::new(self.reader()?)))
    }

    /// The whole file as one record, with `\n` for line ends. The inner error is the record's own fault.
    pub fn text(&mut self) -> Result<Result<String>> {
        let mut bytes = Vec::new();
        let read = self.reader()?.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes);
        read.with_context(|| format!("cannot read {}", self.place))?;
        let with_plain_line_ends =
            |text: String| if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
        Ok(record_text(bytes).map(with_plain_line_ends))
    }

    /// Whether the contents start as a Parquet file does, whatever the file is called.
    pub fn is_parquet(&mut self) -> bool {
        starts_as_parquet(self.raw)
    }

    pub(crate) fn preview(&mut self) -> Result<Preview<'_>> {
        let place = self.place.clone();
        let mut rest = self.reader()?;
        let mut start = Vec::new();
        rest.by_ref().take(1 << 16).read_to_end(&mut start).with_context(|| damaged(&place, 0))?;
        Ok(Preview { whole: Box::new(Cursor::new(start.clone()).chain(rest)), start })
    }

    /// Whether it is a file of its own, and not in an archive.
    pub fn is_on_disk(&self) -> bool {
        self.path.is_some()
    }

    /// The contents as a file, since a reader of Parquet must seek. One that is on disk can be had again.
    pub fn parquet_file(&mut self) -> Result<File> {
        let mut file = match self.path {
            Some(path) => File::open(path)?,
            None => temporary_copy(self.raw)?,
        };
        // In a name such as `a.parquet.gz`, the suffix often tells only how the columns are compressed.
        let is_ready = starts_as_parquet(&mut file) || self.name.ends_with(Self::plain_name(&self.name));
        file.rewind()?;
        if is_ready { Ok(file) } else { temporary_copy(&mut decompressed(&self.name, &mut file)?) }
    }
}

fn starts_as_parquet(contents: &mut dyn Read) -> bool {
    let mut start = [0; 4];
    contents.read_exact(&mut start).is_ok() && &start == b"PAR1"
}

fn temporary_copy(contents: &mut dyn Read) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(contents, &mut file)?;
    file.rewind()?;
    Ok(file)
}

pub(crate) fn decompressed<'a>(name: &str, raw: &'a mut dyn Read) -> Result<Box<dyn Read + 'a>> {
    Ok(match name.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "gz" | "tgz" => Box::new(flate2::read::MultiGzDecoder::new(raw)),
        "xz" | "txz" => Box::new(liblzma::read::XzDecoder::new_multi_decoder(raw)),
        "bz2" => Box::new(bzip2::read::MultiBzDecoder::new(raw)),
        "zst" => Box::new(zstd::Decoder::new(raw)?),
        _ => Box::new(raw),
    })
}
