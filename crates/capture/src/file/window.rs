//! A sliding buffer over a stream, and the loop that walks its length-prefixed records.

use std::io::{self, ErrorKind, Read};
use std::ops::ControlFlow;

use prefetch_index::prefetch_index;

use super::ahead::{Block, Blocks, HEADROOM};
use super::item::{Ending, ReadError};
use crate::MAX_BLOCK_BYTES;

/// Small enough to stay in the CPU's second-level cache.
const READ_BYTES: usize = 256 << 10;
const CACHE_LINE_BYTES: usize = 64;

pub(super) struct Window<'r> {
    input: Box<dyn Read + 'r>,
    /// If another thread does the reading, in place of `input`.
    blocks: Option<Blocks>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    offset: u64,
    /// A decompressor reported that its input ended too soon.
    ended_early: bool,
    /// Met while looking ahead, and reported when the reading gets there.
    fault: Option<io::Error>,
}

impl<'r> Window<'r> {
    pub fn new(input: Box<dyn Read + 'r>) -> Self {
        let buffer = vec![0; READ_BYTES];
        Self {
            input,
            blocks: None,
            buffer,
            start: 0,
            end: 0,
            offset: 0,
            ended_early: false,
            fault: None,
        }
    }

    pub fn over(blocks: Blocks) -> Self {
        Self { blocks: Some(blocks), ..Self::new(Box::new(io::empty())) }
    }

    /// At least `count` bytes, or all that remain.
    #[inline]
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.end - self.start < count {
            self.refill(count)?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    /// The next `count` bytes, or as many as can be read.
    pub fn look_ahead(&mut self, count: usize) -> &[u8] {
        self.fault = self.peek(count).err();
        &self.buffer[self.start..self.end.min(self.start + count)]
    }

    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.start += count;
        self.offset += count as u64;
    }

    pub fn into_reader(self) -> impl Read + 'r {
        io::Cursor::new(self.buffer[self.start..self.end].to_vec()).chain(self.input)
    }

    #[inline(never)]
    fn refill(&mut self, count: usize) -> io::Result<()> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        while self.end - self.start < count && !self.ended_early {
            let read =
                if self.blocks.is_some() { self.take_block() } else { self.read_more(count) };
            match read {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => self.ended_early = true,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Returns whether there was more. `count` is how many bytes must fit.
    fn read_more(&mut self, count: usize) -> io::Result<bool> {
        self.move_to_front();
        if self.buffer.len() < count {
            self.buffer.resize(count, 0);
        }
        let read = self.input.read(&mut self.buffer[self.end..])?;
        self.end += read;
        Ok(read > 0)
    }

    fn move_to_front(&mut self) {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
    }

    /// Returns whether there was one.
    fn take_block(&mut self) -> io::Result<bool> {
        let Some(blocks) = &self.blocks else { return Ok(false) };
        let Some(Block { mut buffer, end }) = blocks.next()? else { return Ok(false) };
        let left = &self.buffer[self.start..self.end];
        if let Some(start) = HEADROOM.checked_sub(left.len()) {
            buffer[start..HEADROOM].copy_from_slice(left);
            blocks.give_back(std::mem::replace(&mut self.buffer, buffer));
            self.start = start;
            self.end = end;
        } else {
            self.buffer.truncate(self.end);
            self.buffer.extend_from_slice(&buffer[HEADROOM..end]);
            blocks.give_back(buffer);
            self.end = self.buffer.len();
            self.move_to_front();
        }
        Ok(true)
    }

    /// Hands each whole record to `format` until the input ends.
    pub fn walk(&mut self, format: &mut impl Records) -> Result<Ending, ReadError> {
        loop {
            let offset = self.offset;
            match self.step(format) {
                Ok(None) => {}
                Ok(Some(ending)) => return Ok(ending),
                Err(reason) => return Ok(Ending::Damaged { offset, reason }),
            }
        }
    }

    /// Reads one record. An error is the reason why the file is damaged here.
    #[inline]
    fn step(&mut self, format: &mut impl Records) -> Result<Option<Ending>, String> {
        let cut_short = Some(Ending::CutShort { offset: self.offset });
        let header_len = format.header_len();
        let header = self.peek(header_len).map_err(|error| error.to_string())?;
        if header.len() < header_len {
            let is_complete = header.is_empty() && !self.ended_early;
            return Ok(if is_complete { Some(Ending::Complete) } else { cut_short });
        }
        let len = format.record_len(header);
        if !(header_len..=MAX_BLOCK_BYTES).contains(&len) {
            return Err(format!(
                "a record claims {len} bytes, outside {header_len} to {MAX_BLOCK_BYTES}"
            ));
        }
        let bytes = self.peek(len).map_err(|error| error.to_string())?;
        if bytes.len() < len {
            return Ok(cut_short);
        }
        // The next record's headers come from another core's cache while this one is worked on.
        let (record, following) = bytes.split_at(len);
        for line in 0..2 {
            prefetch_index(following, line * CACHE_LINE_BYTES);
        }
        let flow = format.visit(record)?;
        self.advance(len);
        if flow.is_break() { Ok(Some(Ending::Stopped)) } else { Ok(None) }
    }
}

/// A container that is a series of records, each of which starts by giving its length.
pub(super) trait Records {
    fn header_len(&self) -> usize;
    /// The whole record's length, from at least `header_len` of its bytes.
    fn record_len(&mut self, header: &[u8]) -> usize;
    fn visit(&mut self, record: &[u8]) -> Result<ControlFlow<()>, &'static str>;
}

/// The 32-bit field at `at`, or 0 past the end.
#[inline]
pub(super) fn field(bytes: &[u8], at: usize, big_endian: bool) -> u32 {
    let raw = bytes.get(at..).and_then(|rest| rest.first_chunk()).copied().unwrap_or_default();
    if big_endian { u32::from_be_bytes(raw) } else { u32::from_le_bytes(raw) }
}

/// A time stamp of two 32-bit fields, of which the upper comes first in either byte order.
#[inline]
pub(super) fn stamp(bytes: &[u8], at: usize, big_endian: bool) -> i128 {
    let upper = u64::from(field(bytes, at, big_endian));
    let lower = u64::from(field(bytes, at + 4, big_endian));
    i128::from(upper << 32 | lower)
}

pub(super) const NANOS_PER_MICRO: i128 = 1000;
pub(super) const NANOS_PER_SECOND: i128 = 1_000_000_000;
