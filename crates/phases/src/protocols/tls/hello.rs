//! The two hellos. Each is read as far as its bytes go, since a snap length may have cut it.

use wiretoll_capture::Cursor;

use crate::algorithms::version::{DTLS_1_3, FIRST_DRAFT_1_3, LAST_DRAFT_1_3, TLS_1_3};
use crate::keys::Random;
use crate::{Group, ProtocolVersion};

// Extension types.
const SERVER_NAME: u16 = 0;
const TRUNCATED_HMAC: u16 = 4;
const ALPN: u16 = 16;
const ENCRYPT_THEN_MAC: u16 = 22;
const SESSION_TICKET: u16 = 35;
const PRE_SHARED_KEY: u16 = 41;
const EARLY_DATA: u16 = 42;
const SUPPORTED_VERSIONS: u16 = 43;
const PSK_KEY_EXCHANGE_MODES: u16 = 45;
const KEY_SHARE: u16 = 51;
const DRAFT_CONNECTION_ID: u16 = 53;
const CONNECTION_ID: u16 = 54;
/// The number that Mbed TLS used for the drafts.
const PRIVATE_CONNECTION_ID: u16 = 254;
const NEXT_PROTOCOL: u16 = 13172;

const EXTENSION_HEADER_LEN: usize = 4;
const MAX_SHARES: usize = 16;
/// The start of the random that marks a HelloRetryRequest (RFC 8446, section 4.1.3).
const RETRY_RANDOM: [u8; 8] = [0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11];

/// What either hello says. A client's fields are offers, and a server's are its choice.
#[derive(Default)]
pub(crate) struct Hello {
    pub version: u16,
    pub random: Random,
    pub session_id: Vec<u8>,
    pub suite: Option<u16>,

    pub sni: Option<String>,
    pub alpn: Option<String>,
    pub shares: Vec<Share>,
    /// The length of the session ticket extension.
    pub ticket: Option<usize>,
    pub psk: bool,
    /// The first identity has the age 0 that RFC 8446 prescribes for keys set by hand.
    pub psk_is_external: bool,
    pub early_data: bool,
    /// The client can use TLS 1.3's tickets.
    pub takes_tickets: bool,
    pub encrypt_then_mac: bool,
    pub truncated_mac: bool,
    pub next_protocol: bool,
    /// The length of the connection id that this side wants to receive.
    pub connection_id: Option<usize>,
    /// Every extension was read.
    pub is_whole: bool,
}

#[derive(PartialEq)]
pub(crate) struct Share {
    pub group: u16,
    /// Its key is also the classical part of a hybrid share.
    pub is_reused: bool,
}

impl Hello {
    pub fn of_client(body: &[u8], is_datagram: bool) -> Self {
        let mut hello = Self::default();
        hello.is_whole = hello.read_client(Cursor(body), is_datagram).is_some();
        hello
    }

    pub fn of_server(body: &[u8]) -> Self {
        let mut hello = Self::default();
        hello.is_whole = hello.read_server(Cursor(body)).is_some();
        hello
    }

    /// The SSL 2.0 form with which old clients open (RFC 5246, appendix E.2), after its version.
    pub fn of_ssl2_client(body: &[u8]) -> Self {
        const CHALLENGE_LEN_AT: usize = 4;
        let mut hello = Self::default();
        let stated = Cursor(body.get(CHALLENGE_LEN_AT..).unwrap_or_default()).u16().unwrap_or(0);
        let len = usize::from(stated).min(hello.random.len()).min(body.len());
        // The challenge ends the hello, and stands for the end of the random.
        let padding = hello.random.len() - len;
        hello.random[padding..].copy_from_slice(&body[body.len() - len..]);
        hello
    }

    pub fn is_retry(&self) -> bool {
        self.random.starts_with(&RETRY_RANDOM)
    }

    pub fn is_13(&self) -> bool {
        ProtocolVersion::of_hello(self.version).is_13()
    }

    /// An empty ticket extension only asks for one.
    pub fn has_ticket(&self) -> bool {
        self.ticket.is_some_and(|len| len > 0)
    }

    fn read_start(&mut self, body: &mut Cursor) -> Option<()> {
        self.version = body.u16()?;
        self.random = body.array()?;
        self.session_id = body.vec8()?.to_vec();
        Some(())
    }

    fn read_client(&mut self, mut body: Cursor, is_datagram: bool) -> Option<()> {
        self.read_start(&mut body)?;
        if is_datagram {
            let _cookie = body.vec8()?;
        }
        let _suites = body.vec16()?;
        let _compression_methods = body.vec8()?;
        self.read_extensions(body, Self::client_extension)
    }

    fn read_server(&mut self, mut body: Cursor) -> Option<()> {
        self.read_start(&mut body)?;
        self.suite = Some(body.u16()?);
        let _compression_method = body.u8()?;
        self.read_extensions(body, Self::server_extension)
    }

    fn read_extensions(
        &mut self,
        mut body: Cursor,
        own: fn(&mut Self, u16, Cursor) -> Option<()>,
    ) -> Option<()> {
        let mut left = usize::from(body.u16().unwrap_or(0));
        while left > 0 {
            let kind = body.u16()?;
            let len = usize::from(body.u16()?);
            let mut data = Cursor(body.take_up_to(len));
            left = left.saturating_sub(EXTENSION_HEADER_LEN + len);
            match kind {
                TRUNCATED_HMAC => self.truncated_mac = true,
                ENCRYPT_THEN_MAC => self.encrypt_then_mac = true,
                SESSION_TICKET => self.ticket = Some(len),
                EARLY_DATA => self.early_data = true,
                CONNECTION_ID | DRAFT_CONNECTION_ID | PRIVATE_CONNECTION_ID => {
                    self.connection_id = data.u8().map(usize::from)
                }
                NEXT_PROTOCOL => self.next_protocol = true,
                _ => {
                    // One that is cut short does not keep the others from being read.
                    own(self, kind, data);
                }
            }
        }
        Some(())
    }

    fn client_extension(&mut self, kind: u16, mut data: Cursor) -> Option<()> {
        match kind {
            SERVER_NAME => {
                let _list_len = data.u16()?;
                let _name_type = data.u8()?;
                self.sni = Some(text(data.vec16()?)).filter(|name| !name.is_empty());
            }
            PRE_SHARED_KEY => {
                self.psk = true;
                let _list_len = data.u16()?;
                let _identity = data.vec16()?;
                let age = data.u32()?;
                self.psk_is_external = age == 0;
            }
            PSK_KEY_EXCHANGE_MODES => self.takes_tickets = true,
            SUPPORTED_VERSIONS => {
                let mut offered = Cursor(data.vec8()?);
                while let Some(version) = offered.u16() {
                    if matches!(version, TLS_1_3 | DTLS_1_3 | FIRST_DRAFT_1_3..=LAST_DRAFT_1_3) {
                        self.version = version;
                        break;
                    }
                }
            }
            KEY_SHARE => {
                let _list_len = data.u16()?;
                self.read_shares(data);
            }
            _ => {}
        }
        Some(())
    }

    fn read_shares(&mut self, list: Cursor) {
        let shares: Vec<_> = entries(list).take(MAX_SHARES).collect();
        let is_hybrid = |id: u16| Group::by_id(id).is_some_and(|group| group.kem.is_some());
        for &(group, key) in &shares {
            let includes_key = |&(other_group, other_key): &(u16, &[u8])| {
                is_hybrid(other_group) && (other_key.starts_with(key) || other_key.ends_with(key))
            };
            let is_reused = !is_hybrid(group) && shares.iter().any(includes_key);
            self.shares.push(Share { group, is_reused });
        }
    }

    fn server_extension(&mut self, kind: u16, mut data: Cursor) -> Option<()> {
        match kind {
            ALPN => self.alpn = alpn(data),
            PRE_SHARED_KEY => self.psk = true,
            SUPPORTED_VERSIONS => self.version = data.u16()?,
            KEY_SHARE => self.shares = vec![Share { group: data.u16()?, is_reused: false }],
            _ => {}
        }
        Some(())
    }
}

/// The protocol that TLS 1.3's EncryptedExtensions choose.
pub(super) fn encrypted_alpn(body: &[u8]) -> Option<String> {
    let mut body = Cursor(body);
    let _list_len = body.u16()?;
    let (_, data) = entries(body).find(|(kind, _)| *kind == ALPN)?;
    alpn(Cursor(data))
}

/// Each number in a list, with the bytes that go with it.
fn entries<'a>(mut list: Cursor<'a>) -> impl Iterator<Item = (u16, &'a [u8])> {
    std::iter::from_fn(move || Some((list.u16()?, list.vec16()?)))
}

fn alpn(mut data: Cursor) -> Option<String> {
    let _list_len = data.u16()?;
    data.vec8().map(text)
}

fn text(bytes: &[u8]) -> String {
    const LONGEST_NAME: usize = 255;
    String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_NAME)]).into_owned()
}
