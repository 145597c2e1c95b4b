//! How far a server has got with one client. How a connection ends does not tell whether it was
//! whole: firmware often resets one that has done its work, and may close one politely midway.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Clones share it.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pub in_handshake: bool,
    /// A part of a TLS record has come, or of a request.
    pub in_record: bool,
    pub in_request: bool,
    /// Requests whose answers have not been written to the end.
    pub open_exchanges: usize,
    pub answers: u64,
    /// The end of an answer is still in a buffer of ours.
    pub is_unflushed: bool,
    /// The bytes that TCP has taken, and how many of them the client needs for its answers.
    pub sent_bytes: u64,
    pub owed_bytes: u64,
    /// What spoils the trial, whatever follows.
    pub fault: Option<String>,
}

impl Progress {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn fail(&self, why: &str) {
        let mut state = self.state();
        if state.fault.is_none() {
            state.fault = Some(why.into());
        }
    }
}

impl State {
    pub fn answered(&mut self) {
        self.answers += 1;
        self.is_unflushed = true;
    }

    pub fn flushed(&mut self) {
        if self.is_unflushed {
            self.is_unflushed = false;
            self.owed_bytes = self.sent_bytes;
        }
    }

    /// What has begun and not ended.
    pub fn unfinished(&self) -> Option<&'static str> {
        if self.in_handshake {
            Some("the handshake")
        } else if self.open_exchanges > 0 {
            Some("a request or its response")
        } else if self.is_unflushed {
            Some("a response")
        } else if self.in_request || self.in_record {
            Some("a request")
        } else {
            None
        }
    }
}
