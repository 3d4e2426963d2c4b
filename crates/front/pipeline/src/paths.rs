//! Making a manifest's paths independent of where the command is run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use distract_ingest::Ingest;

use crate::{Manifest, Override};

pub(crate) fn resolve(manifest: &mut Manifest, overrides: &[Override]) -> Result<()> {
    let folder = manifest.folder.clone();
    let place = |key: &str, path: &str| {
        let path = PathBuf::from(expand(path).with_context(|| key.to_owned())?);
        // A path typed on the command line is usually one that the shell has just completed.
        let is_typed = overrides.iter().any(|change| key.starts_with(change.key()));
        let literal: PathBuf =
            path.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
        anyhow::Ok(if is_typed && literal.exists() { std::path::absolute(path)? } else { folder.join(path) })
    };
    let text = |path: &Path| path.to_string_lossy().into_owned();

    let ingest = manifest.settings_mut::<Ingest>();
    ingest.path = expand(&ingest.path).context("ingest.path")?;
    if !ingest.path.is_empty() && !ingest.path.contains("://") {
        ingest.path = text(&place("ingest.path", &ingest.path)?);
    }
    let Manifest { model, registry, .. } = manifest;
    model.url = model.url.as_deref().map(expand).transpose().context("model.url")?;
    for (key, setting) in [
        ("model.source", &mut model.source),
        ("model.config", &mut model.config),
        ("model.tokenizer", &mut model.tokenizer),
        ("model.base", &mut model.base),
    ] {
        // A server's name for its model may well be that of a file here.
        if model.url.is_some() && key == "model.source" {
            continue;
        }
        let Some(source) = setting.as_mut().filter(|source| *source != "replay" && !source.starts_with("builtin:"))
        else {
            continue;
        };
        let path = place(key, source)?;
        // Anything else may be a hub id or a URL.
        *source = if path.exists() || source.starts_with('.') { text(&path) } else { expand(source)? };
    }
    for (key, path) in model
        .watch
        .iter_mut()
        .map(|path| ("model.watch", path))
        .chain(model.findings.as_mut().map(|path| ("model.findings", path)))
        .chain(registry.sections.iter_mut().flat_map(|section| section.settings.paths()))
    {
        *path = place(key, &text(path))?;
    }
    Ok(())
}

/// Replaces a leading `~/` or `${VARIABLE}`.
fn expand(path: &str) -> Result<String> {
    if let Some((home, rest)) = std::env::home_dir().zip(path.strip_prefix("~/")) {
        return Ok(home.join(rest).to_string_lossy().into_owned());
    }
    let Some((name, rest)) = path.strip_prefix("${").and_then(|path| path.split_once('}')) else {
        return Ok(path.into());
    };
    let value = std::env::var(name).ok().filter(|value| !value.is_empty());
    let value = value
        .with_context(|| format!("the environment variable {name} is not set; set it, or give the path with --set"))?;
    let value = if value.contains("://") { value } else { std::path::absolute(value)?.to_string_lossy().into_owned() };
    Ok(value + rest)
}
