//! A file that is written under another name, and takes its own at the end. So a failure leaves no half of it, and
//! spares the file that was there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::NamedTempFile;

pub(crate) struct Unfinished {
    path: PathBuf,
    temporary: NamedTempFile,
}

impl Unfinished {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let folder = std::path::absolute(path)?.with_file_name("");
        fs::create_dir_all(&folder)?;
        let temporary = tempfile::Builder::new().make_in(&folder, |path| File::create_new(path))?;
        Ok(Self { path: path.into(), temporary })
    }

    pub(crate) fn file(&self) -> Result<File> {
        Ok(self.temporary.as_file().try_clone()?)
    }

    /// A nameless file on the same disk, which has room for what is written here.
    pub(crate) fn scratch_file(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(self.temporary.path().with_file_name(""))?)
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.temporary.as_file().sync_data()?;
        self.temporary.persist(&self.path).map_err(|failure| failure.error)?;
        Ok(())
    }
}

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
