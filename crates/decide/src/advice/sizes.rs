//! Bytes that TLS spends. They are RFC 5246's and RFC 8446's, and where those leave one open,
//! OpenSSL's.

pub const RECORD_HEADER: f64 = 5.0;
pub const DTLS_RECORD_HEADER: f64 = 13.0;
/// What TLS 1.3 adds to each record: its header, a type and a tag.
pub const RECORD_13: f64 = 22.0;
/// With its record's header.
pub const CHANGE_CIPHER_SPEC: f64 = 6.0;
pub const EMPTY_ENCRYPTED_EXTENSIONS: f64 = 6.0;
/// With SHA-256.
pub const FINISHED_13: f64 = 36.0;
/// What a CertificateVerify has besides its signature.
pub const AROUND_A_SIGNATURE: f64 = 8.0;
/// What TLS 1.3 adds to each certificate of a chain: an empty list of extensions.
pub const CERTIFICATE_EXTENSIONS: f64 = 2.0;
/// With P-256.
pub const ECDSA_SIGNATURE: f64 = 71.0;
