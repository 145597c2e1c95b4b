//! The segments that are not yet acknowledged, in the order in which lwIP holds them, and which of
//! them are taken to be lost.

use std::collections::VecDeque;
use std::ops::Range;

use crate::time::Nanos;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Travelling,
    /// A selective ACK has reported it.
    Arrived,
    Lost,
}

#[derive(Clone, Copy)]
struct Sent {
    start: i64,
    end: i64,
    at: Nanos,
    was_resent: bool,
    fate: Fate,
}

/// What one ACK has told.
#[derive(Default)]
pub struct Delivery {
    /// Segments that were not known to have arrived.
    pub segments: u32,
    /// Segments that have left the flight.
    pub removed: u32,
    /// Round trips, of the oldest and the newest segment that can be timed.
    pub longest: Option<Nanos>,
    pub shortest: Option<Nanos>,
}

#[derive(Default)]
pub struct Flight {
    segments: VecDeque<Sent>,
    /// The offset of the next new byte.
    next: i64,
    arrived: u32,
    lost: u32,
    /// Of the segments that have arrived, the one that was sent last, and its round trip.
    newest: Option<Sent>,
    newest_round_trip: Nanos,
}

impl Flight {
    pub fn count(&self) -> u32 {
        self.segments.len() as u32
    }

    pub fn arrived(&self) -> u32 {
        self.arrived
    }

    pub fn lost(&self) -> u32 {
        self.lost
    }

    pub fn travelling(&self) -> u32 {
        self.count() - self.arrived - self.lost
    }

    pub fn next(&self) -> i64 {
        self.next
    }

    pub fn acknowledged(&self) -> i64 {
        self.segments.front().map_or(self.next, |oldest| oldest.start)
    }

    pub fn oldest_sent_at(&self) -> Option<Nanos> {
        Some(self.segments.front()?.at)
    }

    pub fn first_lost(&self) -> Option<usize> {
        if self.lost == 0 {
            return None;
        }
        self.segments.iter().position(|sent| sent.fate == Fate::Lost)
    }

    pub fn add(&mut self, now: Nanos, len: usize) {
        let start = self.next;
        self.next += len as i64;
        let fate = Fate::Travelling;
        self.segments.push_back(Sent { start, end: self.next, at: now, was_resent: false, fate });
    }

    pub fn note_resent(&mut self, now: Nanos, index: usize) {
        self.segments[index].at = now;
        self.segments[index].was_resent = true;
        if self.segments[index].fate == Fate::Lost {
            self.set_fate(index, Fate::Travelling);
        }
    }

    /// No answer can come sooner than the `least` round trip.
    pub fn acknowledge(
        &mut self,
        now: Nanos,
        up_to: i64,
        blocks: &[Range<i64>],
        least: Nanos,
    ) -> Delivery {
        let mut delivery = Delivery::default();
        let mut is_ambiguous = false;
        while self.segments.front().is_some_and(|oldest| oldest.end <= up_to) {
            is_ambiguous |= self.segments[0].was_resent;
            self.deliver(now, 0, least, &mut delivery);
            self.segments.pop_front();
            self.arrived -= 1;
            delivery.removed += 1;
        }
        // Karn's rule: the ACK may have waited for the segment that was sent again.
        if is_ambiguous {
            delivery.longest = None;
            delivery.shortest = None;
        }
        for block in blocks {
            let first = self.segments.partition_point(|sent| sent.start < block.start);
            let end = self.segments.partition_point(|sent| sent.end <= block.end);
            for index in first..end {
                self.deliver(now, index, least, &mut delivery);
            }
        }
        delivery
    }

    fn deliver(&mut self, now: Nanos, index: usize, least: Nanos, delivery: &mut Delivery) {
        let sent = self.segments[index];
        if sent.fate == Fate::Arrived {
            return;
        }
        self.set_fate(index, Fate::Arrived);
        delivery.segments += 1;
        let round_trip = now - sent.at;
        if !sent.was_resent {
            delivery.longest.get_or_insert(round_trip);
            delivery.shortest = Some(round_trip);
        } else if round_trip < least {
            return;
        }
        self.newest_round_trip = round_trip;
        if self.newest.is_none_or(|newest| newest.is_before(&sent)) {
            self.newest = Some(sent);
        }
    }

    /// A segment is lost if a later one has arrived, and it is overdue by more than `allowance`
    /// (RFC 8985, 6.2). Returns when the remaining suspects will be.
    pub fn mark_overtaken(&mut self, now: Nanos, allowance: Nanos) -> Option<Nanos> {
        let newest = self.newest?;
        let mut look_again = None;
        for index in 0..self.segments.len() {
            let sent = self.segments[index];
            if sent.fate != Fate::Travelling || !sent.is_before(&newest) {
                continue;
            }
            let due = sent.at + self.newest_round_trip + allowance;
            if due <= now {
                self.set_fate(index, Fate::Lost);
            } else {
                look_again = look_again.max(Some(due));
            }
        }
        look_again
    }

    /// Unless it has been sent again already.
    pub fn mark_oldest(&mut self) {
        if self.segments.front().is_some_and(|oldest| !oldest.was_resent) {
            self.set_fate(0, Fate::Lost);
        }
    }

    /// After a timeout: the oldest, and all that have had their round trip (RFC 8985, 6.3).
    pub fn mark_timed_out(&mut self, now: Nanos) {
        for index in 0..self.segments.len() {
            let sent = self.segments[index];
            let is_overdue = sent.at + self.newest_round_trip <= now;
            if index == 0 || (sent.fate == Fate::Travelling && is_overdue) {
                self.set_fate(index, Fate::Lost);
            }
        }
    }

    pub fn unmark_all(&mut self) {
        for index in 0..self.segments.len() {
            if self.segments[index].fate == Fate::Lost {
                self.set_fate(index, Fate::Travelling);
            }
        }
    }

    fn set_fate(&mut self, index: usize, fate: Fate) {
        match std::mem::replace(&mut self.segments[index].fate, fate) {
            Fate::Travelling => {}
            Fate::Arrived => self.arrived -= 1,
            Fate::Lost => self.lost -= 1,
        }
        match fate {
            Fate::Travelling => {}
            Fate::Arrived => self.arrived += 1,
            Fate::Lost => self.lost += 1,
        }
    }
}

impl Sent {
    fn is_before(&self, other: &Self) -> bool {
        (self.at, self.end) < (other.at, other.end)
    }
}
