//! Counts records of application data, and those that could have shared a packet.

use wiretoll_capture::Nanos;

use crate::time::MILLISECOND;
use crate::{Dir, PerSide, RecordTally};

const AT_ONCE: Nanos = 20 * MILLISECOND;
const ONE_PACKET: usize = 1400;

#[derive(Default)]
pub(super) struct RecordCount {
    count: u64,
    overhead: u64,
    joinable: [u64; 2],
    run: Run,
}

/// The latest records, as far as they could have been one.
#[derive(Default)]
struct Run {
    dir: Dir,
    latest: Nanos,
    len: usize,
}

impl RecordCount {
    pub fn add(&mut self, dir: Dir, time: Nanos, len: usize, overhead: usize) {
        let run = &mut self.run;
        let follows_at_once = run.len > 0 && run.dir == dir && time - run.latest < AT_ONCE;
        if follows_at_once && run.len + len <= ONE_PACKET {
            run.latest = time;
            run.len += len;
            self.joinable[dir] += 1;
        } else {
            *run = Run { dir, latest: time, len };
        }
        self.count += 1;
        self.overhead += overhead as u64;
    }

    /// `up` is the client's direction.
    pub fn tally(&self, up: Dir) -> RecordTally {
        let joinable = PerSide { client: self.joinable[up], server: self.joinable[1 - up] };
        RecordTally { count: self.count, overhead: self.overhead, joinable }
    }
}
