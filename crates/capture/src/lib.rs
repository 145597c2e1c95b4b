//! Capture files to packets and back. Internal to wiretoll: this API may change at any time.
//!
//! [`read`] streams a file's frames, a [`Decoder`] strips their headers, and both only lend bytes.
//! This crate knows nothing of connections.

mod cursor;
mod decode;
mod file;
mod packet;

pub use cursor::{Cursor, View};
pub use decode::{Decoder, Sink};
pub use file::{Ending, Frame, Item, MAX_BLOCK_BYTES, PcapngWriter, ReadError, link_type, read};
pub use packet::{
    Address, ChannelEvent, Endpoint, Envelope, Nanos, Other, Packet, TcpHeader, Transport, seconds,
};
