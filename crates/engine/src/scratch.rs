//! Runs a study for its figures alone, and keeps no file of it.

use std::sync::atomic::AtomicBool;

use wiretoll_lab::Lab;
use wiretoll_study::{Folder, Study, Trial};

use crate::error::Error;
use crate::run::{Progress, RunEnd, run};

/// The study's trials, or why there are none. `None` if it was interrupted.
pub fn trials_of(
    study: &Study,
    lab: &mut Lab,
    stop: &AtomicBool,
) -> Result<Option<Result<Vec<Trial>, String>>, Error> {
    let scratch = self::folder()?;
    let mut folder = Folder::open(scratch.path(), study).map_err(Error::input)?;
    let mut trials = Vec::new();
    let keep = |progress: Progress| {
        if let Progress::Ended(trial) = progress {
            trials.push(trial.clone());
        }
    };
    Ok(match run(study, &mut folder, lab, false, stop, keep) {
        Ok(RunEnd::Complete) => Some(Ok(trials)),
        Ok(RunEnd::Interrupted) => None,
        Ok(RunEnd::Stranded(reason)) => Some(Err(reason)),
        Err(error) => Some(Err(error.to_string())),
    })
}

/// It is removed when it is dropped.
pub(crate) fn folder() -> Result<tempfile::TempDir, Error> {
    tempfile::Builder::new().prefix("wiretoll-").tempdir().map_err(|error| {
        Error::Lacking(format!("no temporary folder can be made ({error}); set TMPDIR"))
    })
}
