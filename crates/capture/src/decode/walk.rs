//! One frame's descent through its headers. Each layer's file adds its own methods to [`Walk`].

use super::bluetooth::Links;
use super::fragments::Fragments;
use super::sink::Sink;
use crate::packet::Ports;
use crate::{Endpoint, Envelope, Hosts, Other, Packet, Transport, View};

/// Bounds the nesting of wrappers, and with it the stack.
const MAX_DEPTH: u8 = 16;

/// `Ok` once the frame has reached the sink or is held as a fragment.
pub(super) type Step = Result<(), Other>;

/// What spans frames.
#[derive(Default)]
pub(super) struct State {
    pub fragments: Fragments,
    pub bluetooth: Links,
}

impl State {
    /// Walks from the layer that `start` picks. What ends in no packet reaches the sink as `other`.
    #[inline]
    pub fn walk(
        &mut self,
        envelope: Envelope,
        sink: &mut dyn Sink,
        start: impl FnOnce(&mut Walk) -> Step,
    ) {
        let mut walk = Walk { state: self, sink, envelope, depth: 0 };
        if let Err(what) = start(&mut walk) {
            walk.sink.other(walk.envelope, what);
        }
    }
}

pub(super) struct Walk<'a> {
    pub state: &'a mut State,
    pub sink: &'a mut dyn Sink,
    pub envelope: Envelope,
    depth: u8,
}

impl Walk<'_> {
    /// To be called by each layer that can contain itself.
    #[inline]
    pub fn descend(&mut self) -> Step {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Other::Malformed) } else { Ok(()) }
    }

    /// Ends the walk in a frame between two hosts that belongs to no connection.
    pub fn emit_other(&mut self, hosts: Hosts, what: Other) -> Step {
        self.sink.other_between(self.envelope, what, hosts);
        Ok(())
    }

    /// Ends the walk in a packet.
    #[inline]
    pub fn emit(
        &mut self,
        hosts: Hosts,
        ports: Ports,
        transport: Transport,
        header_len: usize,
        payload: View,
    ) -> Step {
        self.sink.packet(&Packet {
            envelope: self.envelope,
            source: Endpoint { address: hosts.source, port: ports.source },
            destination: Endpoint { address: hosts.destination, port: ports.destination },
            transport,
            transport_bytes: header_len as u32,
            payload,
        });
        Ok(())
    }
}

#[inline]
pub(super) fn need<T>(field: Option<T>) -> Result<T, Other> {
    field.ok_or(Other::Malformed)
}

/// What follows a header of `len` bytes.
#[inline]
pub(super) fn after(view: View, len: usize) -> Result<View, Other> {
    need(view.skip(len))
}

/// What precedes a frame check sequence of `len` bytes.
pub(super) fn without_fcs(view: View, len: usize) -> View {
    view.limit(view.len.saturating_sub(len))
}

/// The big-endian 16-bit field at `at`.
#[inline]
pub(super) fn u16_at(view: View, at: usize) -> Result<u16, Other> {
    need(after(view, at)?.cursor().u16())
}

/// The six-byte link address at `at`, or 0 if the frame ends before it does.
#[inline]
pub(super) fn link_address_at(view: View, at: usize) -> u64 {
    match view.captured.get(at..) {
        Some(&[a, b, c, d, e, f, ..]) => u64::from_be_bytes([0, 0, a, b, c, d, e, f]),
        _ => 0,
    }
}

#[inline]
pub(super) fn u16_le_at(view: View, at: usize) -> Result<u16, Other> {
    need(after(view, at)?.cursor().u16_le())
}
