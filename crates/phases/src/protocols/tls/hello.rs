//! The two hellos. Each is read as far as its bytes go, since a snap length may have cut it.

use wiretoll_capture::Cursor;

use crate::{Group, Key};

pub(crate) const TLS_1_3: u16 = 0x0304;
pub(crate) const DTLS_1_3: u16 = 0xfefc;
/// The start of the random that marks a HelloRetryRequest (RFC 8446, section 4.1.3).
const RETRY_RANDOM: [u8; 8] = [0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11];

/// What either hello says. A client's fields are offers, and a server's are its choice.
#[derive(Default)]
pub(crate) struct Hello {
    pub version: u16,
    pub random: [u8; 32],
    pub session_id: Vec<u8>,
    pub suite: Option<u16>,

    pub sni: Option<String>,
    pub alpn: Option<String>,
    /// The group of each key share, and whether its classical part repeats another share's.
    pub shares: Vec<(u16, bool)>,
    /// The length of the session ticket extension.
    pub ticket: Option<usize>,
    pub psk: bool,
    /// The first identity has the age 0 that RFC 8446 prescribes for keys set by hand.
    pub psk_is_external: bool,
    pub early_data: bool,
    pub encrypt_then_mac: bool,
    pub truncated_mac: bool,
    pub next_protocol: bool,
    /// The length of the connection id that this side wants to receive.
    pub connection_id: Option<usize>,
    /// Every extension was read.
    pub is_whole: bool,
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
        let mut hello = Self::default();
        let challenge = Cursor(body.get(4..).unwrap_or_default())
            .u16()
            .map_or(0, usize::from)
            .min(32)
            .min(body.len());
        hello.random[32 - challenge..].copy_from_slice(&body[body.len() - challenge..]);
        hello
    }

    pub fn is_retry(&self) -> bool {
        self.random.starts_with(&RETRY_RANDOM)
    }

    pub fn is_13(&self) -> bool {
        matches!(self.version, TLS_1_3 | DTLS_1_3 | 0x7f00..=0x7fff | 0xfb00..=0xfbff)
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
            body.vec8()?;
        }
        body.vec16()?;
        body.vec8()?;
        self.read_extensions(body, Self::client_extension)
    }

    fn read_server(&mut self, mut body: Cursor) -> Option<()> {
        self.read_start(&mut body)?;
        self.suite = Some(body.u16()?);
        body.u8()?;
        self.read_extensions(body, Self::server_extension)
    }

    fn read_extensions(
        &mut self,
        mut body: Cursor,
        own: fn(&mut Self, u16, Cursor) -> Option<()>,
    ) -> Option<()> {
        let mut left = usize::from(body.u16().unwrap_or(0));
        while left > 0 {
            let (kind, len) = (body.u16()?, usize::from(body.u16()?));
            let mut data = Cursor(body.take_up_to(len));
            left = left.saturating_sub(4 + len);
            match kind {
                4 => self.truncated_mac = true,
                22 => self.encrypt_then_mac = true,
                35 => self.ticket = Some(len),
                42 => self.early_data = true,
                53 | 54 => self.connection_id = data.u8().map(usize::from),
                13172 => self.next_protocol = true,
                _ => own(self, kind, data).unwrap_or(()),
            }
        }
        Some(())
    }

    fn client_extension(&mut self, kind: u16, mut data: Cursor) -> Option<()> {
        match kind {
            0 => {
                data.take(3)?;
                self.sni = Some(text(data.vec16()?)).filter(|name| !name.is_empty());
            }
            41 => {
                self.psk = true;
                data.take(2)?;
                data.vec16()?;
                self.psk_is_external = data.u32()? == 0;
            }
            43 => {
                let mut offered =
                    data.vec8()?.as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair));
                self.version = offered
                    .find(|version| matches!(*version, TLS_1_3 | DTLS_1_3 | 0x7f00..=0x7fff))?;
            }
            51 => self.read_shares(Cursor(data.0.get(2..)?)),
            _ => {}
        }
        Some(())
    }

    fn read_shares(&mut self, mut list: Cursor) {
        const MAX_SHARES: usize = 16;
        let shares: Vec<_> =
            std::iter::from_fn(|| Some((list.u16()?, list.vec16()?))).take(MAX_SHARES).collect();
        let is_hybrid = |id: u16| {
            Group::by_id(id).is_some_and(|group| matches!(group.kem, Some(Key::MlKem(_))))
        };
        for &(id, key) in &shares {
            let repeats = |(other, whole): &(u16, &[u8])| {
                is_hybrid(*other) && (whole.starts_with(key) || whole.ends_with(key))
            };
            self.shares.push((id, !is_hybrid(id) && shares.iter().any(repeats)));
        }
    }

    fn server_extension(&mut self, kind: u16, mut data: Cursor) -> Option<()> {
        match kind {
            16 => self.alpn = alpn(data),
            41 => self.psk = true,
            43 => self.version = data.u16()?,
            51 => self.shares = vec![(data.u16()?, false)],
            _ => {}
        }
        Some(())
    }
}

/// The protocol that TLS 1.3's EncryptedExtensions choose.
pub(crate) fn encrypted_alpn(body: &[u8]) -> Option<String> {
    let mut list = Cursor(body.get(2..)?);
    std::iter::from_fn(|| Some((list.u16()?, list.vec16()?)))
        .find(|(kind, _)| *kind == 16)
        .and_then(|(_, data)| alpn(Cursor(data)))
}

fn alpn(mut data: Cursor) -> Option<String> {
    data.take(2)?;
    data.vec8().map(text)
}

fn text(bytes: &[u8]) -> String {
    const LONGEST_NAME: usize = 255;
    String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_NAME)]).into_owned()
}
