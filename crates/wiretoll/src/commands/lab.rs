//! What the commands that use the lab share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use wiretoll_engine::{Error, Lab};

static STOP: AtomicBool = AtomicBool::new(false);

/// Set by Ctrl-C from here on. Without the handler that still loses nothing, and only ends less
/// politely.
pub fn stop_flag() -> &'static AtomicBool {
    ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed)).ok();
    &STOP
}

pub fn open() -> Result<Lab, Error> {
    Ok(Lab::new(program()?))
}

pub fn program() -> Result<PathBuf, Error> {
    std::env::current_exe().map_err(|error| {
        Error::Lacking(format!("wiretoll cannot find its own executable ({error}); mount /proc"))
    })
}
