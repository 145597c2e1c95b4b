//! What tells one flow's packets from another's.

use wiretoll_capture::{Address, Endpoint, Packet, Transport};

use crate::{Security, TransportKind};

/// Flat words, since one is compared or hashed for every packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FlowKey {
    lower: u128,
    higher: u128,
    /// The transport, the link, and each end's port and kind of address.
    rest: u128,
}

impl FlowKey {
    #[inline(always)]
    pub fn of(packet: &Packet) -> Self {
        let (kind, link) = match packet.transport {
            Transport::Tcp(_) => (TransportKind::Tcp, 0),
            Transport::Udp => (TransportKind::Udp, 0),
            Transport::Esp => (TransportKind::Esp, 0),
            Transport::Rfcomm { link, .. } => (TransportKind::Rfcomm, link),
            Transport::Att { link } => (TransportKind::Att, link),
        };
        Self::between(kind, link, &packet.source, &packet.destination)
    }

    /// An IKE initiator's SPI, which stays when the exchange moves to port 4500.
    pub fn ike(spi: u64) -> Self {
        Self { lower: spi.into(), higher: 0, rest: u128::MAX }
    }

    /// The id under which `receiver` knows a session of `protocol`.
    pub fn connection_id(protocol: Security, receiver: Endpoint, id: &[u8]) -> Self {
        const MARK: u128 = 1 << (u128::BITS - 1);
        let receiver = FlatEnd::of(&receiver);
        // An id of more than 16 bytes is folded.
        let folded = id.iter().fold(0, |sum: u128, byte| sum.rotate_left(8) ^ u128::from(*byte));
        let kind = (protocol as u128) << u32::BITS | id.len() as u128;
        let rest = MARK | kind << u32::BITS | u128::from(receiver.family_and_port);
        Self { lower: receiver.address, higher: folded, rest }
    }

    /// The key under which bare ESP between a packet's hosts arrives.
    pub fn esp_beside(packet: &Packet) -> Self {
        let [a, b] = [packet.source, packet.destination].map(|end| Endpoint { port: 0, ..end });
        Self::between(TransportKind::Esp, 0, &a, &b)
    }

    #[inline(always)]
    fn between(kind: TransportKind, link: u32, a: &Endpoint, b: &Endpoint) -> Self {
        let a = FlatEnd::of(a);
        let b = FlatEnd::of(b);
        let (lower, higher) = if a <= b { (a, b) } else { (b, a) };
        let mut rest = 0;
        for part in [kind as u32, link, lower.family_and_port, higher.family_and_port] {
            rest = rest << u32::BITS | u128::from(part);
        }
        Self { lower: lower.address, higher: higher.address, rest }
    }
}

#[derive(PartialEq, PartialOrd)]
struct FlatEnd {
    address: u128,
    family_and_port: u32,
}

impl FlatEnd {
    #[inline(always)]
    fn of(end: &Endpoint) -> Self {
        // The usual case, without the jump through a table.
        if let Address::V4(bits) = end.address {
            return Self { address: bits.into(), family_and_port: end.port.into() };
        }
        let (family, address) = match end.address {
            Address::V4(bits) => (0, bits.into()),
            Address::V6(bits) => (1, bits),
            Address::BluetoothHost => (2, 0),
            Address::BluetoothPeer([a, b, c, d, e, f]) => {
                (3, u64::from_be_bytes([0, 0, a, b, c, d, e, f]).into())
            }
            Address::BluetoothHandle(handle) => (4, handle.into()),
        };
        Self { address, family_and_port: family << u16::BITS | u32::from(end.port) }
    }
}
