//! `distract init`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use distract_library::Manifest;

const MANIFEST: &str = "distract.toml";
const SCHEMA: &str = "distract.schema.json";

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Example {
    /// A built-in model that names 36 Java methods. It needs no network
    Methods,
    /// A published vulnerability detector on Devign's C functions. Its first run downloads 9 MB
    Devign,
}

/// `methods` is the dataset of `Example::Methods`, as JSON Lines.
pub(crate) fn init(folder: &Path, example: Example, methods: &str) -> Result<()> {
    let name = std::path::absolute(folder)?
        .file_name()
        .map_or("demo".into(), |name| name.to_string_lossy().replace('\\', " "));
    // JSON spells a string as TOML does.
    let name = serde_json::to_string(&name)?;
    let (study, dataset) = match example {
        Example::Methods => (include_str!("init/methods.toml"), Some(("methods.jsonl", methods))),
        // A copy of pipelines/devign.toml, since a packaged crate holds only its own files. A test keeps them equal.
        Example::Devign => (include_str!("init/devign.toml"), None),
    };
    let manifest = format!("#:schema ./{SCHEMA}\nname = {name}  # results go to runs/ under this name\n\n{study}");
    let schema = format!("{:#}\n", Manifest::schema());
    let files = dataset.into_iter().chain([(SCHEMA, schema.as_str()), (MANIFEST, manifest.as_str())]);
    let files: Vec<_> = files.map(|(name, text)| (folder.join(name), text)).collect();
    for (path, _) in files.iter().rev() {
        ensure!(path.symlink_metadata().is_err(), "{} exists; choose another folder", path.display());
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for (path, text) in &files {
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(writeln!(io::stdout(), "wrote {}; give it to `distract run`", folder.join(MANIFEST).display())?)
}
