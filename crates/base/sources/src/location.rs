use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use distract_core::Digest;
use distract_download::{cached_download, check_sha256, is_url};

use crate::Entry;
use crate::archive::Archive;
use crate::listing::{Listing, WILDCARDS};

/// The files that a path stands for, in the order of their names.
#[derive(Debug, Clone)]
pub struct Location {
    files: Vec<FoundFile>,
    /// Whether the user named the files, and not a folder that may hold others too.
    named: bool,
}

#[derive(Debug, Clone)]
struct FoundFile {
    /// Its path below the one that the user gave.
    name: String,
    path: PathBuf,
}

impl Location {
    /// A URL that is not in the cache yet is fetched only if `download` is set; otherwise the result is `None`.
    pub fn find(path: &str, sha256: Option<&str>, download: bool) -> Result<Option<Self>> {
        if is_url(path) {
            return Ok(cached_download(path, sha256, download)?.map(|file| Self::file(&file)));
        }
        let local = Path::new(path);
        if let Some(expected) = sha256 {
            ensure!(local.is_file(), "a sha256 can only be checked for one file, and {path} is not one");
            check_sha256(local, expected).with_context(|| path.to_owned())?;
        }
        let listing = match local {
            _ if local.is_dir() => Listing::of_folder(local)?,
            _ if local.is_file() => Listing::of_file(local),
            _ if local.exists() => bail!("{path} is a pipe or a device, which cannot be read twice; save it to a file"),
            _ if path.contains(WILDCARDS) => Listing::of_glob(path)?,
            _ => bail!("{path} does not exist"),
        };
        ensure!(!listing.files.is_empty(), "there is no file in {path}");
        Ok(Some(Self::new(listing)))
    }

    /// Whether a folder or a glob would take in a file, which need not exist yet.
    pub fn would_find(path: &str, file: &Path) -> Result<bool> {
        let local = Path::new(path);
        match local {
            _ if is_url(path) || local.is_file() => Ok(false),
            _ if local.is_dir() => Ok(real_path(file)?.starts_with(local.canonicalize()?)),
            _ => Listing::would_match(path, &real_path(file)?),
        }
    }

    /// Whether it is one of the files, under this name or another.
    pub fn holds(&self, file: &Path) -> bool {
        file.canonicalize().is_ok_and(|file| self.paths().any(|own| own.canonicalize().is_ok_and(|own| own == file)))
    }

    pub fn file(path: &Path) -> Self {
        Self::new(Listing::of_file(path))
    }

    fn new(Listing { root, files, named }: Listing) -> Self {
        let found = |path: PathBuf| {
            let name = path.strip_prefix(&root).unwrap_or(&path).to_string_lossy().replace('\\', "/");
            FoundFile { name, path }
        };
        Self { files: files.into_iter().map(found).collect(), named }
    }

    /// Forgets the files that are not `wanted`, and says how many they were. Archives stay.
    pub fn retain(&mut self, wanted: impl Fn(&str, bool) -> bool) -> usize {
        let before = self.files.len();
        self.files.retain(|file| Archive::of(&file.name, self.named).is_some() || wanted(&file.name, self.named));
        before - self.files.len()
    }

    /// Without broken links, for a look at files that may never be read.
    pub fn existing(&self) -> Self {
        Self { files: self.files.iter().filter(|file| file.path.exists()).cloned().collect(), named: self.named }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name.as_str())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// The digest of the files' contents, whatever they are called and wherever they lie.
    pub fn digest(&self) -> Result<Digest> {
        Digest::of(&self.paths().map(Digest::of_file).collect::<Result<Vec<_>>>()?)
    }

    /// Visits each file, and each member of an archive.
    pub fn visit(&self, each: &mut dyn FnMut(Entry<'_>) -> Result<ControlFlow<()>>) -> Result<()> {
        for FoundFile { name, path } in &self.files {
            let place = path.display().to_string();
            let mut file = File::open(path).with_context(|| format!("cannot read {place}"))?;
            let flow = match Archive::of(name, self.named) {
                None => each(Entry { name: name.clone(), place, named: self.named, path: Some(path), raw: &mut file })?,
                Some(archive) => archive.visit(file, &place, &mut |member, raw: &mut dyn Read| {
                    let name = if self.files.len() > 1 { format!("{name}/{member}") } else { member.to_owned() };
                    each(Entry { name, place: format!("{place}/{member}"), named: false, path: None, raw })
                })?,
            };
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// The absolute path, without links in the part of it that exists.
fn real_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = path.ancestors().find(|ancestor| ancestor.exists()).context("the path has no root")?;
    Ok(existing.canonicalize()?.components().chain(path.strip_prefix(existing)?.components()).collect())
}
