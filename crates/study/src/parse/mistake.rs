//! What is wrong in a study, and where.

use std::fmt;

/// Where a value was typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    WholeFile,
    Line(usize),
    Flag(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Mistake {
    pub origin: Origin,
    pub message: String,
}

impl Origin {
    pub fn mistake(&self, message: impl fmt::Display) -> Mistake {
        Mistake { origin: self.clone(), message: message.to_string() }
    }
}

impl Mistake {
    pub fn in_file(self, file: &str) -> StudyError {
        StudyError { file: file.into(), mistake: self }
    }
}

#[derive(Debug, thiserror::Error)]
pub struct StudyError {
    file: String,
    mistake: Mistake,
}

impl fmt::Display for StudyError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let message = wiretoll_units::printable(&self.mistake.message);
        match &self.mistake.origin {
            Origin::WholeFile => write!(out, "{}: {message}", self.file),
            Origin::Line(line) => write!(out, "{}, line {line}: {message}", self.file),
            Origin::Flag(flag) => write!(out, "--set {flag}: {message}"),
        }
    }
}
