//! Certificates for the lab, with the fields that a real CA's carry. They protect nothing.

mod authority;
mod files;
mod identity;
mod issue;
mod keys;

pub use authority::Authority;
pub use files::{from_file, trusting};
pub use identity::Identity;
pub use issue::{Chain, Subject};
pub use keys::{SECP256R1, SECP384R1, dh_parameters, digest_for, generate};
