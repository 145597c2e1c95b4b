//! Why a job could not be done.

use std::fmt::Display;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad usage or input. The message names the file, the place and the remedy.
    #[error("{0}")]
    Input(String),
    /// This machine lacks something.
    #[error("{0}")]
    Lacking(String),
}

impl Error {
    pub fn input(error: impl Display) -> Self {
        Self::Input(error.to_string())
    }

    pub(crate) fn no_room(path: &Path, error: &std::io::Error) -> Self {
        Self::in_file(path, format!("{} ({error})", wiretoll_files::NO_ROOM))
    }

    pub fn in_file(path: &Path, error: impl Display) -> Self {
        Self::Input(format!("{}: {error}", path.display()))
    }

    pub(crate) fn unreadable(path: &Path, error: std::io::Error) -> Self {
        Self::in_file(path, format!("{error}; check the path"))
    }
}

pub(crate) fn about_file(path: &Path, warnings: &[String]) -> Vec<String> {
    warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect()
}
