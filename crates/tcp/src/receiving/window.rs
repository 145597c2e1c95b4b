//! The receive window. One that is not fixed starts at 64 kB and keeps ahead of the sender, as
//! Linux's does: it opens by two segments for each that arrives, within a buffer that follows what
//! the application reads in a round trip.

use crate::options::LARGEST_SCALE;
use crate::settings::Settings;
use crate::time::Nanos;

const LARGEST_UNSCALED: u32 = u16::MAX as u32;
/// What Linux's buffer may take at first. Half is counted on for data until a segment has come.
const FIRST_MEMORY: u32 = 128 << 10;
const LARGEST_BUFFER: u32 = 20 << 20;
/// Linux keeps a segment in a block whose size is a power of two, with its headers and some
/// book-keeping. More of that lies beside the block.
const BYTES_IN_BLOCK: u32 = 400;
const BYTES_BESIDE_BLOCK: u32 = 288;
/// The buffer is not worked out from segments that are shorter.
const SHORTEST_MEASURED: u32 = 536;
/// Shorter segments take more memory than they are worth, and do not open the window.
const SHORTEST_OPENER: u32 = 128;
/// What a sender is expected to send in its first round trip.
const FIRST_FLIGHT_SEGMENTS: u32 = 10;

pub struct Window {
    is_fixed: bool,
    /// The data that it can hold.
    buffer: u32,
    /// It is still what fits in the first memory.
    is_buffer_first: bool,
    /// How much of the buffer may be offered so far.
    opened: u32,
    /// The application is about to read the last segment, so that does not narrow the window.
    just_arrived: u32,
    /// The most data that this end would take in a segment, whatever the peer's limit.
    segment_size: u32,
    scale: u8,
    /// The last offer, and the offset at which it ends.
    offered: u32,
    end: i64,
    round: Round,
}

/// Reading, counted over a round trip.
#[derive(Default)]
struct Round {
    length: Option<Nanos>,
    start: Nanos,
    read: u32,
    most_read: u32,
}

impl Window {
    pub fn new(settings: &Settings) -> Self {
        let largest = settings.window.unwrap_or(LARGEST_BUFFER);
        let fits = |scale: &u8| largest >> scale <= LARGEST_UNSCALED;
        Self {
            is_fixed: settings.window.is_some(),
            buffer: settings.window.unwrap_or(FIRST_MEMORY / 2),
            is_buffer_first: settings.window.is_none(),
            opened: 0,
            segment_size: 0,
            just_arrived: 0,
            scale: (0..LARGEST_SCALE).find(fits).unwrap_or(LARGEST_SCALE),
            offered: 0,
            end: 0,
            round: Round::default(),
        }
    }

    pub fn scale(&self) -> u8 {
        self.scale
    }

    pub fn do_without_scale(&mut self) {
        self.scale = 0;
    }

    /// A SYN's window is never scaled.
    pub fn first_offer(&mut self, now: Nanos, segment_size: u32) -> u16 {
        self.segment_size = segment_size;
        self.offered = whole_segments(self.buffer.min(LARGEST_UNSCALED), segment_size);
        self.opened = if self.is_fixed { self.buffer } else { self.offered };
        self.end = self.offered.into();
        self.round.start = now;
        self.round.most_read = self.offered.min(FIRST_FLIGHT_SEGMENTS * segment_size);
        self.offered as u16
    }

    pub fn offered(&self) -> u32 {
        self.offered
    }

    /// What the peer may still send, beyond the offset `expected`.
    pub fn left(&self, expected: i64) -> u32 {
        (self.end - expected).max(0) as u32
    }

    /// The header's field. What was offered once is never taken back.
    pub fn offer(&mut self, expected: i64, unread: usize, full_size: u32) -> u16 {
        let wanted = self.room(unread, full_size) >> self.scale;
        let promised = self.left(expected).div_ceil(1 << self.scale);
        let field = wanted.max(promised).min(LARGEST_UNSCALED);
        self.offered = field << self.scale;
        self.end = expected + i64::from(self.offered);
        field as u16
    }

    /// Less than a segment is not worth offering (RFC 1122, 4.2.3.3).
    fn room(&self, unread: usize, full_size: u32) -> u32 {
        let held = (unread as u32).saturating_sub(self.just_arrived);
        let free = self.buffer.saturating_sub(held).min(self.opened);
        if free < full_size.min(self.buffer.div_ceil(2)) {
            return 0;
        }
        free.min(LARGEST_UNSCALED << self.scale)
    }

    /// Whether reading has at least doubled a window that was half shut.
    pub fn is_worth_an_update(&self, expected: i64, unread: usize, full_size: u32) -> bool {
        let doubled = 2 * self.left(expected);
        let room = self.room(unread, full_size) >> self.scale << self.scale;
        doubled <= self.buffer && room > 0 && room >= doubled
    }

    /// For a segment that came in order.
    pub fn note_data(&mut self, len: u32, full_size: u32) {
        self.just_arrived = len;
        if self.is_buffer_first && len >= full_size.max(SHORTEST_MEASURED) {
            let memory = (len + BYTES_IN_BLOCK).next_power_of_two() + BYTES_BESIDE_BLOCK;
            self.buffer = (u64::from(FIRST_MEMORY) * u64::from(len) / u64::from(memory)) as u32;
        }
    }

    /// Returns whether a new segment of this length has opened the window further.
    pub fn widen(&mut self, len: u32) -> bool {
        let before = self.opened;
        if len >= SHORTEST_OPENER {
            self.opened = (before + 2 * self.segment_size).min(self.buffer);
        }
        self.opened > before
    }

    /// A queue on the way lengthens the samples, so a shorter one is believed at once.
    pub fn note_round_trip(&mut self, sample: Nanos) {
        self.round.length = Some(match self.round.length {
            Some(length) if length < sample => length + (sample - length) / 8,
            _ => sample,
        });
    }

    pub fn note_read(&mut self, now: Nanos, len: usize) {
        if self.is_fixed {
            return;
        }
        let round = &mut self.round;
        round.read = round.read.saturating_add(len as u32);
        if round.length.is_none_or(|length| now - round.start < length) {
            return;
        }
        if round.read > round.most_read {
            // Twice what was read allows for loss. The rest allows for a sender in slow start.
            let growth = f64::from(round.read - round.most_read) / f64::from(round.most_read);
            let wanted = 2.0 * f64::from(round.read) * (1.0 + 2.0 * growth);
            self.buffer = (wanted as u32).clamp(self.buffer, LARGEST_BUFFER);
            self.is_buffer_first = false;
            round.most_read = round.read;
        }
        round.start = now;
        round.read = 0;
    }
}

fn whole_segments(bytes: u32, segment_size: u32) -> u32 {
    if bytes < segment_size { bytes } else { bytes - bytes % segment_size }
}
