//! Names that two secured protocols show in the clear. Their cost stays unknown, since their
//! records are not followed.

use std::ops::RangeInclusive;

use wiretoll_capture::{Cursor, Packet, Transport};

use super::port;
use super::tls::{Hello, content, kind};
use crate::algorithms::version;
use crate::findings::Findings;
use crate::{Application, CipherSuite, Protocol, ProtocolVersion};

/// Both say what they are within this many packets.
const SEARCHED_PACKETS: u8 = 16;
/// OpenVPN's server answers within this many.
const RESET_WITHIN: u8 = 3;
/// Over TCP, OpenVPN puts a length before each packet.
const TCP_FRAMING: usize = 2;
/// The upper byte of such a length, for packets below 2 kB.
const LONGEST_LENGTH_BYTE: u8 = 7;

#[derive(Default)]
pub(crate) struct Foreign {
    packets: u8,
    protocol: Option<Protocol>,
    sni: Option<String>,
    choice: Option<Choice>,
}

/// Of the TLS inside OpenVPN's control channel.
#[derive(Clone, Copy)]
struct Choice {
    version: u16,
    suite: u16,
}

impl Foreign {
    #[inline]
    pub fn packet(&mut self, packet: &Packet, ports: [u16; 2]) {
        let is_tcp = matches!(packet.transport, Transport::Tcp(_));
        let framing = if is_tcp { TCP_FRAMING } else { 0 };
        if self.packets >= SEARCHED_PACKETS || packet.payload.captured.len() <= framing {
            return;
        }
        let payload = &packet.payload.captured[framing..];
        self.packets += 1;
        let may_be_framed = !is_tcp || packet.payload.captured[0] <= LONGEST_LENGTH_BYTE;
        if self.protocol.is_none() && may_be_framed {
            self.protocol = self.recognise(payload, is_tcp, ports);
        }
        match self.protocol {
            Some(Protocol::Openvpn) if self.choice.is_none() => self.choice = server_hello(payload),
            Some(Protocol::Gquic) if self.sni.is_none() => self.sni = google_server_name(payload),
            _ => {}
        }
    }

    #[inline]
    fn recognise(&self, payload: &[u8], is_tcp: bool, ports: [u16; 2]) -> Option<Protocol> {
        let opens_on_its_port =
            self.packets == 1 && ports.contains(&port::OPENVPN) && has_openvpn_opcode(payload);
        if opens_on_its_port || (self.packets <= RESET_WITHIN && is_server_reset(payload)) {
            Some(Protocol::Openvpn)
        } else if !is_tcp && has_google_version(payload) {
            Some(Protocol::Gquic)
        } else {
            None
        }
    }

    pub fn describe(self, found: &mut Findings) {
        found.protocol = self.protocol.map(Application::Known);
        found.sni = self.sni;
        if let Some(Choice { version, suite }) = self.choice {
            found.version = Some(ProtocolVersion::of_hello(version));
            found.cipher_suite = Some(CipherSuite::Tls(suite));
        }
    }
}

/// The first byte holds an opcode above three bits of a key's number.
fn has_openvpn_opcode(payload: &[u8]) -> bool {
    const OPCODES: RangeInclusive<u8> = 1..=11;
    payload.first().is_some_and(|first| OPCODES.contains(&(first >> 3)))
}

/// A session opens with a client's hard reset. The server's ends in one acknowledgement of packet
/// 0, the client's session id, and its own number 0.
fn is_server_reset(payload: &[u8]) -> bool {
    const HARD_RESET_SERVER_V2: u8 = 0x40;
    const RESET_LENS: RangeInclusive<usize> = 14..=400;
    const ENDING_LEN: usize = 17;
    payload.first() == Some(&HARD_RESET_SERVER_V2)
        && RESET_LENS.contains(&payload.len())
        && matches!(payload.last_chunk::<ENDING_LEN>(), Some([1, 0, 0, 0, 0, .., 0, 0, 0, 0]))
}

/// A version such as `Q043` follows the connection id, or in later versions a long header's flags.
#[inline]
fn has_google_version(payload: &[u8]) -> bool {
    matches!(payload.get(9..11), Some(b"Q0")) || matches!(payload, [0x80..=0xff, b'Q', b'0', ..])
}

fn server_hello(payload: &[u8]) -> Option<Choice> {
    const SEARCHED_BYTES: usize = 128;
    /// A record's header and a message's.
    const HEADERS_LEN: usize = 9;
    const TLS_1_3_SUITES: u16 = 0x13;
    let starts_hello = |bytes: &[u8]| {
        matches!(bytes, [content::HANDSHAKE, 3, 0..=3, _, _, kind::SERVER_HELLO, 0, _, _, 3])
    };
    let at = payload.windows(HEADERS_LEN + 1).take(SEARCHED_BYTES).position(starts_hello)?;
    let hello = Hello::of_server(&payload[at + HEADERS_LEN..]);
    let suite = hello.suite?;
    let version = if suite >> 8 == TLS_1_3_SUITES { version::TLS_1_3 } else { hello.version };
    Some(Choice { version, suite })
}

/// The SNI entry of a CHLO's table of tags, in which each tag gives the end of its value.
fn google_server_name(payload: &[u8]) -> Option<String> {
    const SEARCHED_BYTES: usize = 64;
    const TAG_LEN: usize = 4;
    const ENTRY_LEN: usize = 8;
    const LONGEST_NAME: usize = 255;
    let at = payload.windows(TAG_LEN).take(SEARCHED_BYTES).position(|tag| tag == b"CHLO")?;
    let mut table = Cursor(&payload[at + TAG_LEN..]);
    let count = usize::from(table.u16_le()?);
    let _padding = table.u16_le()?;
    let values = table.rest().get(ENTRY_LEN * count..)?;
    let mut start = 0;
    for _ in 0..count {
        let tag = table.take(TAG_LEN)?;
        let end = table.u32_le()? as usize;
        if tag == b"SNI\0" {
            let name = values.get(start..end).filter(|name| name.len() <= LONGEST_NAME)?;
            return Some(String::from_utf8_lossy(name).into_owned());
        }
        start = end;
    }
    None
}
