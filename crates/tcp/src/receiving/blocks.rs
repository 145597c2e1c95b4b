//! What a selective ACK reports (RFC 2018), and a duplicate before that (RFC 2883).

use std::ops::Range;

#[derive(Default)]
pub struct Blocks {
    /// What has arrived beyond a gap. The block that grew last is last.
    held: Vec<Range<i64>>,
    duplicate: Option<Range<i64>>,
}

impl Blocks {
    pub fn has_gap(&self) -> bool {
        !self.held.is_empty()
    }

    /// Notes a segment that came while the byte at `expected` was due. Returns whether it is new.
    pub fn add(&mut self, segment: Range<i64>, expected: i64) -> bool {
        let covers = |block: &Range<i64>| block.start <= segment.start && segment.end <= block.end;
        let is_new = segment.end > expected && !self.held.iter().any(covers);
        if !is_new {
            self.duplicate = Some(segment.clone());
        }
        if segment.start > expected {
            let mut joined = segment.clone();
            let touches =
                |block: &mut Range<i64>| block.start <= segment.end && segment.start <= block.end;
            for block in self.held.extract_if(.., touches) {
                joined = joined.start.min(block.start)..joined.end.max(block.end);
            }
            self.held.push(joined);
        }
        is_new
    }

    pub fn forget_before(&mut self, expected: i64) {
        self.held.retain(|block| block.end > expected);
    }

    /// The most urgent first. A duplicate is reported only once.
    pub fn report(&mut self) -> impl Iterator<Item = Range<i64>> {
        self.duplicate.take().into_iter().chain(self.held.iter().rev().cloned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The third case of RFC 2018, section 7: every other segment of 500 bytes is lost.
    #[test]
    fn the_newest_block_comes_first_and_neighbours_join() {
        let mut blocks = Blocks::default();
        for start in [6000, 7000, 8000] {
            assert!(blocks.add(start..start + 500, 5500));
        }
        assert_eq!(blocks.report().collect::<Vec<_>>(), [8000..8500, 7000..7500, 6000..6500]);
        blocks.add(6500..7000, 5500);
        assert_eq!(blocks.report().collect::<Vec<_>>(), [6000..7500, 8000..8500]);
    }

    #[test]
    fn a_duplicate_is_reported_once() {
        let mut blocks = Blocks::default();
        assert!(!blocks.add(3000..3500, 4000));
        assert_eq!(blocks.report().next(), Some(3000..3500));
        assert_eq!(blocks.report().next(), None);
    }
}
