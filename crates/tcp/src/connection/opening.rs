//! The handshake.

use std::collections::VecDeque;
use std::io::ErrorKind;

use super::state::{Connection, Handshake};
use crate::lwip::{Pcb, State};
use crate::options::Options;
use crate::packet::{Ends, Numbering, Segment};
use crate::receiving::{Acks, Blocks, Window};
use crate::sending::{Sender, doubled};
use crate::settings::Settings;
use crate::time::{Nanos, nanos};

/// A connection's random values.
pub struct Seeds {
    pub first_number: u32,
    pub clock_start: u32,
    pub first_packet_id: u16,
}

impl Connection {
    pub fn connect(
        now: Nanos,
        ends: Ends,
        settings: Settings,
        seeds: &Seeds,
        keep_alive: Option<Nanos>,
    ) -> Self {
        let (pcb, syn) = Pcb::connect(ends.local.port(), ends.peer.port(), seeds.first_number);
        let mut connection = Self::new(now, ends, settings, seeds, pcb);
        connection.keep_alive = keep_alive;
        connection.emit(now, syn);
        connection
    }

    pub fn answer(now: Nanos, syn: &Segment, settings: Settings, seeds: &Seeds) -> Self {
        let (pcb, answer) = Pcb::answer(syn.ends.local.port(), seeds.first_number, syn.bytes);
        let mut connection = Self::new(now, syn.ends, settings, seeds, pcb);
        connection.agree(syn);
        connection.emit(now, answer);
        connection
    }

    fn new(now: Nanos, ends: Ends, settings: Settings, seeds: &Seeds, pcb: Pcb) -> Self {
        let resend_at = now + nanos(settings.first_timeout);
        Self {
            ends,
            packets: Vec::new(),
            is_released: false,
            settings,
            pcb,
            options: Options::new(&settings, seeds.clock_start),
            next_packet_id: seeds.first_packet_id,
            handshake: Some(Handshake { started_at: now, resend_at, timeouts: 0, resent: 0 }),
            failure: None,
            sender: Sender::new(&settings),
            ours: Numbering::default(),
            unsent: VecDeque::new(),
            send_buffer: 0,
            is_shut_down: false,
            peers_largest_window: 0,
            acks: Acks::new(&settings),
            blocks: Blocks::default(),
            window: Window::new(&settings),
            theirs: Numbering::default(),
            expected: 0,
            expected_when_sent: 0,
            unread: VecDeque::new(),
            last_heard_at: now,
            last_syn_answered_at: None,
            keep_alive: None,
            unanswered_probes: 0,
            stall: None,
        }
    }

    fn agree(&mut self, syn: &Segment) {
        let peers_scale = self.options.agree(&syn.header);
        self.pcb.set_scale(peers_scale);
        if !self.options.scaling {
            self.window.do_without_scale();
        }
        self.theirs = Numbering { first: syn.number().wrapping_add(1) };
        self.peers_largest_window = syn.header.window_len.into();
    }

    /// This segment has completed the handshake.
    pub(super) fn open(&mut self, now: Nanos, segment: &Segment) {
        let Some(handshake) = self.handshake.take() else { return };
        if segment.is_syn() {
            self.agree(segment);
        }
        self.ours = Numbering { first: self.pcb.status().acknowledged };
        self.acks.expect_at_most(self.options.segment_size().min(self.window.offered() / 2));
        let echoed = self.options.echoed_time(now, &segment.header);
        let sent_at = if handshake.resent == 0 { Some(handshake.started_at) } else { echoed };
        // Linux forgives one loss, and any number of SYNs that were merely slow to be answered.
        let was_first_answered = sent_at.is_some_and(|at| at <= handshake.started_at);
        let had_loss = handshake.resent > 1 && handshake.timeouts > 0 && !was_first_answered;
        self.sender.open(self.options.selective_acks, sent_at.map(|at| now - at), had_loss);
    }

    pub(super) fn time_out_handshake(&mut self, now: Nanos) {
        let is_client = self.state() == State::SynSent;
        let steady = if is_client { self.settings.steady_syn_retries } else { 0 };
        let Some(handshake) = &mut self.handshake else { return };
        if handshake.timeouts >= self.settings.syn_retries.saturating_add(steady) {
            self.abort(now, Some(ErrorKind::TimedOut), false);
            return;
        }
        handshake.timeouts += 1;
        let syn = self.pcb.resend(0);
        self.emit(now, syn);
        self.note_syn_resent(now, steady);
    }

    /// The first `steady` timeouts do not double the wait.
    pub(super) fn note_syn_resent(&mut self, now: Nanos, steady: u32) {
        let Some(handshake) = &mut self.handshake else { return };
        let doublings = handshake.timeouts.saturating_sub(steady);
        handshake.resent += 1;
        handshake.resend_at = now + doubled(nanos(self.settings.first_timeout), doublings);
    }
}
