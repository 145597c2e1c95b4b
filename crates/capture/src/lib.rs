//! Capture files to packets and back. Internal to wiretoll: this API may change at any time.
//!
//! [`read`] streams a file's frames, a [`Decoder`] strips their headers, and both only lend bytes.
//! This crate knows nothing of connections.

mod cursor;
mod decode;
mod exported;
mod file;
mod frame;
pub mod ip_protocol;
pub mod link_type;
mod packet;

pub use cursor::{Cursor, View};
pub use decode::{Decoder, Sink};
pub use exported::{Content, Crossing, Exported, RrcChannel};
pub use file::{Ending, Item, PcapngWriter, ReadError, read, read_ahead, starts_like_capture};
pub use frame::{Frame, MAX_BLOCK_BYTES};
pub use packet::{
    Address, ChannelEvent, Endpoint, Ends, Envelope, Hosts, Nanos, Other, Packet, TcpHeader,
    Transport, seconds,
};
