//! The message headers of the protocols that have keep-alives of their own.

use wiretoll_capture::Cursor;

use crate::Protocol;

/// WebSocket's, with a 64-bit length and a mask.
pub(super) const LONGEST_HEADER: usize = 14;
pub(super) const MQTT_PINGREQ: u8 = 0xc0;
pub(super) const MQTT_PINGRESP: u8 = 0xd0;
pub(super) const HTTP_2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    Mqtt,
    Http2,
    Coap,
    WebSocket { carries_mqtt: bool },
}

/// What a message's first bytes say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Header {
    Invalid,
    Partial { is_ping: bool },
    Whole { message_len: usize, is_ping: bool },
}

const UNDECIDED: Header = Header::Partial { is_ping: false };

impl Framing {
    pub fn of(protocol: Protocol) -> Option<Self> {
        match protocol {
            Protocol::Mqtt => Some(Self::Mqtt),
            Protocol::H2c => Some(Self::Http2),
            Protocol::Coap => Some(Self::Coap),
            _ => None,
        }
    }

    pub fn header(self, bytes: &[u8]) -> Header {
        match self {
            Self::Mqtt => mqtt(bytes),
            Self::Http2 => http_2(bytes),
            Self::Coap => coap(bytes).map_or(UNDECIDED, CoapHeader::framed),
            Self::WebSocket { carries_mqtt } => web_socket(bytes, carries_mqtt),
        }
    }
}

/// MQTT 5.0, section 2.1: a type, and a length of up to four bytes with seven bits each.
fn mqtt(bytes: &[u8]) -> Header {
    const LONGEST_LENGTH: usize = 4;
    const MORE: u8 = 0x80;
    let Some((&kind, length)) = bytes.split_first() else { return UNDECIDED };
    if kind >> 4 == 0 {
        return Header::Invalid;
    }
    let is_ping = matches!(kind, MQTT_PINGREQ | MQTT_PINGRESP);
    let mut body_len = 0;
    for (index, byte) in length.iter().take(LONGEST_LENGTH).enumerate() {
        body_len |= usize::from(byte & !MORE) << (7 * index);
        if byte & MORE == 0 {
            let header_len = index + 2;
            let is_ping = is_ping && body_len == 0;
            return Header::Whole { message_len: header_len + body_len, is_ping };
        }
    }
    if length.len() < LONGEST_LENGTH { Header::Partial { is_ping } } else { Header::Invalid }
}

/// RFC 9113, sections 4.1 and 6.7.
fn http_2(bytes: &[u8]) -> Header {
    const HEADER_LEN: usize = 9;
    const PING: u8 = 6;
    const PING_HEADER: [u8; 4] = [0, 0, 8, PING];
    let is_ping = bytes.starts_with(&PING_HEADER);
    let Some(header @ &[high, middle, low, .., a, b, c, d]) = bytes.first_chunk::<HEADER_LEN>()
    else {
        return Header::Partial { is_ping };
    };
    if HTTP_2_PREFACE.starts_with(header) {
        return Header::Whole { message_len: HTTP_2_PREFACE.len(), is_ping: false };
    }
    let body_len = u32::from_be_bytes([0, high, middle, low]) as usize;
    let stream = u32::from_be_bytes([a, b, c, d]);
    Header::Whole { message_len: HEADER_LEN + body_len, is_ping: is_ping && stream == 0 }
}

#[derive(Clone, Copy)]
pub(super) struct CoapHeader {
    pub code: u8,
    pub token_len: usize,
    pub message_len: usize,
}

impl CoapHeader {
    /// RFC 8323, sections 3.4 and 5.4.
    fn framed(self) -> Header {
        const EMPTY: u8 = 0;
        const PING: u8 = 0xe2;
        const PONG: u8 = 0xe3;
        let is_ping = matches!(self.code, EMPTY | PING | PONG);
        Header::Whole { message_len: self.message_len, is_ping }
    }
}

/// RFC 8323, section 3.2. `None` if the bytes end first.
pub(super) fn coap(bytes: &[u8]) -> Option<CoapHeader> {
    let mut cursor = Cursor(bytes);
    let first = cursor.u8()?;
    let body_len = match first >> 4 {
        13 => usize::from(cursor.u8()?) + 13,
        14 => usize::from(cursor.u16()?) + 269,
        15 => (cursor.u32()? as usize).saturating_add(65_805),
        len => usize::from(len),
    };
    let code = cursor.u8()?;
    let token_len = usize::from(first & 0x0f);
    let header_len = bytes.len() - cursor.rest().len();
    Some(CoapHeader {
        code,
        token_len,
        message_len: body_len.saturating_add(header_len + token_len),
    })
}

/// RFC 6455, section 5.2.
fn web_socket(bytes: &[u8], carries_mqtt: bool) -> Header {
    const LAST_BINARY: u8 = 0x82;
    const PING: u8 = 0x89;
    const PONG: u8 = 0x8a;
    const IS_MASKED: u8 = 0x80;
    const MQTT_PING_LEN: usize = 2;
    let mut cursor = Cursor(bytes);
    let Some(kind) = cursor.u8() else { return UNDECIDED };
    let is_ping = matches!(kind, PING | PONG);
    let partial = Header::Partial { is_ping };
    let Some(second) = cursor.u8() else { return partial };
    let body_len = match second & !IS_MASKED {
        126 => cursor.u16().map(usize::from),
        127 => cursor.u64().map(|len| usize::try_from(len).unwrap_or(usize::MAX)),
        len => Some(usize::from(len)),
    };
    let Some(body_len) = body_len else { return partial };
    let mask = if second & IS_MASKED == 0 { Some([0; 4]) } else { cursor.array() };
    let Some(mask) = mask else { return partial };
    let message_len = body_len.saturating_add(bytes.len() - cursor.rest().len());
    if !carries_mqtt || kind != LAST_BINARY || body_len != MQTT_PING_LEN {
        return Header::Whole { message_len, is_ping };
    }
    let Some([first, second]) = cursor.array() else { return UNDECIDED };
    let is_ping = matches!([first ^ mask[0], second ^ mask[1]], [MQTT_PINGREQ | MQTT_PINGRESP, 0]);
    Header::Whole { message_len, is_ping }
}
