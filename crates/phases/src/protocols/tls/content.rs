//! Record content types.

pub const CHANGE_CIPHER_SPEC: u8 = 20;
pub const ALERT: u8 = 21;
pub const HANDSHAKE: u8 = 22;
pub const APPLICATION_DATA: u8 = 23;
pub const HEARTBEAT: u8 = 24;
pub const CONNECTION_ID: u8 = 25;
pub const ACK: u8 = 26;
/// An SSL 2.0 record has no type, and starts with this bit and its length.
pub const SSL_2: u8 = 0x80;
