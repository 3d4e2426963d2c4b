//! Cuts Java files into methods for the training scripts: `methods FILES OUTPUT`.
//!
//! Each line of FILES is a JSON object with a `path` and its `code`. Each line of OUTPUT has a method's `path`, `name`
//! and `code`.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};

use anyhow::{Context, Result, bail};
use distract_syntax::{Language, functions};
use serde::Deserialize;

#[derive(Deserialize)]
struct Source {
    path: String,
    code: String,
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [files, output] = &arguments[..] else { bail!("usage: methods FILES OUTPUT") };
    let java = Language::named("java")?;
    let mut output = BufWriter::new(File::create(output)?);
    for line in BufReader::new(File::open(files).with_context(|| format!("cannot read {files}"))?).lines() {
        let Source { path, code } = serde_json::from_str(&line?)?;
        match functions(java, &code) {
            Ok(methods) => methods.into_iter().try_for_each(|method| {
                writeln!(output, "{}", serde_json::json!({"path": path, "name": method.name, "code": method.code}))
            })?,
            Err(error) => eprintln!("skipping {path}: {error}"),
        }
    }
    Ok(output.flush()?)
}
