//! The secrets that a user gives, read from the files that hold them.

mod esp;
mod esp_opener;
mod lines;
mod tls;

use std::sync::Arc;

pub use esp::EspKeys;
pub(crate) use esp_opener::{Opened, Opener};
pub use lines::LineError;
pub use tls::KeyLog;
pub(crate) use tls::{Random, Stage};

/// Cheap to clone, so that the analyser of a tunnel's inside shares them.
#[derive(Clone, Default)]
pub struct Keys {
    pub tls: Arc<KeyLog>,
    pub esp: Arc<EspKeys>,
}
