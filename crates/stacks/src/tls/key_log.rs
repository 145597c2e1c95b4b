//! The secrets with which a capture is opened.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Lines in the SSLKEYLOGFILE format. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct KeyLog(Arc<Mutex<String>>);

impl KeyLog {
    fn text(&self) -> MutexGuard<'_, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add_line(&self, line: &str) {
        let mut text = self.text();
        text.push_str(line);
        text.push('\n');
    }

    pub fn add(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        self.add_line(&format!("{label} {} {}", hex::encode(client_random), hex::encode(secret)));
    }

    pub fn take(&self) -> String {
        std::mem::take(&mut self.text())
    }
}
