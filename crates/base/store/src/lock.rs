//! Who may write to a run: one process, or the parts of one stage with one set of inputs.
//!
//! These are the system's file locks, which end with their process however it ends. Their files mean nothing.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use distract_core::Digest;

use crate::{Folder, Inputs, Part, Run, Stage, StageRecord};

const LOCKS: &str = ".locks";
/// What the parts that are at work are making.
const PARTS: &str = "parts.json";

/// Held until it is dropped.
#[derive(Debug)]
pub struct Lock {
    _files: Vec<File>,
}

impl Run {
    /// Creates the folder if need be, and keeps other processes from writing to it. `stages` are all that may
    /// come to write here.
    pub fn lock(&self, stages: &[Stage]) -> Result<Lock> {
        self.enter(stages, File::try_lock)
    }

    /// The same, but lets in other parts.
    pub fn lock_as_part(&self, stages: &[Stage]) -> Result<Lock> {
        self.enter(stages, File::try_lock_shared)
    }

    /// Waits until no other part is starting or finishing the stage.
    pub fn take_turn(&self) -> Result<Lock> {
        self.wait_for("turn")
    }

    /// Waits until no other process holds the lock of this name, for work that only one of the parts should do.
    pub fn wait_for(&self, name: &str) -> Result<Lock> {
        let file = self.lock_file(name)?;
        file.lock().with_context(|| self.cannot_lock())?;
        Ok(Lock { _files: vec![file] })
    }

    /// Joins the parts that are at work, unless they make something else, or this one is among them.
    pub fn join(&self, _turn: &Lock, stage: Stage, inputs: &Inputs, part: Part) -> Result<Lock> {
        let shown = self.path().display();
        let locks = Folder::at(self.path().join(LOCKS));
        let all = self.lock_file("parts")?;
        let own = self.lock_file(&format!("part-{part}").replace('/', "-of-"))?;
        let work = (stage.to_string(), Digest::of(inputs)?);
        if self.got(all.try_lock())? {
            locks.write_json(PARTS, &work)?;
            all.unlock().with_context(|| self.cannot_lock())?;
        }
        ensure!(
            locks.read_json(PARTS)? == Some(work),
            "parts of another stage, or with other settings, are using {shown}; wait for them, or choose another --out"
        );
        all.lock_shared().with_context(|| self.cannot_lock())?;
        ensure!(self.got(own.try_lock())?, "another run of part {part} is using {shown}; wait for it");
        Ok(Lock { _files: vec![all, own] })
    }

    fn enter(&self, stages: &[Stage], try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<Lock> {
        let shown = self.path().display();
        if self.sound_record()?.is_none()
            && let Some(taken) = self.foreign_entry(stages)
        {
            bail!(
                "{} exists, and {shown} is not a run's folder; choose another with --out, or move that away",
                taken.display()
            );
        }
        let file = self.lock_file("run")?;
        ensure!(self.got(try_lock(&file))?, "another run is using {shown}; wait for it, or choose another --out");
        self.note([])?;
        Ok(Lock { _files: vec![file] })
    }

    /// In a folder without a sound record, something that a run would replace and that no run is known to have
    /// written. Stages replace their folders, so one that is the user's own must never be taken for ours.
    fn foreign_entry(&self, stages: &[Stage]) -> Option<PathBuf> {
        let unproven = stages.iter().map(|&stage| self.folder(stage)).filter(|folder| !StageRecord::is_in(folder));
        let mut paths: Vec<PathBuf> = unproven.map(|folder| folder.path().into()).collect();
        if !self.has_results() {
            paths.push(self.path().join(Self::FILE));
        }
        paths.into_iter().find(|path| path.symlink_metadata().is_ok())
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let folder = self.path().join(LOCKS);
        // NFS gives a shared lock only on a file that is open for reading, and another only on one open for writing.
        fs::create_dir_all(&folder)
            .and_then(|()| File::options().create(true).read(true).append(true).open(folder.join(name)))
            .with_context(|| format!("cannot write to {}; choose another folder with --out", self.path().display()))
    }

    fn got(&self, attempt: Result<(), TryLockError>) -> Result<bool> {
        match attempt {
            Err(TryLockError::WouldBlock) => Ok(false),
            attempt => attempt.map(|()| true).with_context(|| self.cannot_lock()),
        }
    }

    fn cannot_lock(&self) -> String {
        format!("cannot lock {}; its file system must support flock", self.path().display())
    }
}
