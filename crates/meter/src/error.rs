//! Why a trace cannot be read.

use std::path::PathBuf;
use std::{fmt, io};

pub(crate) const NEEDS_VOLTAGE: &str =
    "it holds current but no voltage; add the supply's with --voltage VOLTS";

#[derive(Debug)]
pub struct TraceError {
    pub(crate) file: PathBuf,
    pub(crate) problem: Problem,
}

impl fmt::Display for TraceError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.file.display())?;
        if let Some(line) = self.problem.line {
            write!(out, ", line {line}")?;
        }
        write!(out, ": {}", self.problem.message)
    }
}

impl std::error::Error for TraceError {}

/// What is wrong and its remedy, before the file's name is put to it.
#[derive(Debug)]
pub(crate) struct Problem {
    line: Option<u64>,
    message: String,
}

impl Problem {
    pub fn at(line: u64, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { line: None, message }
    }
}

impl From<&str> for Problem {
    fn from(message: &str) -> Self {
        message.to_string().into()
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        format!("it cannot be read ({error}); check the path, or copy the file again").into()
    }
}
