//! Classic pcap: micro- or nanosecond stamps, in either byte order.

use std::ops::ControlFlow;

use pcap_parser::{PcapHeader, parse_pcap_header};

use super::window::{Records, Window, field};
use super::{Ending, Frame, Item, ReadError, Visitor};

const FILE_HEADER_BYTES: usize = 24;

pub(super) fn read(window: &mut Window, visit: &mut Visitor) -> Result<Ending, ReadError> {
    let (_, header) =
        parse_pcap_header(window.peek(FILE_HEADER_BYTES)?).map_err(|_| ReadError::BadHeader)?;
    window.advance(FILE_HEADER_BYTES);
    window.walk(&mut Pcap { header, visit })
}

struct Pcap<'a, 'v> {
    header: PcapHeader,
    visit: &'a mut Visitor<'v>,
}

impl Records for Pcap<'_, '_> {
    #[inline]
    fn header_len(&self) -> usize {
        if self.header.is_modified_format() { 24 } else { 16 }
    }

    #[inline]
    fn record_len(&mut self, header: &[u8]) -> usize {
        self.header_len().saturating_add(field(header, 8, self.header.is_bigendian()) as usize)
    }

    #[inline]
    fn visit(&mut self, record: &[u8]) -> Result<ControlFlow<()>, &'static str> {
        let field = |at| field(record, at, self.header.is_bigendian());
        let tick = if self.header.is_nanosecond_precision() { 1 } else { 1000 };
        let time = i128::from(field(0)) * 1_000_000_000 + i128::from(field(4)) * tick;
        let captured = &record[self.header_len()..];
        if time == 0 && captured.is_empty() {
            return Err("only zeros follow, as after a crash or a power cut");
        }
        // The upper bits describe the frame check sequence.
        let link_type = self.header.network.0 as u32 & 0xffff;
        Ok((self.visit)(Item::Frame(Frame::new(Some(time), link_type, captured, field(12)))))
    }
}
