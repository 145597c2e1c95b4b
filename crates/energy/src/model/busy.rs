//! The times for which a phase's own power holds, in a profile that has such powers.

use wiretoll_device::{Activity, Profile, Stretch};
use wiretoll_phases::{Connection, Mark, Phase, Span};

/// That power holds across a gap between a phase's packets up to this long: the device is
/// computing or awaiting a reply. In a longer one the radio's timers take over.
const BUSY_GAP_S: f64 = 3.0;

/// One connection's.
pub(super) struct BusyTimes<'a> {
    profile: &'a Profile,
    connection: &'a Connection,
    has_powers: bool,
    /// Without those that bridge no gap.
    packets_s: Vec<f64>,
}

impl<'a> BusyTimes<'a> {
    pub fn new(profile: &'a Profile, connection: &'a Connection) -> Self {
        let has_power = |phase: &Phase| profile.phase_w(*phase, connection.security).is_some();
        Self {
            profile,
            connection,
            has_powers: Phase::ALL.iter().any(has_power),
            packets_s: Vec::new(),
        }
    }

    #[inline]
    pub fn see(&mut self, mark: &Mark) {
        if !self.has_powers || mark.phase == Phase::Idle {
            return;
        }
        if let [.., earlier_s, latest_s] = self.packets_s[..]
            && (earlier_s..=mark.at_s).contains(&latest_s)
            && mark.at_s - earlier_s <= BUSY_GAP_S
        {
            self.packets_s.pop();
        }
        self.packets_s.push(mark.at_s);
    }

    pub fn stretches(mut self, spans: &[Span]) -> Vec<Stretch> {
        self.packets_s.sort_by(f64::total_cmp);
        let mut stretches = Vec::new();
        for span in spans {
            let Some(watts) = self.profile.phase_w(span.phase, self.connection.security) else {
                continue;
            };
            let later = &self.packets_s[self.packets_s.partition_point(|it| *it <= span.from_s)..];
            let inside = &later[..later.partition_point(|it| *it < span.to_s)];
            let moments = [&[span.from_s], inside, &[span.to_s]].concat();
            for run in moments.chunk_by(|a, b| b - a <= BUSY_GAP_S) {
                if let [from_s, .., to_s] = *run
                    && to_s > from_s
                {
                    stretches.push(busy(from_s, to_s, watts));
                }
            }
        }
        stretches
    }
}

pub(super) fn busy(from_s: f64, to_s: f64, watts: f64) -> Stretch {
    Stretch { from_s, to_s, activity: Activity::Listen, watts }
}
