//! What happened to a capture's clock, and how to tell the user.

use wiretoll_capture::{Nanos, seconds};
use wiretoll_units::show;

#[derive(Clone, Copy, Debug, Default)]
pub struct ClockChanges {
    /// How often a frame was stamped over a second before the one ahead of it, for no known cause.
    pub(super) steps_back: u64,
    sets: u64,
    first_set: Option<Set>,
    /// At some set, nothing told how much time had really passed.
    lost_a_pause: bool,
    wraps: u64,
    period: Nanos,
}

#[derive(Clone, Copy, Debug)]
struct Set {
    at: Nanos,
    by: Nanos,
}

impl ClockChanges {
    pub(super) fn set(&mut self, at: Nanos, by: Nanos, knows_pause: bool) {
        self.sets += 1;
        self.first_set.get_or_insert(Set { at, by });
        self.lost_a_pause |= !knows_pause;
    }

    pub(super) fn wrapped(&mut self, period: Nanos) {
        self.wraps += 1;
        self.period = period;
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(Set { at, by }) = self.first_set {
            let way = if by < 0 { "back" } else { "forward" };
            let mut warning = format!(
                "the capture's clock was set {way} by {} at {}",
                show::seconds(seconds(by.abs())),
                show::seconds(seconds(at))
            );
            if self.sets > 1 {
                warning += &format!(", and {} later", show::counted(self.sets - 1, "time"));
            }
            warning += "; times are counted as if it had run on";
            if self.lost_a_pause {
                warning += ", but any real pause at that moment is missing; stamp frames from a \
                            clock that is never set";
            }
            warnings.push(warning);
        }
        if self.wraps > 0 {
            warnings.push(format!(
                "the capture's clock wrapped {}, as a counter does that lasts {}; times are \
                 counted as if it had run on, but a longer silence than that would look too short",
                show::counted(self.wraps, "time"),
                show::seconds(seconds(self.period))
            ));
        }
        if self.steps_back > 0 {
            let times = show::counted(self.steps_back, "time");
            warnings.push(format!(
                "the capture's clock stepped back by over a second {times}, so durations there \
                 are doubtful; if files were merged, sort them with reordercap"
            ));
        }
        warnings
    }
}
