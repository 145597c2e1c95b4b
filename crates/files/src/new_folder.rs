//! A folder that appears whole or not at all.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::output::OutputError;

/// It is filled under a hidden name. Dropped before [`Self::finish`], it leaves nothing behind.
pub struct NewFolder {
    target: PathBuf,
    hidden: TempDir,
}

impl NewFolder {
    /// `target` must be new, or hold only hidden files.
    pub fn check(target: &Path) -> Result<(), OutputError> {
        if target.exists() {
            let mut entries = fs::read_dir(target).map_err(OutputError::at(target))?.flatten();
            if entries.any(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
                return Err(OutputError::NotEmpty(target.into()));
            }
        }
        Ok(())
    }

    pub fn begin(target: &Path) -> Result<Self, OutputError> {
        Self::check(target)?;
        // There it is on the target's file system, even if the target is a mount point.
        let nearest = target.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        let hidden = tempfile::Builder::new()
            .prefix(".unfinished-")
            .tempdir_in(nearest)
            .map_err(OutputError::at(target))?;
        Ok(Self { target: target.into(), hidden })
    }

    /// Where to write for now.
    pub fn path(&self) -> &Path {
        self.hidden.path()
    }

    /// `message` with the folder's real name in place of the hidden one.
    pub fn renamed_in(&self, message: &str) -> String {
        message.replace(&*self.path().to_string_lossy(), &self.target.to_string_lossy())
    }

    pub fn finish(self) -> Result<(), OutputError> {
        self.move_into_place().map_err(OutputError::at(&self.target))
    }

    fn move_into_place(&self) -> io::Result<()> {
        if !self.target.exists() {
            fs::create_dir_all(self.target.parent().unwrap_or(Path::new("")))?;
            return fs::rename(self.path(), &self.target);
        }
        for entry in fs::read_dir(self.path())?.collect::<io::Result<Vec<_>>>()? {
            fs::rename(entry.path(), self.target.join(entry.file_name()))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_shows_before_the_folder_is_finished() {
        let root = tempfile::tempdir().unwrap();
        let target = root.path().join("results/mine");
        let filled = || {
            let folder = NewFolder::begin(&target).unwrap();
            fs::write(folder.path().join("a"), "1").unwrap();
            folder
        };
        drop(filled());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);

        filled().finish().unwrap();
        assert_eq!(fs::read(target.join("a")).unwrap(), b"1");
        assert!(matches!(NewFolder::begin(&target), Err(OutputError::NotEmpty(_))));
    }
}
