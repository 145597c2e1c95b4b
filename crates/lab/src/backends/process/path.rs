//! The emulated path on this machine's clock. It records what the client and the phone send and
//! receive.

use std::io;

use anyhow::Result;
use wiretoll_link::{Nanos, Node, Path};
use wiretoll_stacks::{Role, layout};

use super::window::WindowLimit;
use crate::captures::Captures;
use crate::job::Job;
use crate::machine::{MICROSECOND, MILLISECOND, epoch_nanos, steady_nanos};

/// A frame that seems to have waited longer than this has met a step of the wall clock.
const LONGEST_WAIT: Nanos = 100 * MILLISECOND;
/// How soon a receiver that had no room is offered its frame again.
const RETRY_AFTER: Nanos = 50 * MICROSECOND;

pub struct RecordedPath {
    path: Path,
    captures: Captures,
    window_limit: Option<WindowLimit>,
    /// When the run began, by the steady clock. The path's times count from there.
    steady_start: Nanos,
    /// The same moment by the wall clock.
    epoch_start: Nanos,
}

impl RecordedPath {
    pub fn new(job: &Job) -> Self {
        Self {
            path: Path::new(layout(&job.spec.route), job.seed),
            captures: Captures::new(job),
            window_limit: job.spec.route.tcp.window.map(WindowLimit::new),
            steady_start: steady_nanos(),
            epoch_start: epoch_nanos(),
        }
    }

    pub fn now(&self) -> Nanos {
        steady_nanos() - self.steady_start
    }

    /// Takes a frame that an end has sent, with its wall-clock time if the kernel stamped it.
    pub fn offer(&mut self, from: Role, stamp: Option<Nanos>, frame: &[u8]) {
        let mut time = self.now();
        if let Some(stamp) = stamp {
            // The wall clock may be stepped, so only a stamp's age is used.
            time -= (epoch_nanos() - stamp).clamp(0, LONGEST_WAIT);
        }
        let frame = match &mut self.window_limit {
            Some(limit) if from == Role::Client => limit.apply(frame),
            _ => frame,
        };
        self.captures.record(from, self.epoch_start + time, frame);
        self.path.offer(time, node(from), frame);
    }

    /// Gives `send` the next frame that is due at `to`. Returns whether there was one and it was
    /// taken.
    pub fn deliver(
        &mut self,
        to: Role,
        send: impl FnOnce(&[u8]) -> io::Result<()>,
    ) -> Result<bool> {
        let now = self.now();
        let Some(frame) = self.path.peek(now, node(to)) else {
            return Ok(false);
        };
        match send(frame) {
            Ok(()) => {
                self.captures.record(to, self.epoch_start + now, frame);
                self.path.take(now, node(to));
                Ok(true)
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.path.postpone(now, node(to), now + RETRY_AFTER);
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// `None` when no frame is under way.
    pub fn next_due(&self) -> Option<Nanos> {
        self.path.next_due()
    }

    pub fn write_captures(self, key_log: &str) -> Result<(), String> {
        self.captures.write(key_log)
    }
}

fn node(role: Role) -> Node {
    match role {
        Role::Client => Node::Client,
        Role::Server => Node::Server,
        Role::Phone => Node::Phone,
    }
}
