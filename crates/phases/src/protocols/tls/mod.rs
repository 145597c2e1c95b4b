//! SSL 3.0 to TLS 1.3 over a byte stream, and the handshake that DTLS and QUIC share with them.

mod alert;
mod certificate;
pub(crate) mod content;
mod flight;
mod hello;
mod hidden;
pub(crate) mod kind;
mod legacy;
mod messages;
mod opener;
mod outcome;
mod pings;
mod record;
mod records;
mod sealed;
mod session;
mod stream;
mod tickets;
mod traffic_key;
mod unsealer;
mod work;

pub(crate) use alert::ALERT_LEN;
pub(crate) use certificate::CertificateCache;
pub(crate) use flight::{FlightPart, MAX_FLIGHT_PARTS};
pub(crate) use hello::Hello;
pub(crate) use legacy::{Legacy, Plaintext, key_block};
pub(crate) use messages::{MAX_MESSAGE_BYTES, MessageReader};
pub(crate) use session::{Flavour, Session};
pub(crate) use stream::{Stream, starts_client_hello};
pub(crate) use traffic_key::{KeyLabels, TrafficKey, expand_number, inner_plaintext, xor};
