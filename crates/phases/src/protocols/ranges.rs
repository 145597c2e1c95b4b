//! Which bytes of a message or stream have been seen.

/// Past this many holes the earliest is forgotten.
const MAX_RANGES: usize = 1024;

/// Sorted ranges that neither overlap nor touch.
#[derive(Default)]
pub(super) struct Ranges(Vec<(u64, u64)>);

impl Ranges {
    /// Adds `start..end`, and returns how many of those bytes are new.
    pub fn insert(&mut self, start: u64, end: u64) -> u64 {
        let touched = self.0.partition_point(|range| range.1 < start)
            ..self.0.partition_point(|range| range.0 <= end);
        let ranges = &self.0[touched.clone()];
        let merged = (
            ranges.first().map_or(start, |first| first.0.min(start)),
            ranges.last().map_or(end, |last| last.1.max(end)),
        );
        let known: u64 = ranges.iter().map(|range| range.1 - range.0).sum();
        self.0.splice(touched, [merged]);
        if self.0.len() > MAX_RANGES {
            self.0[1].0 = self.0[0].0;
            self.0.remove(0);
        }
        merged.1 - merged.0 - known
    }

    /// How far the bytes reach from 0 without a hole.
    pub fn prefix(&self) -> u64 {
        self.0.first().filter(|first| first.0 == 0).map_or(0, |first| first.1)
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
