//! The one vendored OpenSSL: its start-up, and the primitives that open captured records.
//! Internal to wiretoll: this API may change at any time.
//!
//! Nothing here protects a secret. It exists so that traffic can be measured.

mod c_clock;
mod cipher;
mod connection;
mod ffi;
mod files;
mod generator;
mod kdf;
mod start;
mod suites;
pub mod surroundings;

pub use cipher::{Aead, Decrypter, HeaderMask, ccm_open, ccm_seal};
pub use connection::{
    Message, dtls_timeout, offer_session, ticket_lifetime, was_early_data_accepted, watch_handshake,
};
pub use ffi::{decapsulate, encapsulate, generate_key, named_dh_group};
pub use files::{is_rsa_key, sha256_hex};
pub use kdf::{Hash, expand_label, hkdf_expand, hkdf_extract, ssl3_key_block, tls_prf};
pub use start::{init, version};
pub use suites::{OfferedSuite, offered_suites};
