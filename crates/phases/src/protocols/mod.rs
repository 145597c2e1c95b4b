//! The readers of each protocol. They tell a flow's ledger which phase and layer the bytes of a
//! payload belong to, and never count frames themselves.
//!
//! To add one, see the list in `udp/mod.rs`, or for a protocol without security `cleartext.rs`.

mod application;
mod channel;
mod chunk;
mod cleartext;
mod coap;
mod datagram;
mod dialogue;
mod dtls;
mod foreign;
mod ipsec;
mod oscore;
mod pieces;
pub(crate) mod port;
mod quic;
mod ranges;
mod refusal;
mod security;
mod tcp;
mod tls;
mod udp;
mod wireguard;

pub use application::{Application, Protocol};
pub(crate) use channel::Channel;
pub(crate) use dtls::{KnownSessions, from_connection_id as dtls_from_id};
pub(crate) use foreign::Foreign;
pub(crate) use ipsec::{CopyWatch, ike_initiator};
pub(crate) use oscore::key_id as oscore_key_id;
pub(crate) use quic::from_connection_id as quic_from_id;
pub(crate) use refusal::refusal;
pub use security::Security;
pub(crate) use tcp::Tcp;
pub(crate) use tls::CertificateCache;
pub(crate) use udp::Datagrams;
