//! The files that a command names, and which of them have changed.
//!
//! An argument may as well be a log as weights, and nothing in its name tells. But only what the command writes
//! changes while it runs. So such a file is noted, and is not watched from then on.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use distract_core::Digest;
use serde::{Deserialize, Serialize};

/// A folder with more files is a cache or a dataset, and too slow to look through.
const MOST_FILES_IN_FOLDER: usize = 2_000;

/// What changes when a file is written, and is quick to learn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

/// The files at one moment, by their paths from the command's folder.
#[derive(Debug, Clone)]
pub struct Stamps(BTreeMap<String, Stamp>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Watched {
    /// A file that cannot be read has no digest.
    files: BTreeMap<String, (Stamp, Option<Digest>)>,
    /// The files that the command writes, and the folders in which it makes new ones.
    written: BTreeSet<String>,
}

impl Watched {
    /// The files as they are now. `folder` is where the command runs.
    pub fn of(words: &[String], folder: &Path) -> Self {
        let read = |(name, stamp): (String, Stamp)| {
            let digest = Digest::of_file(&folder.join(&name)).ok();
            (name, (stamp, digest))
        };
        Self { files: Stamps::of(words, folder).0.into_iter().map(read).collect(), written: BTreeSet::new() }
    }

    pub fn stamps(&self) -> Stamps {
        Stamps(self.files.iter().map(|(name, (stamp, _))| (name.clone(), stamp.clone())).collect())
    }

    /// The files that have been changed, added or removed, but for the command's own.
    pub fn changed(&self, words: &[String], folder: &Path) -> Vec<String> {
        self.differences(&Self::of(words, folder))
    }

    /// The same, at the moment when `later` was made.
    pub fn differences(&self, later: &Self) -> Vec<String> {
        let names: BTreeSet<&String> = later.files.keys().chain(self.files.keys()).collect();
        let has_changed = |name: &&String| match (self.files.get(*name), later.files.get(*name)) {
            (Some((_, then)), Some((_, now))) => then != now,
            (None, _) => !self.written.contains(parent_of(name)),
            (_, None) => true,
        };
        names.into_iter().filter(|name| !self.written.contains(*name)).filter(has_changed).cloned().collect()
    }

    /// Takes all that has changed since the command was started for its own writing. Says whether any is news.
    pub fn note_writes(&mut self, words: &[String], folder: &Path, at_start: &Stamps) -> bool {
        let now = Stamps::of(words, folder).0;
        let known = self.written.len();
        for name in now.keys().chain(at_start.0.keys()).filter(|name| now.get(*name) != at_start.0.get(*name)) {
            self.written.insert(name.clone());
            if !at_start.0.contains_key(name) && !arguments(words).any(|argument| argument == name) {
                self.written.insert(parent_of(name).into());
            }
        }
        self.written.len() > known
    }
}

fn parent_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Each word that could be a path, such as `FILE` in `--weights=FILE`.
fn arguments(words: &[String]) -> impl Iterator<Item = &str> {
    words.iter().skip(1).flat_map(|word| [word.as_str()].into_iter().chain(word.split_once('=').map(|(_, it)| it)))
}

impl Stamps {
    pub fn of(words: &[String], folder: &Path) -> Self {
        let mut pending: Vec<PathBuf> = arguments(words).map(PathBuf::from).collect();
        let modules = words.windows(2).filter(|pair| pair[0] == "-m");
        pending.extend(modules.flat_map(|pair| places_of_module(Path::new(""), &pair[1])));
        let mut stamps = BTreeMap::new();
        let mut seen = BTreeSet::new();
        while let Some(path) = pending.pop() {
            // `/dev/stderr` is a file if ours is, and `.` holds the manifest and the runs as well.
            let is_too_wide = || {
                let both = folder.canonicalize().ok().zip(folder.join(&path).canonicalize().ok());
                both.is_none_or(|(folder, named)| folder.starts_with(named))
            };
            if path.starts_with("/dev/fd")
                || path.parent() == Some(Path::new("/dev"))
                || !seen.insert(path.clone())
                || is_too_wide()
            {
                continue;
            }
            for (file, stamp) in files_under(folder, &path).unwrap_or_default() {
                if file.extension().is_some_and(|extension| extension == "py") {
                    pending.extend(imported_by(folder, &file));
                }
                stamps.insert(file.to_string_lossy().into_owned(), stamp);
            }
        }
        Self(stamps)
    }
}

/// The file itself, or those in the folder. `None` if they are too many.
fn files_under(folder: &Path, path: &Path) -> Option<Vec<(PathBuf, Stamp)>> {
    let mut files = Vec::new();
    let mut pending = vec![path.to_owned()];
    // The count also ends a circle of links.
    for _ in 0..=MOST_FILES_IN_FOLDER {
        let Some(path) = pending.pop() else { return Some(files) };
        let place = folder.join(&path);
        let Ok(facts) = place.metadata() else { continue };
        if facts.is_file() {
            files.push((path, Stamp { bytes: facts.len(), modified: facts.modified().ok() }));
        } else if facts.is_dir() && !place.join(".locks/run").exists() {
            // Neither a run's folder nor what tools hide is the model's.
            let names = fs::read_dir(place).into_iter().flatten().flatten().map(|entry| entry.file_name());
            let shown = names.filter(|name| !name.as_encoded_bytes().starts_with(b".") && name != "__pycache__");
            pending.extend(shown.map(|name| path.join(name)));
        }
    }
    None
}

/// Where the modules that a Python script imports would lie, if they are its neighbours.
fn imported_by(folder: &Path, script: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(folder.join(script)).unwrap_or_default();
    let beside = script.parent().unwrap_or(Path::new(""));
    let lines =
        text.lines().map(str::trim_start).filter(|line| line.starts_with("import ") || line.starts_with("from "));
    let mut places = Vec::new();
    for line in lines {
        let (package, names) = line.split_once("import ").unwrap_or_default();
        let package = package.trim_start_matches("from ").trim();
        places.extend(places_of_module(beside, package));
        for name in names.split(',').filter_map(|name| name.trim_start_matches([' ', '(']).split([' ', ')']).next()) {
            places.extend(places_of_module(beside, &format!("{package}.{name}")));
        }
    }
    places
}

fn places_of_module(beside: &Path, module: &str) -> [PathBuf; 2] {
    let path = beside.join(module.split('.').collect::<PathBuf>());
    [path.with_extension("py"), path.join("__init__.py")]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_command_reads_is_watched_and_what_it_writes_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let write = |name: &str, text: &str| {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), text).unwrap();
        };
        let read = ["head.bin", "lib/rules.py", "saved/deep/weights", "util.py"];
        read.iter().chain(&["log.txt", "other.py"]).for_each(|name| write(name, "1"));
        write("model.py", "import os, util as u\nfrom lib import rules\n");
        let words = ["python3", "model.py", "saved", "--head=head.bin", "log.txt", "logs", ".", ""].map(String::from);
        let mut watched = Watched::of(&words, folder);

        write("log.txt", "12");
        write("logs/monday", "");
        assert!(watched.note_writes(&words, folder, &watched.stamps()));
        for name in ["log.txt", "logs/tuesday", "other.py", "saved/.lock", "head.bin"] {
            write(name, if name == "head.bin" { "1" } else { "123" });
        }
        assert_eq!(watched.changed(&words, folder), [""; 0]);
        read.iter().for_each(|name| write(name, "2"));
        assert_eq!(watched.changed(&words, folder), read);
    }
}
