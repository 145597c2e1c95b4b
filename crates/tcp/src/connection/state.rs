//! What a connection holds, and what its user may ask of it.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};

use crate::lwip::{Pcb, State};
use crate::options::Options;
use crate::packet::{Ends, Numbering};
use crate::receiving::{Acks, Blocks, Window};
use crate::sending::Sender;
use crate::settings::Settings;
use crate::time::Nanos;

/// Linux's send buffer grows with the congestion window, to 4 MiB with its book-keeping.
const WINDOWS_BUFFERED: usize = 4;
const SMALLEST_SEND_BUFFER: usize = 16 << 10;
const LARGEST_SEND_BUFFER: usize = 2600 << 10;

pub struct Connection {
    pub ends: Ends,
    /// For the host to take.
    pub packets: Vec<Vec<u8>>,
    /// The user has closed it.
    pub is_released: bool,
    pub(super) settings: Settings,
    pub(super) pcb: Pcb,
    pub(super) options: Options,
    pub(super) next_packet_id: u16,
    pub(super) handshake: Option<Handshake>,
    pub(super) failure: Option<ErrorKind>,

    pub(super) sender: Sender,
    pub(super) ours: Numbering,
    pub(super) unsent: VecDeque<u8>,
    pub(super) send_buffer: usize,
    pub(super) is_shut_down: bool,
    pub(super) peers_largest_window: u32,

    pub(super) acks: Acks,
    pub(super) blocks: Blocks,
    pub(super) window: Window,
    pub(super) theirs: Numbering,
    /// The offset of the next byte in order, and what it was in the last segment that we sent.
    pub(super) expected: i64,
    pub(super) expected_when_sent: i64,
    pub(super) unread: VecDeque<u8>,

    pub(super) last_heard_at: Nanos,
    pub(super) last_syn_answered_at: Option<Nanos>,
    pub(super) keep_alive: Option<Nanos>,
    /// Keep-alives and window probes since the peer was last heard.
    pub(super) unanswered_probes: u32,
    /// While the peer's window is too small for the next segment.
    pub(super) stall: Option<Stall>,
}

pub(super) struct Handshake {
    pub started_at: Nanos,
    pub resend_at: Nanos,
    pub timeouts: u32,
    pub resent: u32,
}

pub(super) struct Stall {
    pub probe_at: Nanos,
    pub probes: u32,
}

impl Connection {
    pub(super) fn state(&self) -> State {
        self.pcb.status().state
    }

    pub fn is_connected(&self) -> io::Result<bool> {
        match self.failure {
            Some(kind) => Err(kind.into()),
            None => Ok(self.handshake.is_none()),
        }
    }

    /// It will neither send nor take another segment.
    pub fn is_over(&self) -> bool {
        self.state() == State::Closed
    }

    /// It only waits for stray segments, and a new connection may take its ports.
    pub fn is_lingering(&self) -> bool {
        self.state() == State::TimeWait
    }

    pub fn is_settled(&self) -> bool {
        let is_sending = self.sender.flight.count() > 0 || self.has_more_to_send();
        self.is_over() || !(self.handshake.is_some() || is_sending || self.acks.due().is_some())
    }

    pub(super) fn has_more_to_send(&self) -> bool {
        self.state().may_send() && (self.is_shut_down || !self.unsent.is_empty())
    }

    pub fn read(&mut self, now: Nanos, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.is_connected()?;
            let has_ended = self.is_over() || self.state().has_peers_fin();
            return if has_ended { Ok(0) } else { Err(ErrorKind::WouldBlock.into()) };
        }
        let len = buffer.len().min(self.unread.len());
        self.unread.read_exact(&mut buffer[..len])?;
        self.window.note_read(now, len);
        let full_size = self.acks.full_size();
        let has_opened = !self.state().has_peers_fin()
            && self.window.is_worth_an_update(self.expected, self.unread.len(), full_size);
        if has_opened || (self.unread.is_empty() && self.acks.is_wanted_when_read()) {
            self.acknowledge(now);
        }
        Ok(len)
    }

    pub fn write(&mut self, now: Nanos, bytes: &[u8]) -> io::Result<usize> {
        let is_connected = self.is_connected()?;
        if self.is_shut_down || self.is_over() {
            return Err(ErrorKind::BrokenPipe.into());
        }
        let window = self.sender.window() as usize * self.options.segment_size() as usize;
        let wanted = (WINDOWS_BUFFERED * window).clamp(SMALLEST_SEND_BUFFER, LARGEST_SEND_BUFFER);
        self.send_buffer = self.send_buffer.max(wanted);
        let flight = &self.sender.flight;
        let held = self.unsent.len() + (flight.next() - flight.acknowledged()) as usize;
        let len = bytes.len().min(self.send_buffer.saturating_sub(held));
        if !is_connected || (len == 0 && !bytes.is_empty()) {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.unsent.extend(&bytes[..len]);
        self.transmit(now);
        Ok(len)
    }

    pub fn shut_down(&mut self, now: Nanos) {
        self.is_shut_down = true;
        self.transmit(now);
    }

    /// Data that is unread, or comes later, causes no reset. Nor does it in the kernel lab, which
    /// holds each socket until the trial ends.
    pub fn close(&mut self, now: Nanos) {
        self.is_released = true;
        if self.handshake.is_some() {
            self.pcb.abandon(false);
        }
        self.last_heard_at = now;
        self.shut_down(now);
        self.unread.shrink_to_fit();
    }

    pub fn abort(&mut self, now: Nanos, failure: Option<ErrorKind>, tell_peer: bool) {
        self.failure = self.failure.or(failure);
        let drafts = self.pcb.abandon(tell_peer);
        self.emit(now, drafts);
    }
}
