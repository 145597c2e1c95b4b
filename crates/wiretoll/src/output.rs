//! Results go to standard output, and everything else to standard error.

use std::io::{self, Write};
use std::path::Path;

use wiretoll_engine::Error;
use wiretoll_study::Folder;

/// Why a command ends with something other than success.
pub enum Failure {
    /// A trial or a budget failed.
    Check(String),
    Engine(Error),
    Interrupted(String),
    /// Whoever read the output has had enough, which is no error.
    ClosedPipe,
}

pub type Outcome = Result<(), Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

/// Only writes to standard output are left to this conversion; files name themselves.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Engine(Error::Input(format!("standard output cannot be written: {error}"))),
        }
    }
}

pub fn print(text: &str) -> Outcome {
    let mut out = io::stdout().lock();
    Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush())?)
}

pub fn print_json(value: &serde_json::Value) -> Outcome {
    print(&format!("{value}\n"))
}

pub fn tell(line: &str) {
    // With standard error closed there is nobody left to tell.
    writeln!(io::stderr(), "{}", wiretoll_units::printable(line)).ok();
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
}

pub fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Outcome {
    Ok(Folder::write(path, bytes.as_ref()).map_err(Error::input)?)
}
