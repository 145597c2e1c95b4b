//! The header of HAProxy's PROXY protocol, which a load balancer puts before the client's bytes.

use wiretoll_capture::Cursor;

const TEXT_STARTS: [&[u8]; 3] = [b"PROXY TCP4 ", b"PROXY TCP6 ", b"PROXY UNKNOWN"];
const LONGEST_TEXT: usize = 107;
const END_OF_TEXT: &[u8] = b"\r\n";
const SIGNATURE: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";
/// The signature, the version and command, the address family, and the length of the rest.
const FIXED_BINARY_LEN: usize = 16;
const BINARY_VERSION: u8 = 2;

/// The length of the header that a stream's first segment starts with. Version 2's options may
/// reach into the next.
pub(super) fn header_len(start: &[u8]) -> Option<usize> {
    if let Some(rest) = start.strip_prefix(SIGNATURE) {
        let mut cursor = Cursor(rest);
        let [version_and_command, _family] = cursor.array()?;
        if version_and_command >> 4 != BINARY_VERSION {
            return None;
        }
        return Some(FIXED_BINARY_LEN + usize::from(cursor.u16()?));
    }
    if !TEXT_STARTS.iter().any(|text| start.starts_with(text)) {
        return None;
    }
    let line = &start[..start.len().min(LONGEST_TEXT)];
    let end = line.windows(END_OF_TEXT.len()).position(|bytes| bytes == END_OF_TEXT)?;
    Some(end + END_OF_TEXT.len())
}
