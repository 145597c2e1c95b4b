//! btsnoop, the Bluetooth HCI log of Android and BlueZ.

use std::ops::ControlFlow;

use super::window::{Records, Window, field};
use super::{Ending, Frame, Item, ReadError, Visitor};

const FILE_HEADER_BYTES: usize = 16;
const RECORD_HEADER_BYTES: usize = 24;
/// Stamps count microseconds from the year 0.
const UNIX_EPOCH_US: i128 = 0x00dc_ddb3_0f2f_8000;

pub(super) fn read(window: &mut Window, visit: &mut Visitor) -> Result<Ending, ReadError> {
    let header =
        window.peek(FILE_HEADER_BYTES)?.get(..FILE_HEADER_BYTES).ok_or(ReadError::BadHeader)?;
    let link_type = field(header, 12, true);
    window.advance(FILE_HEADER_BYTES);
    window.walk(&mut Btsnoop { link_type, visit })
}

struct Btsnoop<'a, 'v> {
    link_type: u32,
    visit: &'a mut Visitor<'v>,
}

impl Records for Btsnoop<'_, '_> {
    fn header_len(&self) -> usize {
        RECORD_HEADER_BYTES
    }

    fn record_len(&mut self, header: &[u8]) -> usize {
        RECORD_HEADER_BYTES.saturating_add(field(header, 4, true) as usize)
    }

    fn visit(&mut self, record: &[u8]) -> Result<ControlFlow<()>, &'static str> {
        let field = |at| field(record, at, true);
        let micros = i128::from(u64::from(field(16)) << 32 | u64::from(field(20)));
        // Some writers count from 1970 or from boot instead.
        let micros = if micros >= UNIX_EPOCH_US { micros - UNIX_EPOCH_US } else { micros };
        let frame = Frame::new(
            Some(micros * 1000),
            self.link_type,
            &record[RECORD_HEADER_BYTES..],
            field(0),
        );
        Ok((self.visit)(Item::Frame(Frame { flags: field(8), ..frame })))
    }
}
