//! btsnoop, the Bluetooth HCI log of Android and BlueZ.

use std::ops::ControlFlow;

use super::item::{Ending, Item, ReadError, Visitor};
use super::window::{NANOS_PER_MICRO, Records, Window, field, stamp};
use crate::Frame;

pub(super) const MAGIC: &[u8] = b"btsnoop\0";
const BIG_ENDIAN: bool = true;

const FILE_HEADER_BYTES: usize = 16;
const LINK_TYPE_AT: usize = 12;

const RECORD_HEADER_BYTES: usize = 24;
const ORIGINAL_LEN_AT: usize = 0;
const CAPTURED_LEN_AT: usize = 4;
const FLAGS_AT: usize = 8;
const STAMP_AT: usize = 16;

/// Stamps count microseconds from the year 0.
const UNIX_EPOCH_US: i128 = 0x00dc_ddb3_0f2f_8000;

pub(super) fn read(window: &mut Window, visit: &mut Visitor) -> Result<Ending, ReadError> {
    let header =
        window.peek(FILE_HEADER_BYTES)?.get(..FILE_HEADER_BYTES).ok_or(ReadError::BadHeader)?;
    let link_type = field(header, LINK_TYPE_AT, BIG_ENDIAN);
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
        RECORD_HEADER_BYTES.saturating_add(field(header, CAPTURED_LEN_AT, BIG_ENDIAN) as usize)
    }

    fn visit(&mut self, record: &[u8]) -> Result<ControlFlow<()>, &'static str> {
        let mut micros = stamp(record, STAMP_AT, BIG_ENDIAN);
        // Some writers count from 1970 or from boot instead.
        if micros >= UNIX_EPOCH_US {
            micros -= UNIX_EPOCH_US;
        }
        let time = Some(micros * NANOS_PER_MICRO);
        let captured = &record[RECORD_HEADER_BYTES..];
        let original_len = field(record, ORIGINAL_LEN_AT, BIG_ENDIAN);
        let mut frame = Frame::new(time, self.link_type, captured, original_len);
        frame.flags = field(record, FLAGS_AT, BIG_ENDIAN);
        Ok((self.visit)(Item::Frame(frame)))
    }
}
