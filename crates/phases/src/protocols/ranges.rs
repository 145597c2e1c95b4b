//! Which bytes of a message or stream have been seen.

use std::ops::Range;

/// Past this many holes the earliest is forgotten.
const MAX_RANGES: usize = 1024;

/// Not `rangemap`, whose tree takes several times as long for each of QUIC's STREAM frames.
#[derive(Default)]
pub(super) struct Ranges {
    /// They neither overlap nor touch.
    sorted: Vec<Range<u64>>,
}

impl Ranges {
    /// Adds `start..end`, and returns how many of those bytes are new.
    pub fn insert(&mut self, start: u64, end: u64) -> u64 {
        let first = self.sorted.partition_point(|range| range.end < start);
        let after_last = self.sorted.partition_point(|range| range.start <= end);
        let mut merged = start..end;
        let mut known = 0;
        for touched in &self.sorted[first..after_last] {
            merged.start = merged.start.min(touched.start);
            merged.end = merged.end.max(touched.end);
            known += touched.end - touched.start;
        }
        let fresh = merged.end - merged.start - known;
        self.sorted.splice(first..after_last, [merged]);
        if self.sorted.len() > MAX_RANGES {
            let earliest = self.sorted.remove(0);
            self.sorted[0].start = earliest.start;
        }
        fresh
    }

    /// How far the bytes reach from 0 without a hole.
    pub fn prefix(&self) -> u64 {
        match self.sorted.first() {
            Some(first) if first.start == 0 => first.end,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_each_byte_once() {
        let mut ranges = Ranges::default();
        assert_eq!(
            [(10, 20), (30, 40), (15, 35), (0, 10), (5, 6)]
                .map(|(start, end)| ranges.insert(start, end)),
            [10, 10, 10, 10, 0]
        );
        assert_eq!(ranges.prefix(), 40);
    }
}
