//! Containers. The content decides the format, never the file's name.

mod ahead;
mod btsnoop;
mod item;
mod pcap;
mod pcap_layout;
mod pcapng;
mod reader;
mod variant;
mod window;
mod writer;

pub use item::{Ending, Item, ReadError};
pub use reader::{read, read_ahead, starts_like_capture};
pub use writer::PcapngWriter;
