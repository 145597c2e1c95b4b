//! When to acknowledge. Every TCP does so for each second full segment, and otherwise after a
//! delay (RFC 1122, 4.2.3.2). Linux is quicker at the start and after a pause, unless the
//! connection is a dialogue, in which a reply will soon carry the ACK.

use crate::settings::Settings;
use crate::time::{MILLISECOND, Nanos, nanos};

const MOST_QUICK_ACKS: u32 = 16;
/// The peer's segments are taken to be this long until they are seen to be otherwise.
const FIRST_GUESS: u32 = 536;
const LONGEST_ADAPTED_DELAY: Nanos = 200 * MILLISECOND;

/// New data or a FIN, in order or not.
pub struct Arrival {
    pub len: u32,
    pub is_pushed: bool,
    /// The window that was last offered.
    pub window: u32,
    /// Our own retransmission timeout. A longer silence is a pause.
    pub timeout: Nanos,
}

pub struct Acks {
    is_adaptive: bool,
    usual_delay: Nanos,
    delay: Nanos,
    /// When the ACK that is owed must go.
    due: Option<Nanos>,
    unacknowledged: u32,
    /// How many of those segments ended a write of the peer's.
    pushes: u32,
    quick_left: u32,
    is_dialogue: bool,
    last_arrival: Option<Nanos>,
    /// The size of the peer's full segments, as far as it can be told.
    full_size: u32,
    last_short_size: u32,
}

impl Acks {
    pub fn new(settings: &Settings) -> Self {
        Self {
            is_adaptive: settings.quick_acks,
            usual_delay: nanos(settings.delayed_ack),
            delay: nanos(settings.delayed_ack),
            due: None,
            unacknowledged: 0,
            pushes: 0,
            quick_left: 0,
            is_dialogue: false,
            last_arrival: None,
            full_size: FIRST_GUESS,
            last_short_size: 0,
        }
    }

    pub fn expect_at_most(&mut self, segment_size: u32) {
        self.full_size = self.full_size.min(segment_size).max(1);
    }

    pub fn full_size(&self) -> u32 {
        self.full_size
    }

    pub fn due(&self) -> Option<Nanos> {
        self.due
    }

    pub fn note(&mut self, now: Nanos, arrival: &Arrival) {
        self.unacknowledged += arrival.len;
        self.measure(arrival);
        let silence = self.last_arrival.replace(now).map(|last| now - last);
        if !self.is_adaptive {
            self.due.get_or_insert(now + self.delay);
            return;
        }
        match silence {
            Some(gap) if gap <= self.usual_delay / 2 => {
                self.delay = (self.delay + self.usual_delay) / 2;
            }
            Some(gap) if gap < self.delay => self.delay = self.delay / 2 + gap,
            Some(gap) if gap <= arrival.timeout => {}
            _ => self.allow_quick_acks(arrival.window),
        }
        self.delay = self.delay.min(LONGEST_ADAPTED_DELAY.max(self.usual_delay));
        self.due.get_or_insert(now + self.delay);
    }

    /// A longer segment sets the size at once, and a shorter one when it comes twice in a row.
    fn measure(&mut self, arrival: &Arrival) {
        let before = std::mem::take(&mut self.last_short_size);
        if arrival.len >= self.full_size {
            self.full_size = arrival.len;
            self.pushes = self.pushes.max(arrival.is_pushed.into());
            return;
        }
        if arrival.len >= FIRST_GUESS {
            self.last_short_size = arrival.len;
            if arrival.len == before {
                self.full_size = arrival.len;
                return;
            }
        }
        self.pushes += 1;
    }

    /// For up to half the window.
    fn allow_quick_acks(&mut self, window: u32) {
        let segments = match window / (2 * self.full_size) {
            0 => 2,
            segments => segments.min(MOST_QUICK_ACKS),
        };
        self.quick_left = self.quick_left.max(segments);
    }

    /// The peer should hear of it without delay.
    pub fn note_wider_window(&mut self) {
        if self.is_adaptive {
            self.quick_left = self.quick_left.max(1);
        }
    }

    pub fn note_out_of_order(&mut self, now: Nanos) {
        self.due = Some(now);
    }

    /// The peer has sent something twice, so it lacks ACKs.
    pub fn note_duplicate(&mut self, now: Nanos, window: u32) {
        self.due = Some(now);
        if self.is_adaptive {
            self.allow_quick_acks(window);
            self.is_dialogue = false;
            self.delay = self.usual_delay;
        }
    }

    /// Linux expects a FIN of our own to follow, and to carry the ACK.
    pub fn note_fin(&mut self, now: Nanos) {
        if self.is_adaptive {
            self.is_dialogue = true;
        } else {
            self.due = Some(now);
        }
    }

    pub fn is_wanted_now(&self, now: Nanos) -> bool {
        let Some(due) = self.due else { return false };
        let is_quick = self.quick_left > 0 && !self.is_dialogue;
        is_quick || self.unacknowledged > self.full_size || due - now <= self.delay / 4
    }

    /// Once the application has read all there is, the peer may be waiting to write more.
    pub fn is_wanted_when_read(&self) -> bool {
        let enough = if self.is_dialogue { 2 } else { 1 };
        self.is_adaptive && self.pushes >= enough
    }

    /// No reply came in time.
    pub fn note_expiry(&mut self) {
        if !self.is_adaptive {
            return;
        }
        if self.is_dialogue {
            self.is_dialogue = false;
            self.delay = self.usual_delay;
        } else {
            self.delay = (2 * self.delay).min(LONGEST_ADAPTED_DELAY.max(self.usual_delay));
        }
    }

    /// Any segment that we send acknowledges all there is.
    pub fn note_sent(&mut self, now: Nanos, has_data: bool) {
        if self.due.take().is_some() && self.quick_left > 0 {
            self.quick_left -= 1;
            if self.quick_left == 0 {
                self.delay = self.usual_delay;
            }
        }
        self.unacknowledged = 0;
        self.pushes = 0;
        if has_data && self.last_arrival.is_some_and(|last| now - last < self.delay) {
            self.is_dialogue = true;
        }
    }
}
