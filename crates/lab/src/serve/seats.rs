//! Shares out the open files that the system allows, so that there are always some left with which
//! to save a trial.

use std::sync::Arc;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// This bounds the memory of the captures, too.
const MOST_SEATS: u64 = 1024;
/// For the standard streams, the capture, the meter, and the files of the trial being saved.
const SPARE_FILES: u64 = 24;
/// A socket, and the file in which a large capture waits.
const FILES_EACH: u64 = 2;

/// Held for a TCP connection, from when it is accepted until its capture is saved.
pub type Seat = Arc<()>;

pub struct Seats {
    count: usize,
    taken: Seat,
}

impl Seats {
    pub fn new(servers: usize) -> Self {
        let reserved = SPARE_FILES + 2 * FILES_EACH * servers as u64;
        let wanted = reserved + FILES_EACH * MOST_SEATS;
        let limit = getrlimit(Resource::Nofile);
        if limit.current.is_some_and(|current| current < wanted) {
            let current = Some(limit.maximum.unwrap_or(wanted).min(wanted));
            setrlimit(Resource::Nofile, Rlimit { current, ..limit }).ok();
        }
        let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted);
        let count = (files.saturating_sub(reserved) / FILES_EACH).clamp(1, MOST_SEATS);
        Self { count: count as usize, taken: Seat::default() }
    }

    pub fn has_room(&self) -> bool {
        Arc::strong_count(&self.taken) - 1 < self.count
    }

    pub fn take(&self) -> Seat {
        self.taken.clone()
    }
}
