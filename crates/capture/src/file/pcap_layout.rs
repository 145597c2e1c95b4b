//! The headers of a classic pcap file and of its records.

use super::window::field;

pub(super) const FILE_HEADER_BYTES: usize = 24;
const LINK_TYPE_AT: usize = 20;
/// The bits above these describe the frame check sequence.
const LINK_TYPE_MASK: u32 = 0xffff;

// Places in a record's header.
pub(super) const SECONDS_AT: usize = 0;
pub(super) const FRACTION_AT: usize = 4;
pub(super) const CAPTURED_LEN_AT: usize = 8;
pub(super) const ORIGINAL_LEN_AT: usize = 12;

pub(super) struct FileHeader {
    pub kind: Kind,
    pub big_endian: bool,
    pub link_type: u32,
}

/// What the magic number says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Microsecond,
    Nanosecond,
    /// Microseconds, and a longer header for each record.
    Modified,
}

impl FileHeader {
    /// Read by hand, because `pcap_parser` refuses a modified file that is big-endian.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..FILE_HEADER_BYTES)?;
        let big_endian = bytes.starts_with(&[0xa1, 0xb2]);
        let kind = match field(bytes, 0, big_endian) {
            0xa1b2_c3d4 => Kind::Microsecond,
            0xa1b2_3c4d => Kind::Nanosecond,
            0xa1b2_cd34 => Kind::Modified,
            _ => return None,
        };
        let link_type = field(bytes, LINK_TYPE_AT, big_endian) & LINK_TYPE_MASK;
        Some(Self { kind, big_endian, link_type })
    }
}
