//! The device between the client's sockets and the link. Each frame takes its CPU some time, and
//! waits for its radio to wake.
//!
//! ```text
//! client ─▶ CPU ─▶ radio ─▶ link
//! client ◀─ CPU ◀─ radio ◀─ link
//! ```

use std::collections::VecDeque;
use std::sync::Arc;

use etherparse::{Ethernet2Header, Ipv4HeaderSlice, UdpHeader};
use wiretoll_device::{Frame, Profile, RadioMachine};
use wiretoll_link::Nanos;
use wiretoll_phases::{Security, Side};
use wiretoll_stacks::Processor;
use wiretoll_study::Spec;

use crate::clock::{Time, nearest_nanos, seconds};
use crate::cpu::Cpu;

/// A datagram of a stream is dropped if it finds so many frames waiting for the CPU.
const LONGEST_BACKLOG: usize = 64;

pub struct Device<'a> {
    profile: &'a Profile,
    cpu: Arc<Cpu>,
    /// `None` in a stream, for which the radio has woken beforehand.
    radio: Option<Radio<'a>>,
    /// Frames that the CPU is working on, or that wait for it.
    outbound: VecDeque<Timed>,
    inbound: VecDeque<Timed>,
    /// Frames that wait for the radio, in either direction.
    at_radio: VecDeque<Crossing>,
    stream: Option<Dropping>,
}

struct Radio<'a> {
    machine: RadioMachine<'a>,
    /// The end of the promotion that is under way.
    awake_at: Option<Nanos>,
}

struct Timed {
    done: Nanos,
    frame: Vec<u8>,
}

/// A frame on the air.
pub struct Crossing {
    pub from: Side,
    pub frame: Vec<u8>,
}

#[derive(Default)]
struct Dropping {
    datagrams: u64,
    /// The datagram whose fragments are arriving is being dropped.
    is_midway: bool,
}

impl<'a> Device<'a> {
    pub fn new(profile: &'a Profile, spec: &Spec, time: &Time) -> Self {
        let is_stream = spec.work.stream().is_some();
        let radio = Radio { machine: RadioMachine::new(profile), awake_at: None };
        Self {
            profile,
            cpu: Arc::new(Cpu::new(profile, spec.place.cores, time)),
            radio: if is_stream { None } else { Some(radio) },
            outbound: VecDeque::new(),
            inbound: VecDeque::new(),
            at_radio: VecDeque::new(),
            stream: if is_stream { Some(Dropping::default()) } else { None },
        }
    }

    pub fn processor(&self) -> Arc<dyn Processor> {
        self.cpu.clone()
    }

    /// Takes a frame from the client.
    pub fn send(&mut self, now: Nanos, frame: Vec<u8>) {
        let done = self.cpu.handle(now, &frame, 0.0);
        self.outbound.push_back(Timed { done, frame });
    }

    /// Takes a frame from the link.
    pub fn arrive(&mut self, frame: Vec<u8>) {
        self.at_radio.push_back(Crossing { from: Side::Server, frame });
    }

    /// The client had closed all its connections, so that a radio with early release has let go.
    pub fn end_exchange(&mut self) {
        if let Some(radio) = &mut self.radio {
            radio.machine.end_exchange();
        }
    }

    /// The next frame that crosses the air by `now`. One from the link must then go to
    /// [`Self::take_in`].
    pub fn cross(&mut self, now: Nanos) -> Option<Crossing> {
        while let Some(Timed { frame, .. }) = self.outbound.pop_front_if(|next| next.done <= now) {
            self.at_radio.push_back(Crossing { from: Side::Client, frame });
        }
        let next = self.at_radio.front()?;
        if let Some(radio) = &mut self.radio
            && !radio.carry(now, next)
        {
            return None;
        }
        self.at_radio.pop_front()
    }

    /// Gives the CPU a frame that has crossed from the link.
    pub fn take_in(&mut self, now: Nanos, frame: Vec<u8>) {
        let mut receiving_s = 0.0;
        if let Some(dropping) = &mut self.stream {
            if dropping.drops(&frame, self.inbound.len() >= LONGEST_BACKLOG) {
                return;
            }
            if let Some(receiver) = &self.profile.receiver {
                receiving_s = receiver.busy_s(1, payload_bytes(&frame), Security::None);
            }
        }
        let done = self.cpu.handle(now, &frame, receiving_s);
        self.inbound.push_back(Timed { done, frame });
    }

    /// The next frame that the CPU has ready for the client by `now`.
    pub fn deliver(&mut self, now: Nanos) -> Option<Vec<u8>> {
        Some(self.inbound.pop_front_if(|next| next.done <= now)?.frame)
    }

    /// For how long its ciphers have stalled the link since the last call.
    pub fn take_stall(&self) -> Nanos {
        self.cpu.take_stall()
    }

    /// `None` if it holds no frame.
    pub fn next_due(&self) -> Option<Nanos> {
        let awake_at = self.radio.as_ref().and_then(|radio| radio.awake_at);
        let fronts = [self.outbound.front(), self.inbound.front()];
        fronts.into_iter().flatten().map(|next| next.done).chain(awake_at).min()
    }

    /// `None` unless this is a stream, and the profile says what receiving costs.
    pub fn dropped(&self) -> Option<u64> {
        if self.profile.cpu.is_none() && self.profile.receiver.is_none() {
            return None;
        }
        self.stream.as_ref().map(|dropping| dropping.datagrams)
    }
}

impl Radio<'_> {
    /// Returns false while it is waking up.
    fn carry(&mut self, now: Nanos, crossing: &Crossing) -> bool {
        let now_s = seconds(now);
        let waking = nearest_nanos(self.machine.ready_at(now_s) - now_s);
        if *self.awake_at.get_or_insert(now + waking) > now {
            return false;
        }
        self.awake_at = None;
        let bytes = crossing.frame.len() as u64;
        self.machine.frame(Frame { at_s: now_s, bytes, from: crossing.from, is_last: false });
        true
    }
}

impl Dropping {
    /// A datagram is taken or dropped with all of its fragments.
    fn drops(&mut self, frame: &[u8], is_behind: bool) -> bool {
        if begins_datagram(frame) {
            self.is_midway = is_behind;
            self.datagrams += u64::from(is_behind);
        }
        self.is_midway
    }
}

fn ip_header(frame: &[u8]) -> Option<Ipv4HeaderSlice<'_>> {
    Ipv4HeaderSlice::from_slice(frame.get(Ethernet2Header::LEN..)?).ok()
}

fn begins_datagram(frame: &[u8]) -> bool {
    ip_header(frame).is_some_and(|header| header.fragments_offset().value() == 0)
}

fn payload_bytes(frame: &[u8]) -> u64 {
    let in_ip = ip_header(frame).and_then(|header| header.payload_len().ok()).unwrap_or(0);
    let udp_header = if begins_datagram(frame) { UdpHeader::LEN_U16 } else { 0 };
    in_ip.saturating_sub(udp_header).into()
}
