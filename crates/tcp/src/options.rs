//! A connection's TCP options, laid out as Linux lays them out so that headers are as long.

use smoltcp::wire::TcpRepr;

use crate::settings::Settings;
use crate::time::{MILLISECOND, Nanos};

const PAD: u8 = 1;
/// Each option's kind and length.
const MSS: [u8; 2] = [2, 4];
const SCALE: [u8; 2] = [3, 3];
const SACK_PERMITTED: [u8; 2] = [4, 2];
const TIMESTAMPS: [u8; 2] = [8, 10];
const SACK_KIND: u8 = 5;

/// With their padding.
const TIMESTAMPS_LEN: u32 = 12;
const SACK_HEADER_LEN: usize = 4;
const SACK_BLOCK_LEN: usize = 8;
const MOST_SACK_BLOCKS: usize = 3;
/// For a peer that announces none (RFC 9293, 3.7.1), and the least that Linux believes.
const DEFAULT_MSS: u32 = 536;
const SMALLEST_MSS: u32 = 48;
pub const LARGEST_SCALE: u8 = 14;

/// What this end offers; after the peer's SYN, what both have agreed on.
pub struct Options {
    announced_mss: u32,
    mss: u32,
    pub scaling: bool,
    pub selective_acks: bool,
    timestamps: bool,
    /// Where this connection's millisecond clock stands at time 0.
    clock_start: u32,
    /// The peer's timestamp that is to be echoed.
    echo: u32,
}

impl Options {
    pub fn new(settings: &Settings, clock_start: u32) -> Self {
        Self {
            announced_mss: settings.announced_mss(),
            mss: settings.announced_mss(),
            scaling: settings.window_scaling,
            selective_acks: settings.selective_acks,
            timestamps: settings.timestamps,
            clock_start,
            echo: 0,
        }
    }

    /// Returns the scale of the peer's windows.
    pub fn agree(&mut self, syn: &TcpRepr) -> u8 {
        let peers_mss = syn.max_seg_size.map_or(DEFAULT_MSS, u32::from);
        self.mss = self.mss.min(peers_mss.max(SMALLEST_MSS));
        self.scaling &= syn.window_scale.is_some();
        self.selective_acks &= syn.sack_permitted;
        self.timestamps &= syn.timestamp.is_some();
        self.echo_from(syn);
        match syn.window_scale {
            Some(shift) if self.scaling => shift.min(LARGEST_SCALE),
            _ => 0,
        }
    }

    /// The data in a full segment.
    pub fn segment_size(&self) -> u32 {
        self.less_options(self.mss)
    }

    /// The same by this end's limit alone.
    pub fn own_segment_size(&self) -> u32 {
        self.less_options(self.announced_mss)
    }

    fn less_options(&self, mss: u32) -> u32 {
        if self.timestamps { mss - TIMESTAMPS_LEN } else { mss }
    }

    pub fn echo_from(&mut self, header: &TcpRepr) {
        if let Some(timestamp) = header.timestamp {
            self.echo = timestamp.tsval;
        }
    }

    /// When the segment that this one answers was sent, rounded down to a millisecond.
    pub fn echoed_time(&self, now: Nanos, header: &TcpRepr) -> Option<Nanos> {
        if !self.timestamps {
            return None;
        }
        let age_ms = self.clock(now).wrapping_sub(header.timestamp?.tsecr) as i32;
        if age_ms < 0 {
            return None;
        }
        Some((now.div_euclid(MILLISECOND) - i64::from(age_ms)) * MILLISECOND)
    }

    pub fn for_syn(&self, now: Nanos, scale: u8) -> Vec<u8> {
        let mut bytes = MSS.to_vec();
        bytes.extend((self.announced_mss as u16).to_be_bytes());
        if self.selective_acks != self.timestamps {
            bytes.extend([PAD, PAD]);
        }
        if self.selective_acks {
            bytes.extend(SACK_PERMITTED);
        }
        if self.timestamps {
            self.add_timestamps(now, &mut bytes);
        }
        if self.scaling {
            bytes.push(PAD);
            bytes.extend(SCALE);
            bytes.push(scale);
        }
        bytes
    }

    /// With as many of the blocks, each a first and a last sequence number, as fit beside the data.
    pub fn for_segment(&self, now: Nanos, data_len: usize, blocks: &[[u32; 2]]) -> Vec<u8> {
        let mut bytes = Vec::new();
        if self.timestamps {
            bytes.extend([PAD, PAD]);
            self.add_timestamps(now, &mut bytes);
        }
        let room = (self.segment_size() as usize).saturating_sub(data_len + SACK_HEADER_LEN);
        let count = blocks.len().min(room / SACK_BLOCK_LEN).min(MOST_SACK_BLOCKS);
        if self.selective_acks && count > 0 {
            bytes.extend([PAD, PAD, SACK_KIND, (2 + count * SACK_BLOCK_LEN) as u8]);
            for edge in blocks[..count].as_flattened() {
                bytes.extend(edge.to_be_bytes());
            }
        }
        bytes
    }

    fn add_timestamps(&self, now: Nanos, bytes: &mut Vec<u8>) {
        bytes.extend(TIMESTAMPS);
        bytes.extend(self.clock(now).to_be_bytes());
        bytes.extend(self.echo.to_be_bytes());
    }

    fn clock(&self, now: Nanos) -> u32 {
        self.clock_start.wrapping_add(now.div_euclid(MILLISECOND) as u32)
    }
}
