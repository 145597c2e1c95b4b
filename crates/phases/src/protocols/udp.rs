//! Datagram flows. One stays plain until a datagram shows a security protocol, as DTLS does after
//! STUN.

use wiretoll_capture::Packet;

use super::datagram::{Datagram, Reader, Recogniser};
use super::{cleartext, dtls, ipsec, oscore, quic, wireguard};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Application, Dir, Keys, Phase, Protocol, Security, TransportKind};

/// The security protocols over UDP. The first that recognises a packet gets its flow.
const PROTOCOLS: &[Recogniser] =
    &[ipsec::recognise, dtls::recognise, quic::recognise, wireguard::recognise];

/// Off CoAP's port, a flow must show OSCORE within so many frames. Among millions of encrypted
/// datagrams, one would look like it by chance.
const OSCORE_WITHIN: u64 = 64;

pub(crate) enum Datagrams {
    /// With the cleartext protocol, if it is one that we know.
    Plain(Option<Protocol>),
    Secured(Box<dyn Reader>),
}

impl Default for Datagrams {
    fn default() -> Self {
        Self::Plain(None)
    }
}

impl Datagrams {
    pub fn is_replaced_by(&self, packet: &Packet) -> bool {
        matches!(self, Self::Secured(reader) if reader.is_replaced_by(packet.payload.captured))
    }

    pub fn is_closed(&self) -> bool {
        matches!(self, Self::Secured(reader) if reader.is_closed())
    }

    pub fn leaves_copies(&self) -> bool {
        matches!(self, Self::Secured(reader) if reader.leaves_copies())
    }

    pub fn datagram(
        &mut self,
        dir: Dir,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Phase {
        let start = ledger.datagram(dir, packet);
        let may_be_oscore = match self {
            Self::Plain(Some(Protocol::Coap)) => true,
            Self::Plain(None) => ledger.packets[0] + ledger.packets[1] <= OSCORE_WITHIN,
            _ => false,
        };
        if may_be_oscore && let Some(reader) = oscore::recognise(packet) {
            *self = Self::Secured(reader);
        } else if let Self::Plain(None | Some(Protocol::Stun)) = self {
            self.recognise(packet, &shared.keys);
        }
        if let Self::Secured(reader) = self {
            let datagram =
                Datagram { dir, start, time: packet.envelope.time, payload: packet.payload };
            reader.datagram(datagram, packet, ledger, shared);
        }
        ledger.phase_at(dir, start)
    }

    fn recognise(&mut self, packet: &Packet, keys: &Keys) {
        let ports = [packet.source.port, packet.destination.port];
        if let Some(protocol) = cleartext::by_datagram(ports, packet.payload.captured) {
            *self = Self::Plain(Some(protocol));
        } else if let Some(reader) = PROTOCOLS.iter().find_map(|recognise| recognise(packet, keys))
        {
            *self = Self::Secured(reader);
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
            Self::Secured(reader) => return reader.finish(ledger, found),
            Self::Plain(Some(protocol)) => {
                found.security = Security::None;
                found.protocol = Some(Application::Known(protocol));
            }
            Self::Plain(None) => found.security = Security::Unknown,
        }
        None
    }
}
