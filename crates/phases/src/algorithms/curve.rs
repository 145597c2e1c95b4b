//! The numbers, as TLS groups, of the curves that are also met outside TLS's own messages.

pub const SECP192R1: u16 = 19;
pub const SECP224R1: u16 = 21;
pub const SECP256K1: u16 = 22;
pub const SECP256R1: u16 = 23;
pub const SECP384R1: u16 = 24;
pub const SECP521R1: u16 = 25;
pub const BRAINPOOL_P256R1: u16 = 26;
pub const BRAINPOOL_P384R1: u16 = 27;
pub const BRAINPOOL_P512R1: u16 = 28;
pub const X25519: u16 = 29;
pub const X448: u16 = 30;
