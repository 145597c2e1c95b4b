//! OSCORE (RFC 8613), keyed by EDHOC (RFC 9528) or by a standing secret. It turns CoAP messages
//! into others, and does no I/O.

mod context;
pub mod edhoc;
mod keyring;
mod message;
mod primitives;
mod recipient;
mod replay;
mod requester;
mod standing;
#[cfg(test)]
mod tests;

pub use context::{OSCORE_KEY_LINE, Secret};
pub use keyring::Keyring;
pub use requester::{Requester, Sent};
pub use standing::{Loan, StandingContexts};
