//! Bluetooth's RFCOMM and ATT channels, as an HCI log shows them.

use wiretoll_capture::{Address, ChannelEvent, Endpoint, Packet, Transport};

use super::chunk::Chunk;
use super::tls::Stream;
use crate::findings::Findings;
use crate::ledger::{Claim, Ledger};
use crate::shared::Shared;
use crate::{Dir, Phase, TransportKind};

pub(crate) struct Channel {
    kind: TransportKind,
    /// RFCOMM is a byte stream, and may carry TLS.
    stream: Stream,
    sent: [i64; 2],
    closed: bool,
}

impl Channel {
    pub fn new(packet: &Packet) -> Self {
        let is_att = matches!(packet.transport, Transport::Att { .. });
        let kind = if is_att { TransportKind::Att } else { TransportKind::Rfcomm };
        Self { kind, stream: Stream::default(), sent: [0; 2], closed: false }
    }

    pub fn is_replaced_by(&self, packet: &Packet) -> bool {
        self.closed
            && matches!(packet.transport, Transport::Rfcomm { event: ChannelEvent::Open, .. })
    }

    pub fn packet(
        &mut self,
        dir: Dir,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Phase {
        let time = packet.envelope.time;
        let phase = match packet.transport {
            Transport::Rfcomm { event: ChannelEvent::Open, .. } => Phase::Connect,
            Transport::Rfcomm { event: ChannelEvent::Accept, .. } if !self.closed => Phase::Connect,
            Transport::Rfcomm { event: ChannelEvent::Accept | ChannelEvent::Close, .. } => {
                Phase::Close
            }
            _ => Phase::Data,
        };
        self.closed |= phase == Phase::Close;
        if phase != Phase::Data || packet.payload.len == 0 {
            ledger.frame(dir, packet, Claim::Fixed(phase));
            return phase;
        }
        let start = self.sent[dir];
        self.sent[dir] += packet.payload.len as i64;
        ledger.frame(dir, packet, Claim::Payload { start, repeat: false });
        if self.kind == TransportKind::Rfcomm {
            self.stream.feed(dir, Chunk::Seen(packet.payload), time, ledger, shared);
        }
        ledger.phase_at(dir, start)
    }

    pub fn flush(&mut self, ledger: &mut Ledger, shared: &mut Shared) {
        self.stream.flush(ledger, shared);
    }

    /// The machine that wrote the log is the device, whoever opened the channel.
    pub fn finish(
        &mut self,
        ends: [Endpoint; 2],
        ledger: &mut Ledger,
        found: &mut Findings,
    ) -> Option<Dir> {
        found.transport = self.kind;
        let host = Dir::from(ends[0].address != Address::BluetoothHost);
        self.stream.finish(Some(host), ledger, found)
    }
}
