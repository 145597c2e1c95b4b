//! pcapng: any number of sections and interfaces, and embedded TLS secrets.

use std::ops::ControlFlow;

use pcap_parser::{Block, InterfaceDescriptionBlock, SecretsType, parse_block_be, parse_block_le};

use super::item::{Ending, Item, ReadError, Visitor};
use super::window::{NANOS_PER_MICRO, NANOS_PER_SECOND, Records, Window, field, stamp};
use crate::{Frame, link_type};

// Block types.
const SECTION: u32 = 0x0a0d_0d0a;
const INTERFACE: u32 = 1;
const OBSOLETE_PACKET: u32 = 2;
const SIMPLE_PACKET: u32 = 3;
const ENHANCED_PACKET: u32 = 6;
const SECRETS: u32 = 10;

// Every block starts with its type and length, and ends with its length again.
const TYPE_AT: usize = 0;
const LEN_AT: usize = 4;
const TRAILER_BYTES: usize = 4;
const SHORTEST_BLOCK_BYTES: usize = 12;
/// Packets and options are padded to a multiple of this.
const ALIGNMENT: usize = 4;

// A section header.
const BYTE_ORDER_AT: usize = 8;
const BYTE_ORDER_MAGIC: u32 = 0x1a2b_3c4d;

// An enhanced or obsolete packet block.
const INTERFACE_AT: usize = 8;
const STAMP_AT: usize = 12;
const CAPTURED_LEN_AT: usize = 20;
const ORIGINAL_LEN_AT: usize = 24;
const DATA_AT: usize = 28;

// A simple packet block.
const SIMPLE_ORIGINAL_LEN_AT: usize = 8;
const SIMPLE_DATA_AT: usize = 12;

/// Set in `if_tsresol` if the other bits are a power of two, and not of ten.
const BINARY_RESOLUTION: u8 = 0x80;
const MAX_INTERFACES: usize = 1 << 16;

pub(super) fn read(window: &mut Window, visit: &mut Visitor) -> Result<Ending, ReadError> {
    match window.walk(&mut Pcapng { big_endian: false, interfaces: Vec::new(), visit })? {
        Ending::CutShort { offset: 0 } | Ending::Damaged { offset: 0, .. } => {
            Err(ReadError::BadHeader)
        }
        ending => Ok(ending),
    }
}

struct Interface {
    link_type: u32,
    snap_len: u32,
    ticks_per_second: i128,
    offset_s: i64,
}

impl Interface {
    fn new(block: &InterfaceDescriptionBlock, big_endian: bool) -> Result<Self, &'static str> {
        let base: i128 = if block.if_tsresol & BINARY_RESOLUTION == 0 { 10 } else { 2 };
        let exponent = u32::from(block.if_tsresol & !BINARY_RESOLUTION);
        let ticks_per_second =
            base.checked_pow(exponent).ok_or("an interface's clock is impossibly fine")?;
        // The parser reads this option as little-endian in every section.
        let offset_s = if big_endian { block.if_tsoffset.swap_bytes() } else { block.if_tsoffset };
        Ok(Self {
            link_type: block.linktype.0 as u32,
            snap_len: block.snaplen,
            ticks_per_second,
            offset_s,
        })
    }

    #[inline]
    fn nanos(&self, ticks: i128) -> i128 {
        // The usual clocks need no division.
        let nanos = match self.ticks_per_second {
            1_000_000 => ticks * NANOS_PER_MICRO,
            NANOS_PER_SECOND => ticks,
            rate => ticks * NANOS_PER_SECOND / rate,
        };
        nanos + i128::from(self.offset_s) * NANOS_PER_SECOND
    }
}

struct Pcapng<'a, 'v> {
    big_endian: bool,
    interfaces: Vec<Interface>,
    visit: &'a mut Visitor<'v>,
}

impl Records for Pcapng<'_, '_> {
    fn header_len(&self) -> usize {
        SHORTEST_BLOCK_BYTES
    }

    fn record_len(&mut self, header: &[u8]) -> usize {
        if field(header, TYPE_AT, true) == SECTION {
            self.big_endian = field(header, BYTE_ORDER_AT, true) == BYTE_ORDER_MAGIC;
        }
        field(header, LEN_AT, self.big_endian) as usize
    }

    fn visit(&mut self, block: &[u8]) -> Result<ControlFlow<()>, &'static str> {
        if field(block, block.len() - TRAILER_BYTES, self.big_endian) as usize != block.len() {
            return Err("a block's two lengths disagree");
        }
        let item = match field(block, TYPE_AT, self.big_endian) {
            kind @ (ENHANCED_PACKET | OBSOLETE_PACKET | SIMPLE_PACKET) => {
                Some(Item::Frame(self.frame(kind, block)?))
            }
            SECTION | INTERFACE | SECRETS => self.metadata(block)?,
            _ => None,
        };
        match item {
            Some(item) => Ok((self.visit)(item)),
            None => Ok(ControlFlow::Continue(())),
        }
    }
}

impl Pcapng<'_, '_> {
    /// Packet blocks are read in place: `pcap_parser` would allocate for each one's options.
    fn frame<'b>(&self, kind: u32, block: &'b [u8]) -> Result<Frame<'b>, &'static str> {
        let field = |at| field(block, at, self.big_endian);
        let id = match kind {
            ENHANCED_PACKET => field(INTERFACE_AT),
            // Here the field is shared with a count of dropped packets.
            OBSOLETE_PACKET if self.big_endian => field(INTERFACE_AT) >> 16,
            OBSOLETE_PACKET => field(INTERFACE_AT) & 0xffff,
            _ => 0,
        };
        let interface = self
            .interfaces
            .get(id as usize)
            .ok_or("a packet names an interface that was never described")?;
        let body = &block[..block.len() - TRAILER_BYTES];
        if kind == SIMPLE_PACKET {
            let data = body.get(SIMPLE_DATA_AT..).ok_or("a packet block is too short")?;
            let kept = if interface.snap_len == 0 {
                data.len()
            } else {
                data.len().min(interface.snap_len as usize)
            };
            return Ok(Frame::new(
                None,
                interface.link_type,
                &data[..kept],
                field(SIMPLE_ORIGINAL_LEN_AT),
            ));
        }
        let captured = body
            .get(DATA_AT..)
            .and_then(|data| data.get(..field(CAPTURED_LEN_AT) as usize))
            .ok_or("a packet is longer than its block")?;
        let time = interface.nanos(stamp(block, STAMP_AT, self.big_endian));
        let mut frame =
            Frame::new(Some(time), interface.link_type, captured, field(ORIGINAL_LEN_AT));
        if interface.link_type == link_type::EXPORTED_PDU {
            let options = body.get(DATA_AT + captured.len().next_multiple_of(ALIGNMENT)..);
            frame.flags = self.flags(options.unwrap_or_default()).unwrap_or(0);
        }
        Ok(frame)
    }

    /// The option of a packet block that has its direction.
    fn flags(&self, mut options: &[u8]) -> Option<u32> {
        const END_OF_OPTIONS: u16 = 0;
        const FLAGS: u16 = 2;
        let number = if self.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        loop {
            let (code, rest) = options.split_first_chunk()?;
            let (len, rest) = rest.split_first_chunk()?;
            let len = usize::from(number(*len));
            match number(*code) {
                END_OF_OPTIONS => return None,
                FLAGS => return Some(field(rest.get(..len)?, 0, self.big_endian)),
                _ => options = rest.get(len.next_multiple_of(ALIGNMENT)..)?,
            }
        }
    }

    fn metadata<'b>(&mut self, block: &'b [u8]) -> Result<Option<Item<'b>>, &'static str> {
        let parsed = if self.big_endian { parse_block_be(block) } else { parse_block_le(block) };
        let (_, block) = parsed.map_err(|_| "a block's fields do not fit it")?;
        match block {
            Block::SectionHeader(_) => self.interfaces.clear(),
            Block::InterfaceDescription(_) if self.interfaces.len() == MAX_INTERFACES => {
                return Err("a section has more than 65,536 interfaces");
            }
            Block::InterfaceDescription(interface) => {
                self.interfaces.push(Interface::new(&interface, self.big_endian)?);
            }
            Block::DecryptionSecrets(secrets) if secrets.secrets_type == SecretsType::TlsKeyLog => {
                return Ok(secrets.data.get(..secrets.secrets_len as usize).map(Item::KeyLog));
            }
            _ => {}
        }
        Ok(None)
    }
}
