//! What an end notes of a schedule, where the capture cannot tell.

use std::cell::{Cell, RefCell};
use std::time::Instant;

#[derive(Default)]
pub struct Diary {
    /// The client's.
    pub began: Cell<Option<Instant>>,
    /// When it was done with each message. `None` for one that it gave up.
    pub done: RefCell<Vec<Option<Instant>>>,
    /// A download that asked for no acknowledgement has gone unanswered.
    pub has_missed_answer: Cell<bool>,
    /// The server's count of whole uploads.
    pub uploads_taken: Cell<u64>,
}

impl Diary {
    pub(crate) fn note_upload(&self) {
        self.uploads_taken.update(|count| count + 1);
    }
}
