//! pcapng: any number of sections and interfaces, and embedded TLS secrets.

use std::ops::ControlFlow;

use pcap_parser::{Block, SecretsType, parse_block_be, parse_block_le};

use super::window::{Records, Window, field};
use super::{Ending, Frame, Item, ReadError, Visitor};

const SECTION: u32 = 0x0a0d_0d0a;
const INTERFACE: u32 = 1;
const OBSOLETE_PACKET: u32 = 2;
const SIMPLE_PACKET: u32 = 3;
const ENHANCED_PACKET: u32 = 6;
const SECRETS: u32 = 10;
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

struct Pcapng<'a, 'v> {
    big_endian: bool,
    interfaces: Vec<Interface>,
    visit: &'a mut Visitor<'v>,
}

impl Records for Pcapng<'_, '_> {
    fn header_len(&self) -> usize {
        12
    }

    fn record_len(&mut self, header: &[u8]) -> usize {
        if field(header, 0, true) == SECTION {
            self.big_endian = field(header, 8, true) == 0x1a2b_3c4d;
        }
        field(header, 4, self.big_endian) as usize
    }

    fn visit(&mut self, block: &[u8]) -> Result<ControlFlow<()>, &'static str> {
        if field(block, block.len() - 4, self.big_endian) as usize != block.len() {
            return Err("a block's two lengths disagree");
        }
        let item = match field(block, 0, self.big_endian) {
            kind @ (ENHANCED_PACKET | OBSOLETE_PACKET | SIMPLE_PACKET) => {
                Some(Item::Frame(self.frame(kind, block)?))
            }
            SECTION | INTERFACE | SECRETS => self.metadata(block)?,
            _ => None,
        };
        Ok(item.map_or(ControlFlow::Continue(()), |item| (self.visit)(item)))
    }
}

impl Pcapng<'_, '_> {
    /// Packet blocks are read in place: `pcap_parser` would allocate for each one's options.
    fn frame<'b>(&self, kind: u32, block: &'b [u8]) -> Result<Frame<'b>, &'static str> {
        let field = |at| field(block, at, self.big_endian);
        let id = match kind {
            ENHANCED_PACKET => field(8),
            OBSOLETE_PACKET if self.big_endian => field(8) >> 16,
            OBSOLETE_PACKET => field(8) & 0xffff,
            _ => 0,
        };
        let interface = self
            .interfaces
            .get(id as usize)
            .ok_or("a packet names an interface that was never described")?;
        let body = &block[..block.len() - 4];
        if kind == SIMPLE_PACKET {
            let data = body.get(12..).ok_or("a packet block is too short")?;
            let kept = if interface.snap_len == 0 {
                data.len()
            } else {
                data.len().min(interface.snap_len as usize)
            };
            return Ok(Frame::new(None, interface.link_type, &data[..kept], field(8)));
        }
        let data = body.get(28..).and_then(|data| data.get(..field(20) as usize));
        let ticks = i128::from(u64::from(field(12)) << 32 | u64::from(field(16)));
        let nanos = match interface.ticks_per_second {
            1_000_000 => ticks * 1000,
            1_000_000_000 => ticks,
            rate => ticks * 1_000_000_000 / rate,
        };
        let time = nanos + i128::from(interface.offset_s) * 1_000_000_000;
        Ok(Frame::new(
            Some(time),
            interface.link_type,
            data.ok_or("a packet is longer than its block")?,
            field(24),
        ))
    }

    fn metadata<'b>(&mut self, block: &'b [u8]) -> Result<Option<Item<'b>>, &'static str> {
        let parsed = if self.big_endian { parse_block_be(block) } else { parse_block_le(block) };
        match parsed.map_err(|_| "a block's fields do not fit it")?.1 {
            Block::SectionHeader(_) => self.interfaces.clear(),
            Block::InterfaceDescription(_) if self.interfaces.len() == MAX_INTERFACES => {
                return Err("a section has more than 65,536 interfaces");
            }
            Block::InterfaceDescription(interface) => {
                let base: i128 = if interface.if_tsresol & 0x80 == 0 { 10 } else { 2 };
                let ticks_per_second = base.checked_pow(u32::from(interface.if_tsresol & 0x7f));
                // The parser reads this option as little-endian in every section.
                let offset_s = if self.big_endian {
                    interface.if_tsoffset.swap_bytes()
                } else {
                    interface.if_tsoffset
                };
                self.interfaces.push(Interface {
                    link_type: interface.linktype.0 as u32,
                    snap_len: interface.snaplen,
                    ticks_per_second: ticks_per_second
                        .ok_or("an interface's clock is impossibly fine")?,
                    offset_s,
                });
            }
            Block::DecryptionSecrets(secrets) if secrets.secrets_type == SecretsType::TlsKeyLog => {
                return Ok(secrets.data.get(..secrets.secrets_len as usize).map(Item::KeyLog));
            }
            _ => {}
        }
        Ok(None)
    }
}
