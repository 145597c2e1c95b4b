//! SSL 3.0 to TLS 1.3 over a byte stream, and the handshake that DTLS and QUIC share with them.

mod certificate;
#[path = "../../algorithms/group.rs"]
mod group;
mod hello;
#[path = "../../keys/tls.rs"]
mod keylog;
mod messages;
mod protection;
mod records;
mod sealed;
mod session;
mod stream;
#[path = "../../algorithms/suite.rs"]
mod suite;
mod work;

pub(crate) use certificate::CertificateCache;
pub use group::Group;
pub(crate) use hello::Hello;
pub use keylog::KeyLog;
pub(crate) use keylog::Stage;
pub(crate) use messages::{MAX_MESSAGE_BYTES, MessageReader, kind};
pub(crate) use protection::{Labels, Legacy, TrafficKey, inner_plaintext};
pub(crate) use session::{Flavour, Session};
pub(crate) use stream::{Chunk, Stream};
pub use suite::{Authentication, Cipher, Exchange, Suite};

/// Record content types.
pub(crate) mod content {
    pub const CHANGE_CIPHER_SPEC: u8 = 20;
    pub const ALERT: u8 = 21;
    pub const HANDSHAKE: u8 = 22;
    pub const APPLICATION_DATA: u8 = 23;
    pub const HEARTBEAT: u8 = 24;
    pub const CONNECTION_ID: u8 = 25;
    pub const ACK: u8 = 26;
}
