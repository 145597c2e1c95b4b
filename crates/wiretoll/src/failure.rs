//! Why a command ends with something other than success.

use std::fmt::Display;
use std::io;

use wiretoll_engine::Error;
use wiretoll_files::OutputError;

pub enum Failure {
    /// A trial or a budget failed.
    Check(String),
    Engine(Error),
    Interrupted(String),
    /// Whoever read the output has had enough, which is no error.
    ClosedPipe,
}

pub type Outcome = Result<(), Failure>;

impl Failure {
    /// Bad usage or input.
    pub fn input(message: impl Display) -> Self {
        Self::Engine(Error::input(message))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<OutputError> for Failure {
    fn from(error: OutputError) -> Self {
        Self::input(error)
    }
}

/// Only writes to standard output are left to this conversion; files name themselves.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::input(format!("standard output cannot be written: {error}")),
        }
    }
}
