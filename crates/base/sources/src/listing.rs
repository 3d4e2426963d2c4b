//! The files in a folder, or that a glob matches.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use distract_store::{Run, StageRecord};

pub(crate) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

pub(crate) struct Listing {
    /// The folder below which the files are named.
    pub(crate) root: PathBuf,
    pub(crate) files: Vec<PathBuf>,
    /// Whether the user named the files, and not a folder that may hold others too.
    pub(crate) named: bool,
}

impl Listing {
    pub(crate) fn of_file(path: &Path) -> Self {
        Self { root: path.parent().unwrap_or(path).to_owned(), files: vec![path.to_owned()], named: true }
    }

    pub(crate) fn of_folder(folder: &Path) -> Result<Self> {
        Ok(Self { root: folder.to_owned(), files: walk(folder)?, named: false })
    }

    pub(crate) fn of_glob(pattern: &str) -> Result<Self> {
        let mut listing = Self { root: literal_start(pattern), files: Vec::new(), named: true };
        for pattern in alternatives(pattern) {
            let before = listing.files.len();
            for path in matches(&pattern)? {
                if path.is_dir() {
                    listing.named = false;
                    listing.files.extend(walk(&path)?);
                } else {
                    listing.files.push(path);
                }
            }
            ensure!(listing.files.len() > before, "no file matches {pattern}");
        }
        listing.files.sort();
        listing.files.dedup();
        Ok(listing)
    }

    /// Whether the glob matches a file, or a folder that it lies in. The file's path is absolute, and has no links.
    pub(crate) fn would_match(pattern: &str, file: &Path) -> Result<bool> {
        let root = literal_start(pattern);
        let Ok(below_root) = file.strip_prefix(Path::new(".").join(&root).canonicalize()?) else { return Ok(false) };
        let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
        for pattern in alternatives(&Path::new(pattern).strip_prefix(&root)?.to_string_lossy()) {
            let pattern = glob::Pattern::new(&pattern)?;
            if below_root.ancestors().any(|path| pattern.matches_path_with(path, options)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The folders before a glob's first wildcard.
fn literal_start(pattern: &str) -> PathBuf {
    let is_literal = |part: &Component<'_>| !part.as_os_str().to_string_lossy().contains(WILDCARDS);
    Path::new(pattern).components().take_while(is_literal).collect()
}

/// Leaves out what runs have written, unless the pattern matches nothing else and so must mean it.
fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
    let found = glob::glob_with(pattern, options).with_context(|| format!("{pattern} is not a valid glob"))?;
    let found: Vec<PathBuf> = found.collect::<Result<_, _>>()?;
    let (results, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| path.ancestors().any(is_result));
    Ok(if others.is_empty() { results } else { others })
}

/// The patterns that `{a,b}` stands for, as in a shell. Each must match a file, or a mistyped one would silently drop
/// a part of the dataset. A matcher with braces of its own, such as globset, cannot say which of them matched.
fn alternatives(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.into()] };
    let Some((choices, after)) = rest.split_once('}') else { return vec![pattern.into()] };
    choices.split(',').flat_map(|choice| alternatives(&[before, choice, after].concat())).collect()
}

/// Whether this is a stage's folder in one of our runs, or that run's record.
fn is_result(path: &Path) -> bool {
    let looks_like_ours = path.ends_with(Run::FILE) || path.join(StageRecord::FILE).is_file();
    looks_like_ours && path.parent().is_some_and(is_run)
}

/// Other programs write a `run.json` too, so its contents decide.
fn is_run(folder: &Path) -> bool {
    let record = distract_store::Folder::at(folder).read_json::<serde_json::Value>(Run::FILE);
    matches!(record, Ok(Some(record)) if record["format"].is_u64())
}

/// Leaves out hidden files, what runs have written, and in a git repository what it ignores.
fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).git_ignore(folder.join(".git").exists()).follow_links(true);
    walk.filter_entry(|entry| !is_result(entry.path()));
    let mut files = Vec::new();
    for entry in walk.sort_by_file_path(Path::cmp).build() {
        let entry = match entry {
            // A broken link matters only if it is one of the files that are read.
            Err(ignore::Error::WithPath { path, .. }) if path.is_symlink() && !path.exists() => {
                files.push(path);
                continue;
            }
            entry => entry.with_context(|| format!("cannot list {}", folder.display()))?,
        };
        if entry.file_type().is_some_and(|kind| kind.is_file()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
