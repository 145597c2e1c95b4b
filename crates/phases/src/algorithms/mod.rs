//! What two ends can agree on, by the numbers and names of IANA's registries.

pub(crate) mod curve;
mod group;
mod key;
mod key_names;
mod suite;
pub(crate) mod version;

pub use group::Group;
pub use key::{Key, Operation, Signing};
pub use suite::{Authentication, Cipher, Encryption, Exchange, Suite};
pub use version::ProtocolVersion;
