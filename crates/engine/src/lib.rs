//! wiretoll's two jobs: analyse a capture, and run a study. Internal to wiretoll: this API may
//! change at any time.

mod analyse;
mod compare;
mod import;
mod power;
mod recorded;
mod reprice;
mod run;
mod serve;
mod trial;
mod verify;

pub use analyse::{Analysis, Request, analyse, priced, sort_by_start};
pub use compare::comparable;
pub use import::Import;
pub use power::{Power, calibrate};
pub use reprice::reprice;
pub use run::{Progress, RunEnd, run, unsupported};
pub use serve::{Serving, serve};
pub use trial::pictures;
pub use wiretoll_lab::{CHILD_COMMAND, Capability, Lab, Offer, agent_main, child_main};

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
    pub fn input(error: impl std::fmt::Display) -> Self {
        Self::Input(error.to_string())
    }

    pub fn in_file(path: &std::path::Path, error: impl std::fmt::Display) -> Self {
        Self::Input(format!("{}: {error}", path.display()))
    }
}
