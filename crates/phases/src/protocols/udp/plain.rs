//! A flow that shows no security. It is cleartext only as far as its content bears that out: a
//! port alone proves nothing.

use std::ops::RangeInclusive;

use wiretoll_capture::{Nanos, Packet, View};

use super::keep_alives::stun_type;
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::protocols::cleartext;
use crate::protocols::coap::{Coap, EXCHANGE_LIFETIME, Pings};
use crate::protocols::datagram::Datagram;
use crate::time::SECOND;
use crate::{Application, Phase, Protocol, Security};

/// A flow is `unknown` once more than one byte in so many is not its protocol's.
const BYTES_PER_STRAY: u64 = 10;
/// The timers of DNS, STUN, SIP and TFTP are all shorter.
const LONGEST_TIMER: Nanos = 20 * SECOND;
/// Enough of a datagram to check it against its port.
const CHECKED_LEN: usize = 12;

#[derive(Default)]
pub(super) struct Plain {
    protocol: Option<Protocol>,
    /// The payload that is its protocol's, and the rest.
    understood_bytes: u64,
    stray_bytes: u64,
    pings: Pings,
    /// While the protocol is open: each direction's latest id of what may be confirmable CoAP.
    confirmable: [Option<u16>; 2],
    /// Also while it is open: the payload that was sent again, if it turns out to be CoAP.
    repeated_bytes: u64,
}

impl Plain {
    pub fn is_coap(&self) -> bool {
        self.protocol == Some(Protocol::Coap)
    }

    /// How long after a message the same bytes are a resend. `None` if its messages have no ids.
    pub fn resends_within(&self) -> Option<Nanos> {
        use Protocol::{Coap, Dns, Sip, Stun, Tftp};
        match self.protocol? {
            Coap => Some(EXCHANGE_LIFETIME),
            Dns | Sip | Stun | Tftp => Some(LONGEST_TIMER),
            _ => None,
        }
    }

    pub fn understands(&self, packet: &Packet) -> bool {
        match self.protocol {
            Some(protocol) => fits(protocol, packet.payload),
            None => announced(packet).is_some() || names_coap_path(packet.payload),
        }
    }

    /// The payload that was sent again before the flow was known as CoAP.
    pub fn early_resends(&self) -> u64 {
        if self.is_coap() { self.repeated_bytes } else { 0 }
    }

    /// Notes a datagram that is the same as one `after` ago, before it is read.
    pub fn note_repeat(&mut self, payload: View, after: Nanos) {
        if self.protocol.is_none() && after <= EXCHANGE_LIFETIME && fits(Protocol::Coap, payload) {
            self.repeated_bytes += payload.len as u64;
        }
    }

    pub fn datagram(
        &mut self,
        datagram: Datagram,
        packet: &Packet,
        is_opening: bool,
        ledger: &mut Ledger,
    ) {
        let Datagram { dir, start, payload, .. } = datagram;
        if self.protocol.is_none() {
            self.protocol = announced(packet);
        }
        if self.protocol.is_none() && is_opening {
            self.look_for_coap(datagram);
        }
        let may_be_coap = matches!(self.protocol, None | Some(Protocol::Coap));
        if may_be_coap && self.pings.is_keep_alive(dir, payload) {
            ledger.label(dir, start, Phase::Idle);
        }
        let is_understood = match self.protocol {
            Some(protocol) => fits(protocol, payload) || stun_type(payload).is_some(),
            // Whatever came before a flow was known as CoAP is judged as CoAP.
            None => is_opening && fits(Protocol::Coap, payload),
        };
        if is_understood {
            self.understood_bytes += payload.len as u64;
        } else {
            self.stray_bytes += payload.len as u64;
        }
    }

    /// Off its port, CoAP shows in a request with a path, or in an answer with its request's id.
    fn look_for_coap(&mut self, datagram: Datagram) {
        let Some(message) = Coap::read(datagram.payload) else { return };
        if !message.is_well_formed() {
            return;
        }
        let answers = message.is_reply() && self.confirmable[1 - datagram.dir] == Some(message.id);
        if answers || message.is_request_with_path() {
            self.protocol = Some(Protocol::Coap);
        } else if message.is_confirmable() {
            self.confirmable[datagram.dir] = Some(message.id);
        }
    }

    pub fn finish(self, found: &mut Findings) {
        let all_bytes = self.understood_bytes + self.stray_bytes;
        found.security = Security::Unknown;
        if let Some(protocol) = self.protocol
            && self.stray_bytes * BYTES_PER_STRAY <= all_bytes
        {
            found.security = Security::None;
            found.protocol = Some(Application::Known(protocol));
        }
    }
}

/// The protocol that a datagram's content names, or that of a port which its content fits.
#[inline]
fn announced(packet: &Packet) -> Option<Protocol> {
    if stun_type(packet.payload).is_some() {
        return Some(Protocol::Stun);
    }
    let by_port = by_ports(packet).find(|protocol| fits(*protocol, packet.payload));
    by_port.or_else(|| cleartext::by_opening(packet.payload.captured))
}

fn by_ports(packet: &Packet) -> impl Iterator<Item = Protocol> {
    [packet.destination.port, packet.source.port].into_iter().filter_map(cleartext::by_udp_port)
}

fn names_coap_path(payload: View) -> bool {
    Coap::read(payload).is_some_and(|message| message.is_request_with_path())
}

/// Whether a datagram may be a message of `protocol`.
fn fits(protocol: Protocol, payload: View) -> bool {
    let bytes = payload.captured;
    if !payload.is_whole() && bytes.len() < CHECKED_LEN {
        return true;
    }
    match protocol {
        Protocol::Coap => Coap::may_be(payload),
        Protocol::Stun => stun_type(payload).is_some(),
        Protocol::Dns | Protocol::Mdns | Protocol::Llmnr => is_dns(bytes),
        Protocol::Netbios => is_dns(bytes) || is_netbios_datagram(bytes),
        Protocol::Dhcp => is_dhcp(bytes),
        Protocol::Ntp => is_ntp(payload),
        Protocol::Tftp => is_tftp(bytes),
        Protocol::L2tp => is_l2tp(bytes),
        _ => is_text(bytes),
    }
}

/// None of a header's four counts reaches 256 in a datagram (RFC 1035, 4.1.1).
fn is_dns(bytes: &[u8]) -> bool {
    matches!(bytes, [_, _, _, _, 0, _, 0, _, 0, _, 0, _, ..])
}

/// A type, and flags whose upper half is reserved (RFC 1002, 4.4.1).
fn is_netbios_datagram(bytes: &[u8]) -> bool {
    matches!(bytes, [0x10..=0x16, ..0x20, ..])
}

fn is_dhcp(bytes: &[u8]) -> bool {
    // An operation, and a link's type and address length (RFC 2131, 2).
    let is_v4 = matches!(bytes, [1 | 2, ..=32, ..=16, ..]);
    // A type, an id, and a first option (RFC 8415, 8).
    let is_v6 = matches!(bytes, [1..=36, _, _, _, 0, ..]);
    // A type, and a count of hops (RFC 8415, 9).
    let is_relayed_v6 = matches!(bytes, [12 | 13, ..=32, ..]);
    is_v4 || is_v6 || is_relayed_v6
}

/// RFC 5905, 7.3.
fn is_ntp(payload: View) -> bool {
    const HEADER_LEN: usize = 48;
    const WORD_LEN: usize = 4;
    const VERSIONS: RangeInclusive<u8> = 1..=4;
    const FIRST_CONTROL_MODE: u8 = 6;
    const LAST_STRATUM: u8 = 16;
    const FIELD_BITS: u8 = 3;
    const FIELD_MASK: u8 = 0b111;
    let [first, stratum, ..] = *payload.captured else { return false };
    let version = (first >> FIELD_BITS) & FIELD_MASK;
    let is_control = first & FIELD_MASK >= FIRST_CONTROL_MODE;
    let tells_time = payload.len >= HEADER_LEN && stratum <= LAST_STRATUM;
    VERSIONS.contains(&version)
        && payload.len.is_multiple_of(WORD_LEN)
        && (tells_time || is_control)
}

/// One of its six operations (RFC 1350, RFC 2347).
fn is_tftp(bytes: &[u8]) -> bool {
    matches!(bytes, [0, 1..=6, ..])
}

/// Version 2 or 3, behind reserved bits (RFC 2661, 3.1).
fn is_l2tp(bytes: &[u8]) -> bool {
    matches!(bytes, [_, 2 | 3, ..])
}

fn is_text(bytes: &[u8]) -> bool {
    let is_printable = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    bytes.iter().take(CHECKED_LEN).all(is_printable)
}
