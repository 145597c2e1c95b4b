//! The phases of one direction's payload, by offset.

use crate::Phase;
use crate::prefetch::prefetch;

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub from: i64,
    pub phase: Phase,
}

/// Each label holds from its offset to the next. Before the first, payload is `data`.
#[derive(Default)]
pub(super) struct Labels {
    sorted: Vec<Label>,
}

impl Labels {
    /// Gives `phase` to everything from an offset on, and returns whether that took a new label.
    #[inline]
    pub fn set(&mut self, from: i64, phase: Phase) -> bool {
        while self.sorted.last().is_some_and(|label| label.from >= from) {
            self.sorted.pop();
        }
        if last_phase(&self.sorted) == phase {
            return false;
        }
        self.sorted.push(Label { from, phase });
        true
    }

    /// Changes the phase of `start..end` and leaves later labels as they are.
    pub fn replace(&mut self, start: i64, end: i64, phase: Phase) {
        let resumed = Label { from: end, phase: self.phase_at(end) };
        let first = self.sorted.partition_point(|label| label.from < start);
        let replaced = first..self.count_up_to(end);
        self.sorted.splice(replaced, [Label { from: start, phase }, resumed]);
    }

    #[inline]
    pub fn phase_at(&self, offset: i64) -> Phase {
        last_phase(&self.sorted[..self.count_up_to(offset)])
    }

    /// The phase at `offset`, and the labels behind it.
    #[inline]
    pub fn split_at(&self, offset: i64) -> (Phase, &[Label]) {
        let (before, behind) = self.sorted.split_at(self.count_up_to(offset));
        (last_phase(before), behind)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    #[inline]
    pub fn prefetch(&self) {
        if let Some(last) = self.sorted.last() {
            prefetch(last);
        }
    }

    pub fn forget_oldest(&mut self, count: usize) {
        self.sorted.drain(..count);
    }

    #[inline]
    fn count_up_to(&self, offset: i64) -> usize {
        // Most offsets lie behind the last label, and a search would take several cache misses.
        if self.sorted.last().is_none_or(|label| label.from <= offset) {
            return self.sorted.len();
        }
        self.sorted.partition_point(|label| label.from <= offset)
    }
}

#[inline]
fn last_phase(labels: &[Label]) -> Phase {
    labels.last().map_or(Phase::Data, |label| label.phase)
}
