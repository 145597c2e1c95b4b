//! Frames to packets. Each frame reaches the sink exactly once: in a packet, or as `other`.

mod bluetooth;
mod ethertype;
mod fragments;
mod ip;
mod link;
mod overlay;
mod sink;
mod sixlowpan;
mod transport;
mod walk;
mod wifi;
mod wpan;
mod wrappers;

pub use sink::Sink;
use walk::State;

use crate::{Envelope, Frame, Hosts, Nanos, View};

#[derive(Default)]
pub struct Decoder {
    state: State,
}

impl Decoder {
    #[inline]
    pub fn frame(&mut self, frame: &Frame, time: Nanos, sink: &mut dyn Sink) {
        let envelope =
            Envelope { time, frames: 1, bytes: frame.view.len as u32, ..Envelope::default() };
        self.state.walk(envelope, sink, |walk| walk.link(frame.link_type, frame.flags, frame.view));
    }

    /// Decodes what a tunnel carried between two hosts: the payload of an IP packet of `protocol`.
    pub fn tunnelled(
        &mut self,
        envelope: Envelope,
        hosts: Hosts,
        protocol: u8,
        payload: View,
        sink: &mut dyn Sink,
    ) {
        self.state.walk(envelope, sink, |walk| walk.transport(hosts, protocol, payload));
    }

    /// Gives up on every packet that still lacks a fragment.
    pub fn finish(&mut self, sink: &mut dyn Sink) {
        self.state.fragments.abandon_all(sink);
        self.state.bluetooth.abandon_all(sink);
    }
}
