//! The one folder that a guest may write to.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::{NamedTempFile, TempDir};

/// Where the guest finds it.
pub const IN_GUEST: &str = "/run";
const PREFIX: &str = "wiretoll-guest-";
const LOCK: &str = "lock";

pub struct Exchange {
    folder: TempDir,
    /// Tells this folder from one that a killed run left.
    _lock: File,
}

impl Exchange {
    pub fn new() -> Result<Self> {
        remove_abandoned()?;
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        // It gets its name only when it is held, so that no other run finds it free.
        let lock = NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        Ok(Self { _lock: lock.persist(folder.path().join(LOCK))?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The file that holds what the guest's kernel prints.
    pub fn console(&self) -> PathBuf {
        self.path().join("console")
    }
}

fn remove_abandoned() -> Result<()> {
    for entry in fs::read_dir(std::env::temp_dir())?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
    Ok(())
}
