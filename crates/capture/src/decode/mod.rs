//! Frames to packets. Each frame reaches the sink exactly once: in a packet, or as `other`.

mod bluetooth;
mod fragments;
mod ip;
mod link;
mod sixlowpan;
mod transport;
mod wifi;
mod wpan;

use fragments::Fragments;

use crate::{Address, Envelope, Frame, Nanos, Other, Packet, View};

pub trait Sink {
    fn packet(&mut self, packet: &Packet);
    fn other(&mut self, envelope: Envelope, what: Other);
}

/// Holds the state that spans frames: fragments, and Bluetooth's channels.
#[derive(Default)]
pub struct Decoder {
    fragments: Fragments,
    bluetooth: bluetooth::Links,
}

impl Decoder {
    #[inline]
    pub fn frame(&mut self, frame: &Frame, time: Nanos, sink: &mut dyn Sink) {
        let envelope =
            Envelope { time, frames: 1, bytes: frame.view.len as u32, ..Envelope::default() };
        self.walk(envelope, sink, |walk| walk.link(frame.link_type, frame.flags, frame.view));
    }

    /// Decodes what a tunnel carried between two hosts: the payload of an IP packet of `protocol`.
    pub fn tunnelled(
        &mut self,
        envelope: Envelope,
        hosts: (Address, Address),
        protocol: u8,
        payload: View,
        sink: &mut dyn Sink,
    ) {
        self.walk(envelope, sink, |walk| walk.transport(hosts, protocol, payload));
    }

    /// Gives up on every packet that still lacks a fragment.
    pub fn finish(&mut self, sink: &mut dyn Sink) {
        self.fragments.abandon_all(sink);
        self.bluetooth.abandon_all(sink);
    }

    #[inline]
    fn walk(
        &mut self,
        envelope: Envelope,
        sink: &mut dyn Sink,
        start: impl FnOnce(&mut Walk) -> Step,
    ) {
        let mut walk = Walk { decoder: self, sink, envelope, depth: 0 };
        if let Err(what) = start(&mut walk) {
            walk.sink.other(walk.envelope, what);
        }
    }
}

/// `Ok` once the frame is in a packet or held as a fragment.
type Step = Result<(), Other>;

/// One frame's descent through its headers.
struct Walk<'a> {
    decoder: &'a mut Decoder,
    sink: &'a mut dyn Sink,
    envelope: Envelope,
    depth: u8,
}

impl Walk<'_> {
    /// Bounds the nesting of wrappers, and with it the stack.
    #[inline]
    fn descend(&mut self) -> Step {
        const MAX_DEPTH: u8 = 16;
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Other::Malformed) } else { Ok(()) }
    }
}

#[inline]
fn need<T>(field: Option<T>) -> Result<T, Other> {
    field.ok_or(Other::Malformed)
}

/// The big-endian 16-bit field at `at`.
#[inline]
fn u16_at(view: View, at: usize) -> Result<u16, Other> {
    need(need(view.skip(at))?.cursor().u16())
}
