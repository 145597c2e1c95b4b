//! The value of a Block1 or Block2 option (RFC 7959, 2.2). coap-lite's own ends at block 4,095.

use anyhow::{Result, ensure};
use coap_lite::option_value::OptionValueU32;
use coap_lite::{CoapOption, Packet};
use wiretoll_study::{COAP_LARGEST_BLOCK, COAP_MOST_BLOCKS};

const NUMBER_SHIFT: u32 = 4;
const HAS_MORE: u32 = 0b1000;
const SIZE_BITS: u32 = 0b0111;
/// The size bits say how often this is doubled.
const SMALLEST_SIZE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub number: usize,
    pub has_more: bool,
    /// A power of two, from 16 to 1,024.
    pub size: usize,
}

impl Block {
    /// `None` also for a value that is too long to be one.
    pub fn of(packet: &Packet, option: CoapOption) -> Option<Self> {
        let OptionValueU32(value) = packet.get_first_option_as(option)?.ok()?;
        let number = (value >> NUMBER_SHIFT) as usize;
        if number >= COAP_MOST_BLOCKS {
            return None;
        }
        let size = (SMALLEST_SIZE << (value & SIZE_BITS)).min(COAP_LARGEST_BLOCK);
        Some(Self { number, has_more: value & HAS_MORE != 0, size })
    }

    pub fn add_to(self, packet: &mut Packet, option: CoapOption) -> Result<()> {
        ensure!(self.number < COAP_MOST_BLOCKS, "the body has over 1,048,576 blocks");
        let has_more = if self.has_more { HAS_MORE } else { 0 };
        let doublings = (self.size / SMALLEST_SIZE).ilog2();
        let value = (self.number as u32) << NUMBER_SHIFT | has_more | doublings;
        packet.add_option_as(option, OptionValueU32(value));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_takes_up_to_three_bytes() {
        let values: [(usize, bool, usize, &[u8]); 5] = [
            (0, false, 16, &[]),
            (15, true, 64, &[0xfa]),
            (4095, false, 1024, &[0xff, 0xf6]),
            (4096, true, 1024, &[0x01, 0x00, 0x0e]),
            (1_048_575, false, 128, &[0xff, 0xff, 0xf3]),
        ];
        for (number, has_more, size, bytes) in values {
            let block = Block { number, has_more, size };
            let mut packet = Packet::new();
            block.add_to(&mut packet, CoapOption::Block2).unwrap();
            assert_eq!(packet.get_first_option(CoapOption::Block2).unwrap(), bytes);
            assert_eq!(Block::of(&packet, CoapOption::Block2), Some(block));
        }
        let beyond = Block { number: 1_048_576, has_more: false, size: 64 };
        assert!(beyond.add_to(&mut Packet::new(), CoapOption::Block2).is_err());
    }
}
