//! What can be wrong with a result folder.

use std::io;
use std::path::{Path, PathBuf};

use wiretoll_files::OutputError;

use crate::format::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(
        "{} holds the results of another study, or of other settings; give another folder with -o",
        .0.display()
    )]
    OtherStudy(PathBuf),
    #[error(
        "{}: the {what} has changed since the trials of {case} there were run, and the two \
         would be averaged; restore it, or give another folder with -o",
        path.display()
    )]
    OtherInput { path: PathBuf, case: String, what: String },
    #[error(
        "{}: the trials of {case} there ran when the {what} had other figures, and would be \
         averaged with today's; give another folder with -o. `report` still reads this one",
        path.display()
    )]
    OtherDefaults { path: PathBuf, case: String, what: &'static str },
    #[error(
        "{} holds other files and no study.toml; give an empty or new folder with -o",
        .0.display()
    )]
    NotEmpty(PathBuf),
    #[error(
        "{} holds other files and no plan.json; give an empty or new folder with -o",
        .0.display()
    )]
    NoPlan(PathBuf),
    #[error(
        "{} is in use by another run; wait for it, or give another folder with -o",
        .0.display()
    )]
    Busy(PathBuf),
    #[error(
        "{} is not a result folder, since it has no trials.jsonl; give the folder that \
         `wiretoll run` wrote",
        .0.display()
    )]
    NoResults(PathBuf),
    #[error(
        "{} has format {format}, and this wiretoll reads up to {FORMAT}; install a newer wiretoll",
        path.display()
    )]
    Newer { path: PathBuf, format: u64 },
    #[error(
        "{}, line {line}: {reason}; restore the file, or delete that line to have its trial run \
         again",
        path.display()
    )]
    Damaged { path: PathBuf, line: usize, reason: String },
}

pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    let describe = OutputError::at(path);
    |source| describe(source).into()
}
