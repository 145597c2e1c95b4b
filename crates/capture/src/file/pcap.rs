//! Classic pcap: micro- or nanosecond stamps, in either byte order.

use std::ops::ControlFlow;

use super::item::{Ending, Item, ReadError, Visitor};
use super::pcap_layout::{
    CAPTURED_LEN_AT, FILE_HEADER_BYTES, FRACTION_AT, FileHeader, Kind, ORIGINAL_LEN_AT, SECONDS_AT,
};
use super::variant::{LOOK_AHEAD_BYTES, record_header_len};
use super::window::{NANOS_PER_MICRO, NANOS_PER_SECOND, Records, Window, field};
use crate::Frame;

pub(super) fn read(window: &mut Window, visit: &mut Visitor) -> Result<Ending, ReadError> {
    let header = FileHeader::of(window.peek(FILE_HEADER_BYTES)?).ok_or(ReadError::BadHeader)?;
    window.advance(FILE_HEADER_BYTES);
    let header_len = record_header_len(&header, window.look_ahead(LOOK_AHEAD_BYTES));
    window.walk(&mut Pcap { header, header_len, visit })
}

struct Pcap<'a, 'v> {
    header: FileHeader,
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
        let captured_len = field(header, CAPTURED_LEN_AT, self.header.big_endian);
        self.header_len().saturating_add(captured_len as usize)
    }

    #[inline]
    fn visit(&mut self, record: &[u8]) -> Result<ControlFlow<()>, &'static str> {
        let field = |at| field(record, at, self.header.big_endian);
        let tick = if self.header.kind == Kind::Nanosecond { 1 } else { NANOS_PER_MICRO };
        let time = i128::from(field(SECONDS_AT)) * NANOS_PER_SECOND
            + i128::from(field(FRACTION_AT)) * tick;
        let captured = &record[self.header_len()..];
        if time == 0 && captured.is_empty() {
            return Err("only zeros follow, as after a crash or a power cut");
        }
        let frame = Frame::new(Some(time), self.header.link_type, captured, field(ORIGINAL_LEN_AT));
        Ok((self.visit)(Item::Frame(frame)))
    }
}
