//! Frames in, ended flows out.

use std::sync::Arc;

use wiretoll_capture::{
    Decoder, Envelope, Frame, Hosts, Other, Packet, Sink, View, link_type, seconds,
};

use crate::clock::Clock;
use crate::flows::Flows;
use crate::modem::Tracker;
use crate::moves::ConnectionIds;
use crate::protocols::CertificateCache;
use crate::shared::{Inside, Shared};
use crate::{Connection, Describer, Ended, Keys, Options, Summary};

/// Frames go in one at a time, and [`Self::take_ended`] yields the flows that are over.
pub struct Analyser {
    decoder: Decoder,
    modem: Tracker,
    flows: Flows,
    /// From the first frame that has a stamp.
    clock: Option<Clock>,
}

impl Analyser {
    pub fn new(options: Options, keys: Keys) -> Self {
        let shared = Shared {
            options,
            keys,
            certificates: CertificateCache::default(),
            connection_ids: ConnectionIds::default(),
            dtls_sessions: Default::default(),
            scratch: Vec::new(),
            depth: 0,
            waiting_bytes: 0,
            new_inside: Self::inside,
        };
        Self {
            decoder: Decoder::default(),
            modem: Tracker::default(),
            flows: Flows::new(shared),
            clock: None,
        }
    }

    fn inside(outer: &Shared) -> Box<dyn Inside> {
        let options = Options { idle_after: outer.options.idle_after, ..Options::default() };
        let mut analyser = Self::new(options, outer.keys.clone());
        analyser.flows.shared.depth = outer.depth + 1;
        Box::new(analyser)
    }

    /// Adds the secrets that a capture carries in itself.
    pub fn key_log(&mut self, text: &[u8]) {
        Arc::make_mut(&mut self.flows.shared.keys.tls).add(text);
    }

    #[inline]
    pub fn frame(&mut self, frame: &Frame) {
        self.flows.summary.all.add(1, frame.view.len as u64);
        match (&mut self.clock, frame.time) {
            (Some(clock), Some(stamp)) => clock.advance(stamp, frame, &self.flows.recent),
            (None, stamp) => self.clock = stamp.map(Clock::new),
            (Some(_), None) => {}
        }
        let time = self.clock.as_ref().map_or(0, |clock| clock.now);
        self.decoder.frame(frame, time, &mut self.flows);
        if frame.link_type == link_type::EXPORTED_PDU {
            self.modem.frame(frame, time);
        }
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        !self.flows.ended.is_empty()
    }

    #[inline]
    pub fn take_ended(&mut self) -> impl Iterator<Item = Ended> {
        self.flows.ended.drain(..)
    }

    /// Ends and describes every flow that has not been taken.
    pub fn finish(self, mut each: impl FnMut(Connection)) -> Summary {
        let mut describer = Describer::new(self.flows.shared.options.clone());
        let mut summary = self.end_all(|ended| {
            if let Some(connection) = describer.describe(ended) {
                each(connection);
            }
        });
        describer.complete(&mut summary);
        summary
    }

    /// Ends every open flow, handing each to `each` in the order of their last frames. The summary
    /// awaits [`Describer::complete`].
    pub fn end_all(mut self, each: impl FnMut(Ended)) -> Summary {
        self.decoder.finish(&mut self.flows);
        let mut summary = self.flows.end_all(each);
        summary.radio = self.modem.finish();
        if let Some(clock) = self.clock {
            summary.started = Some(clock.started);
            summary.duration_s = seconds(clock.duration());
            summary.clock = clock.changes;
        }
        summary
    }
}

impl Inside for Analyser {
    fn plaintext(
        &mut self,
        envelope: Envelope,
        hosts: Hosts,
        protocol: u8,
        payload: View,
        watch: &mut dyn FnMut(&Packet),
    ) {
        let mut sink = Watched { flows: &mut self.flows, watch };
        self.decoder.tunnelled(envelope, hosts, protocol, payload, &mut sink);
    }

    fn collect_ended(&mut self, inner: &mut Vec<Connection>) {
        inner.extend(self.take_ended().filter_map(|ended| Describer::default().describe(ended)));
    }

    fn collect_all(self: Box<Self>, inner: &mut Vec<Connection>) {
        self.finish(|connection| inner.push(connection));
    }
}

struct Watched<'a> {
    flows: &'a mut Flows,
    watch: &'a mut dyn FnMut(&Packet),
}

impl Sink for Watched<'_> {
    fn packet(&mut self, packet: &Packet) {
        (self.watch)(packet);
        self.flows.packet(packet);
    }

    fn other(&mut self, envelope: Envelope, what: Other) {
        self.flows.other(envelope, what);
    }
}
