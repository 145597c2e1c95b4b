//! A connection that has ended.

use std::path::Path;

use super::flow::Record;
use crate::meter::{Sample, write_trace};

#[derive(Default)]
pub struct Call {
    /// Which of the servers it came to.
    pub server: usize,
    /// Why its figures are not those of a whole exchange.
    pub failure: Option<String>,
    pub warnings: Vec<String>,
    pub(super) record: Option<Record>,
    pub(super) key_log: String,
    pub(super) samples: Vec<Sample>,
}

impl Call {
    pub fn has_frames(&self) -> bool {
        self.record.is_some()
    }

    /// Returns whether there was a trace to write too.
    pub fn save(self, capture: &Path, trace: &Path) -> Result<bool, String> {
        if let Some(record) = self.record {
            record.recorder.finish(capture, &self.key_log)?;
        }
        if !self.samples.is_empty() {
            write_trace(trace, &self.samples)?;
        }
        Ok(!self.samples.is_empty())
    }
}
