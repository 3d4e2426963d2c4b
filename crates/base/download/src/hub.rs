//! A model's repository on the Hugging Face Hub, in the cache that `huggingface_hub` keeps.
//!
//! That cache has a folder for each repository, which holds:
//!
//! - `refs/REVISION`, the commit that a branch or tag stood for;
//! - `blobs/ETAG`, a file's contents, and `snapshots/COMMIT/NAME`, a link to them;
//! - `.no_exist/COMMIT/NAME`, an empty file that records that the commit lacks that name.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::Body;
use ureq::http::{Response, StatusCode};

use crate::privacy::is_private;
use crate::transfer::{ExpectedContents, Request, header, refusal};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// A renamed repository redirects, and so does a small file.
const MOST_REDIRECTS: usize = 8;
/// The folder in which `huggingface_hub` notes the files that a commit lacks.
const LACKING: &str = ".no_exist";
/// Ours, for a mirror that does not say which commit lacks the file. That library would not trust such an answer.
const LACKING_AT_MIRROR: &str = ".no_exist_at_mirror";

/// What the cache knows about a file.
#[derive(Debug, PartialEq)]
pub enum Cached {
    At(PathBuf),
    /// The repository is known to lack it.
    Absent,
    Unknown,
}

/// One revision of one repository.
pub struct Hub {
    id: String,
    revision: String,
    /// What the revision stood for when it was first looked up. Every later file comes from it.
    commit: Option<String>,
    /// Files that a mirror said were missing, without naming a commit.
    unplaced_lacks: Vec<String>,
    folder: PathBuf,
    locks: PathBuf,
    endpoint: String,
    token: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// With `~` and `$NAME` expanded, which a `.env` file or a Dockerfile leaves as they are.
pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    let home = || Some(std::env::home_dir()?.to_string_lossy().into_owned());
    let written = variable(name)?;
    let expanded = shellexpand::full_with_context_no_errors(&written, home, variable).into_owned();
    Some(expanded.into())
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "true" | "yes" | "on"))
}

/// Whether the user has forbidden requests to the Hub.
pub fn is_offline() -> bool {
    is_true(variable("HF_HUB_OFFLINE").or_else(|| variable("TRANSFORMERS_OFFLINE")))
}

fn home() -> Result<PathBuf> {
    let usual = || {
        let caches = path_variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
        Some(caches.join("huggingface"))
    };
    path_variable("HF_HOME").or_else(usual).context("there is no home folder for the models' cache; set HF_HOME")
}

fn token() -> Option<String> {
    let saved = || {
        let path = path_variable("HF_TOKEN_PATH").or_else(|| Some(home().ok()?.join("token")))?;
        fs::read_to_string(path).ok()
    };
    let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(saved)?;
    let is_withheld = is_true(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN"));
    Some(token.trim().to_owned()).filter(|token| !token.is_empty() && !is_withheld)
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Whether a name that becomes part of a path stays inside the cache.
fn stays_inside(name: &str) -> bool {
    name.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

impl Hub {
    /// Reads the environment as `huggingface_hub` does, and asks nothing of the network.
    pub fn open(id: &str, revision: &str) -> Result<Self> {
        ensure!(stays_inside(revision), "\"{revision}\" is not a branch, tag or commit");
        let chosen = path_variable("HF_HUB_CACHE").or_else(|| path_variable("HUGGINGFACE_HUB_CACHE"));
        let cache = match chosen {
            Some(cache) => cache,
            None => home()?.join("hub"),
        };
        let name = format!("models--{}", id.replace('/', "--"));
        let folder = cache.join(&name);
        let remembered = || Some(fs::read_to_string(folder.join("refs").join(revision)).ok()?.trim().to_owned());
        let commit = if is_commit(revision) { Some(revision.to_owned()) } else { remembered() };
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Ok(Self {
            id: id.into(),
            revision: revision.into(),
            commit: commit.filter(|commit| is_commit(commit)),
            unplaced_lacks: Vec::new(),
            locks: cache.join(".locks").join(name),
            folder,
            endpoint: endpoint.trim_end_matches('/').into(),
            token: token(),
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn revision(&self) -> &str {
        &self.revision
    }

    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    pub fn cached(&self, name: &str) -> Cached {
        let Some(commit) = &self.commit else { return Cached::Unknown };
        let path = self.folder.join("snapshots").join(commit).join(name);
        let is_noted = |notes: &str| self.folder.join(notes).join(commit).join(name).exists();
        if path.is_file() {
            Cached::At(path)
        } else if is_noted(LACKING) || is_noted(LACKING_AT_MIRROR) {
            Cached::Absent
        } else {
            Cached::Unknown
        }
    }

    /// Brings a file into the cache. `None` if the repository lacks it.
    pub fn download(&mut self, name: &str) -> Result<Option<PathBuf>> {
        ensure!(stays_inside(name), "\"{name}\" lies outside the repository");
        let head = self.head(name)?;
        let commit = header(&head, "X-Repo-Commit").filter(|commit| is_commit(commit));
        if head.status() == StatusCode::NOT_FOUND {
            // A missing repository or revision gives the same status, with another code.
            let is_about_file = header(&head, "X-Error-Code").is_none_or(|code| code == "EntryNotFound");
            ensure!(is_about_file, self.refusal(head.status()));
            match commit {
                Some(commit) => {
                    self.note_lack(LACKING, commit, name);
                    self.settle(commit);
                }
                None => self.unplaced_lacks.push(name.into()),
            }
            self.note_unplaced_lacks();
            return Ok(None);
        }
        ensure!(head.status().is_success() || head.status().is_redirection(), self.refusal(head.status()));
        let commit =
            commit.context("the answer names no commit, so it is not the Hub's; check HF_ENDPOINT and your proxy")?;
        let path = self.store(name, commit, &head)?;
        self.settle(commit);
        self.note_unplaced_lacks();
        Ok(Some(path))
    }

    fn refusal(&self, status: StatusCode) -> anyhow::Error {
        if self.token.is_none() || is_private(&self.endpoint) {
            return refusal(status);
        }
        anyhow!(
            "{}, and your token is never sent over plain http to another machine; if the model needs it, give \
             HF_ENDPOINT an https address",
            refusal(status)
        )
    }

    fn note_lack(&self, notes: &str, commit: &str, name: &str) {
        // A cache that is shared read-only still serves the files that it has.
        replace(&self.folder.join(notes).join(commit).join(name), "").ok();
    }

    /// Once some file has told which commit the revision stands for.
    fn note_unplaced_lacks(&mut self) {
        let Some(commit) = &self.commit else { return };
        for name in std::mem::take(&mut self.unplaced_lacks) {
            self.note_lack(LACKING_AT_MIRROR, commit, &name);
        }
    }

    fn url(&self, revision: &str, name: &str) -> String {
        let escaped = |part| utf8_percent_encode(part, RESERVED).to_string();
        let name: Vec<String> = name.split('/').map(escaped).collect();
        format!("{}/{}/resolve/{}/{}", self.endpoint, self.id, escaped(revision), name.join("/"))
    }

    /// The Hub's own last answer. A redirect to another host is not followed, since only the Hub knows the commit.
    fn head(&self, name: &str) -> Result<Response<Body>> {
        let origin: String = self.endpoint.split('/').take(3).collect::<Vec<_>>().join("/");
        let mut url = self.url(self.commit.as_ref().unwrap_or(&self.revision), name);
        for _ in 0..MOST_REDIRECTS {
            let head = Request::new(&url, self.token.as_deref()).head()?;
            let location = header(&head, "Location").filter(|_| head.status().is_redirection());
            match location.map(|location| location.strip_prefix(&origin).unwrap_or(location)) {
                Some(path) if path.starts_with('/') && !path.starts_with("//") => url = format!("{origin}{path}"),
                _ => return Ok(head),
            }
        }
        bail!("it redirects more than {MOST_REDIRECTS} times")
    }

    fn store(&self, name: &str, commit: &str, head: &Response<Body>) -> Result<PathBuf> {
        let tag = |name| header(head, name).map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
        let etag = tag("X-Linked-Etag").or(tag("ETag")).filter(|etag| stays_inside(etag) && !etag.contains('/'));
        let etag = etag.context("the answer has no usable ETag; check HF_ENDPOINT and your proxy")?;
        let own_length = header(head, "Content-Length").filter(|_| head.status().is_success());
        let expected = ExpectedContents {
            // A large file is named by its checksum.
            sha256: tag("X-Linked-Etag").filter(|etag| etag.len() == 64),
            bytes: header(head, "X-Linked-Size").or(own_length).and_then(|bytes| bytes.parse().ok()),
        };

        // Whoever else is downloading the file holds this lock, however long that takes.
        let lock = fs::create_dir_all(&self.locks).and_then(|()| File::create(self.locks.join(format!("{etag}.lock"))));
        let lock = lock.with_context(|| format!("cannot write to {}; set HF_HOME", self.locks.display()))?;
        // Without locks, as on some network file systems, two processes only do the same work twice.
        lock.lock().ok();
        let blob = self.folder.join("blobs").join(etag);
        let is_whole = blob.metadata().is_ok_and(|found| expected.bytes.is_none_or(|bytes| bytes == found.len()));
        if !is_whole {
            Request::new(&self.url(commit, name), self.token.as_deref()).save(&blob, expected)?;
        }
        let path = self.folder.join("snapshots").join(commit).join(name);
        let target = format!("{}blobs/{etag}", "../".repeat(1 + name.split('/').count()));
        link(&path, Path::new(&target), &blob).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    fn settle(&mut self, commit: &str) {
        if self.commit.is_none() {
            // Without the note, the next run only has to ask again.
            replace(&self.folder.join("refs").join(&self.revision), commit).ok();
            self.commit = Some(commit.into());
        }
    }
}

/// Writes a small file so that no other process sees it half written.
fn replace(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("the file has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// Makes `path` a symbolic link to the blob, or moves the blob there on a file system that has no links.
fn link(path: &Path, target: &Path, blob: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match std::os::unix::fs::symlink(target, path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_file() => Ok(()),
        Err(_) => fs::rename(blob, path),
        linked => linked,
    }
}
