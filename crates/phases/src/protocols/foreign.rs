//! Names that two secured protocols show in the clear. Their cost stays unknown, since their
//! records are not followed.

use wiretoll_capture::Cursor;

use crate::findings::Findings;
use crate::tls::Hello;
use crate::{Application, CipherSuite, Protocol, ProtocolVersion};

const OPENVPN_PORT: u16 = 1194;
/// Both say what they are within this many packets.
const SEARCHED_PACKETS: u8 = 16;

#[derive(Default)]
pub(crate) struct Foreign {
    packets: u8,
    protocol: Option<Protocol>,
    sni: Option<String>,
    /// The version and the suite of the TLS inside OpenVPN's control channel.
    choice: Option<(u16, u16)>,
}

impl Foreign {
    /// `payload` is a datagram, or a TCP segment behind OpenVPN's two length bytes.
    #[inline]
    pub fn packet(&mut self, payload: &[u8], ports: [u16; 2]) {
        if self.packets >= SEARCHED_PACKETS {
            return;
        }
        self.packets += 1;
        // A session opens with a client's hard reset, and the server's carries the client's session id.
        let is_reset = |wanted: &[u8]| {
            payload.first().is_some_and(|opcode| wanted.contains(opcode))
                && (14..=400).contains(&payload.len())
        };
        match self.protocol {
            None if ports.contains(&OPENVPN_PORT) && self.packets == 1 => {
                self.protocol = Some(Protocol::Openvpn)
            }
            None if is_reset(&[0x40]) && self.packets <= 3 && has_session_ack(payload) => {
                self.protocol = Some(Protocol::Openvpn)
            }
            None if matches!(payload.get(9..11), Some(b"Q0"))
                || matches!(payload, [0x80..=0xff, b'Q', b'0', ..]) =>
            {
                self.protocol = Some(Protocol::Gquic)
            }
            _ => {}
        }
        match self.protocol {
            Some(Protocol::Openvpn) => self.choice = self.choice.or_else(|| server_hello(payload)),
            Some(_) => self.sni = self.sni.take().or_else(|| google_server_name(payload)),
            None => {}
        }
    }

    pub fn describe(self, found: &mut Findings) {
        found.protocol = self.protocol.map(Application::Known);
        found.sni = self.sni;
        if let Some((version, suite)) = self.choice {
            found.version = Some(ProtocolVersion::of_hello(version));
            found.cipher_suite = Some(CipherSuite::Tls(suite));
        }
    }
}

/// The reset ends in one acknowledgement of packet 0, the peer's session id, and its own number 0.
fn has_session_ack(payload: &[u8]) -> bool {
    matches!(payload.last_chunk::<17>(), Some([1, 0, 0, 0, 0, .., 0, 0, 0, 0]))
}

fn server_hello(payload: &[u8]) -> Option<(u16, u16)> {
    let at = payload
        .windows(10)
        .take(128)
        .position(|bytes| matches!(bytes, [22, 3, 0..=3, _, _, 2, 0, _, _, 3]))?;
    let hello = Hello::of_server(&payload[at + 9..]);
    let suite = hello.suite?;
    Some((if suite >> 8 == 0x13 { 0x0304 } else { hello.version }, suite))
}

/// The SNI entry of a CHLO's table of tags, in which each tag gives the end of its value.
fn google_server_name(payload: &[u8]) -> Option<String> {
    let mut table =
        Cursor(&payload[payload.windows(4).take(64).position(|tag| tag == b"CHLO")? + 4..]);
    let count = usize::from(table.u32_le()? as u16);
    let values = table.0.get(8 * count..)?;
    let mut start = 0;
    for _ in 0..count {
        let (tag, end) = (table.take(4)?, table.u32_le()? as usize);
        if tag == b"SNI\0" {
            return values
                .get(start..end)
                .filter(|name| name.len() < 256)
                .map(|name| String::from_utf8_lossy(name).into_owned());
        }
        start = end;
    }
    None
}
