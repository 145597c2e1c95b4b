//! Tells IKE from ESP (RFC 3948), and reads what IKE leaves unencrypted (RFC 2408, RFC 7296).

use wiretoll_capture::{Cursor, Packet, Transport, View};

use crate::IkeGroup;
use crate::protocols::port;

/// Stands before IKE where ESP has its SPI.
const NON_ESP_MARKER: [u8; 4] = [0; 4];
const NAT_KEEP_ALIVE: [u8; 1] = [0xff];

const IKE_V1: u8 = 0x10;
const IKE_V2: u8 = 0x20;
const VERSION_AT: usize = 17;
const LENGTH_AT: usize = 24;

/// The IKE message in a packet, without the marker.
#[inline]
pub(super) fn ike_message<'a>(packet: &Packet<'a>) -> Option<View<'a>> {
    if !matches!(packet.transport, Transport::Udp) {
        return None;
    }
    if has_marker(packet)
        && let Some(message) = packet.payload.skip(NON_ESP_MARKER.len())
        && has_ike_header(message)
    {
        return Some(message);
    }
    if has_ike_header(packet.payload) { Some(packet.payload) } else { None }
}

/// A version and the message's own length are enough to know IKE on any port.
#[inline]
fn has_ike_header(message: View) -> bool {
    let stated_len = || Some(message.skip(LENGTH_AT)?.cursor().u32()? as usize);
    matches!(message.captured.get(VERSION_AT), Some(&(IKE_V1 | IKE_V2)))
        && stated_len() == Some(message.len)
}

/// The initiator's SPI, if the packet is IKE.
#[inline]
pub(crate) fn ike_initiator(packet: &Packet) -> Option<u64> {
    ike_message(packet)?.cursor().u64()
}

pub(super) fn is_esp(packet: &Packet) -> bool {
    const SHORTEST: usize = 24;
    const ALIGNMENT: usize = 4;
    match packet.transport {
        Transport::Esp => true,
        Transport::Udp => {
            port::is_used(packet, port::IPSEC_NAT)
                && packet.payload.len >= SHORTEST
                && packet.payload.len.is_multiple_of(ALIGNMENT)
                && !has_marker(packet)
        }
        _ => false,
    }
}

pub(super) fn is_nat_keep_alive(packet: &Packet) -> bool {
    packet.payload.captured == NAT_KEEP_ALIVE && port::is_used(packet, port::IPSEC_NAT)
}

#[inline]
fn has_marker(packet: &Packet) -> bool {
    packet.payload.captured.starts_with(&NON_ESP_MARKER)
}

pub(super) struct IkeHeader<'a> {
    responder_spi: u64,
    first_payload: u8,
    pub is_v2: bool,
    exchange: u8,
    flags: u8,
    payloads: Cursor<'a>,
}

impl<'a> IkeHeader<'a> {
    pub fn of(message: View<'a>) -> Option<Self> {
        let mut cursor = message.cursor();
        let _initiator_spi = cursor.u64()?;
        let responder_spi = cursor.u64()?;
        let [first_payload, version, exchange, flags] = cursor.array()?;
        let _message_id = cursor.u32()?;
        let _len = cursor.u32()?;
        let is_v2 = version == IKE_V2;
        Some(Self { responder_spi, first_payload, is_v2, exchange, flags, payloads: cursor })
    }

    /// IKEv1 does not say, so there the first sender is taken for the initiator.
    pub fn may_be_from_initiator(&self) -> bool {
        const V2_INITIATOR: u8 = 0x08;
        !self.is_v2 || self.flags & V2_INITIATOR != 0
    }

    pub fn starts_association(&self) -> bool {
        self.responder_spi == 0
    }

    /// `None` for an exchange that sets nothing up.
    pub fn handshake_name(&self) -> Option<&'static str> {
        Some(match self.exchange {
            2 => "MainMode",
            4 => "AggressiveMode",
            6 => "Transaction",
            32 => "QuickMode",
            34 => "IKE_SA_INIT",
            35 => "IKE_AUTH",
            36 => "CREATE_CHILD_SA",
            38 => "IKE_SESSION_RESUME",
            43 => "IKE_INTERMEDIATE",
            _ => return None,
        })
    }

    /// The group of the message's key exchange payload. IKEv1 shows only the value's length.
    pub fn group(&self) -> Option<IkeGroup> {
        const UNSTATED: u32 = 0;
        let mut body = self.key_exchange()?;
        // The number's two bytes are followed by two reserved ones.
        let number = if self.is_v2 { body.u32()? >> 16 } else { UNSTATED };
        match (number, body.rest().len()) {
            (19, _) | (UNSTATED, 64) => Some(IkeGroup::Ecp256),
            (20, _) => Some(IkeGroup::Ecp384),
            (21, _) | (UNSTATED, 132) => Some(IkeGroup::Ecp521),
            (31, _) | (UNSTATED, 32) => Some(IkeGroup::Curve25519),
            (32, _) => Some(IkeGroup::Curve448),
            (UNSTATED | 1 | 2 | 5 | 14..=18, len @ 128..=1024) => {
                Some(IkeGroup::Modp(len as u16 * 8))
            }
            (UNSTATED, _) => None,
            (number, _) => Some(IkeGroup::Unknown(number)),
        }
    }

    fn key_exchange(&self) -> Option<Cursor<'a>> {
        const V1_ENCRYPTED_FLAG: u8 = 0x01;
        const PAYLOAD_HEADER_LEN: usize = 4;
        // Payload types.
        const NONE: u8 = 0;
        const V1_KEY_EXCHANGE: u8 = 4;
        const V2_KEY_EXCHANGE: u8 = 34;
        const ENCRYPTED: u8 = 46;
        const ENCRYPTED_FRAGMENT: u8 = 53;

        if !self.is_v2 && self.flags & V1_ENCRYPTED_FLAG != 0 {
            return None;
        }
        let mut payloads = self.payloads;
        let mut kind = self.first_payload;
        loop {
            let [next, _flags] = payloads.array()?;
            let len = usize::from(payloads.u16()?).checked_sub(PAYLOAD_HEADER_LEN)?;
            let body = payloads.take(len)?;
            match kind {
                V1_KEY_EXCHANGE | V2_KEY_EXCHANGE => return Some(Cursor(body)),
                NONE | ENCRYPTED | ENCRYPTED_FRAGMENT => return None,
                _ => kind = next,
            }
        }
    }
}
