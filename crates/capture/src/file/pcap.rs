//! Classic pcap: micro- or nanosecond stamps, in either byte order.

use std::ops::ControlFlow;

use pcap_parser::{PcapHeader, parse_pcap_header};

use super::item::{Ending, Item, ReadError, Visitor};
use super::variant::{LOOK_AHEAD_BYTES, record_header_len};
use super::window::{NANOS_PER_MICRO, NANOS_PER_SECOND, Records, Window, field};
use crate::Frame;

const FILE_HEADER_BYTES: usize = 24;
/// The bits above these describe the frame check sequence.
const LINK_TYPE_MASK: u32 = 0xffff;

// Places in a record's header.
pub(super) const SECONDS_AT: usize = 0;
pub(super) const FRACTION_AT: usize = 4;
pub(super) const CAPTURED_LEN_AT: usize = 8;
pub(super) const ORIGINAL_LEN_AT: usize = 12;

pub(super) fn read(window: &mut Window, visit: &mut Visitor) -> Result<Ending, ReadError> {
    let (_, header) =
        parse_pcap_header(window.peek(FILE_HEADER_BYTES)?).map_err(|_| ReadError::BadHeader)?;
    window.advance(FILE_HEADER_BYTES);
    let header_len = record_header_len(&header, window.look_ahead(LOOK_AHEAD_BYTES));
    window.walk(&mut Pcap { header, header_len, visit })
}

struct Pcap<'a, 'v> {
    header: PcapHeader,
    /// Of each record.
    header_len: usize,
    visit: &'a mut Visitor<'v>,
}

impl Records for Pcap<'_, '_> {
    #[inline]
    fn header_len(&self) -> usize {
        self.header_len
    }

    #[inline]
    fn record_len(&mut self, header: &[u8]) -> usize {
        let captured_len = field(header, CAPTURED_LEN_AT, self.header.is_bigendian());
        self.header_len().saturating_add(captured_len as usize)
    }

    #[inline]
    fn visit(&mut self, record: &[u8]) -> Result<ControlFlow<()>, &'static str> {
        let field = |at| field(record, at, self.header.is_bigendian());
        let tick = if self.header.is_nanosecond_precision() { 1 } else { NANOS_PER_MICRO };
        let time = i128::from(field(SECONDS_AT)) * NANOS_PER_SECOND
            + i128::from(field(FRACTION_AT)) * tick;
        let captured = &record[self.header_len()..];
        if time == 0 && captured.is_empty() {
            return Err("only zeros follow, as after a crash or a power cut");
        }
        let link_type = self.header.network.0 as u32 & LINK_TYPE_MASK;
        let frame = Frame::new(Some(time), link_type, captured, field(ORIGINAL_LEN_AT));
        Ok((self.visit)(Item::Frame(frame)))
    }
}
