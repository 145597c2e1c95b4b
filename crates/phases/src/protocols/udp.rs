//! Datagram flows. One stays plain until a datagram shows a security protocol, as DTLS does after STUN.

#[path = "ipsec/copies.rs"]
mod copies;
mod dtls;
#[path = "../keys/esp.rs"]
mod esp;
#[path = "dtls/fragments.rs"]
mod fragments;
mod ipsec;
mod quic;
#[path = "quic/frames.rs"]
mod quic_frames;
mod ranges;
mod wireguard;

pub(crate) use copies::CopyWatch;
use dtls::Dtls;
pub use esp::EspKeys;
use ipsec::Ipsec;
pub(crate) use ipsec::ike_initiator;
use quic::Quic;
use wireguard::Wireguard;
use wiretoll_capture::{Nanos, Packet, View};

use crate::findings::Findings;
use crate::flow::Shared;
use crate::ledger::Ledger;
use crate::{Application, Dir, Phase, Protocol, Security, TransportKind, cleartext};

/// A datagram that is already in the ledger, as application data until a protocol says otherwise.
#[derive(Clone, Copy)]
struct Datagram<'a> {
    dir: Dir,
    /// The ledger's offset of the payload's first byte.
    start: i64,
    time: Nanos,
    payload: View<'a>,
}

impl Datagram<'_> {
    /// What follows its first `count` bytes.
    fn after(self, count: usize) -> Self {
        Self {
            start: self.start + count as i64,
            payload: self.payload.skip(count).unwrap_or_default(),
            ..self
        }
    }
}

pub(crate) enum Datagrams {
    /// With the cleartext protocol, if it is one that we know.
    Plain(Option<Protocol>),
    Dtls(Box<Dtls>),
    Quic(Box<Quic>),
    Ipsec(Box<Ipsec>),
    Wireguard(Box<Wireguard>),
}

impl Default for Datagrams {
    fn default() -> Self {
        Self::Plain(None)
    }
}

impl Datagrams {
    pub fn is_replaced_by(&self, packet: &Packet) -> bool {
        match self {
            Self::Dtls(dtls) => dtls.is_replaced_by(packet.payload.captured),
            Self::Quic(quic) => quic.is_replaced_by(packet.payload.captured),
            _ => false,
        }
    }

    pub fn is_closed(&self) -> bool {
        match self {
            Self::Dtls(dtls) => dtls.is_closed,
            Self::Quic(quic) => quic.is_closed,
            _ => false,
        }
    }

    pub fn datagram(
        &mut self,
        dir: Dir,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Phase {
        let datagram = Datagram {
            dir,
            start: ledger.datagram(dir, packet),
            time: packet.envelope.time,
            payload: packet.payload,
        };
        if let Self::Plain(None | Some(Protocol::Stun)) = self {
            self.recognise(packet, shared);
        }
        match self {
            Self::Plain(_) => {}
            Self::Dtls(dtls) => dtls.datagram(datagram, ledger, shared),
            Self::Quic(quic) => quic.datagram(datagram, ledger, shared),
            Self::Ipsec(ipsec) => ipsec.datagram(datagram, packet, ledger, shared),
            Self::Wireguard(wireguard) => wireguard.datagram(datagram, ledger),
        }
        ledger.phase_at(dir, datagram.start)
    }

    fn recognise(&mut self, packet: &Packet, shared: &Shared) {
        let (payload, ports) = (packet.payload, [packet.source.port, packet.destination.port]);
        if let Some(protocol) = cleartext::by_datagram(ports, payload.captured) {
            *self = Self::Plain(Some(protocol));
        } else if Ipsec::recognises(packet, &shared.keys.esp) {
            *self = Self::Ipsec(Box::default());
        } else if Dtls::recognises(payload, ports) {
            *self = Self::Dtls(Box::new(Dtls::new()));
        } else if Quic::recognises(payload.captured) {
            *self = Self::Quic(Box::new(Quic::new()));
        } else if Wireguard::recognises(payload) {
            *self = Self::Wireguard(Box::default());
        }
    }

    /// Returns the client's direction, if a handshake shows it.
    pub fn finish(self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        found.transport = TransportKind::Udp;
        if ledger.legs.is_some() {
            // The first reply also holds the server's time to think.
            found.inferred(&["rtt_s"]);
        }
        match self {
            Self::Plain(protocol) => {
                found.security = protocol.map_or(Security::Unknown, |_| Security::None);
                found.protocol = protocol.map(Application::Known);
                None
            }
            Self::Dtls(dtls) => dtls.finish(ledger, found),
            Self::Quic(quic) => quic.finish(ledger, found),
            Self::Ipsec(ipsec) => ipsec.finish(ledger, found),
            Self::Wireguard(wireguard) => wireguard.finish(ledger, found),
        }
    }
}
