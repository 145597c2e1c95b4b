//! A trace as power above its floor, in the capture's time, beside that capture.

use std::ops::Range;

use wiretoll_device::Profile;
use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, OtherFrame};

use crate::current::{Piece, joined};
use crate::fit::Clock;
use crate::model::capture_pieces;

/// Power is averaged for this long, to leave noise out.
const FINEST_STEP_S: f64 = 0.002;
/// A shorter dip is part of its pulse.
const SHORTEST_GAP_S: f64 = 0.007;

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub trace: &'a Trace,
    pub clock: Clock,
    pub floor_w: f64,
    pub connections: &'a [Connection],
    pub others: &'a [OtherFrame],
}

impl Scope<'_> {
    pub fn first_s(&self) -> f64 {
        self.clock.capture_time(self.trace.start())
    }

    pub fn last_s(&self) -> f64 {
        self.clock.capture_time(self.trace.end())
    }

    pub fn step_s(&self) -> f64 {
        self.trace.step().max(FINEST_STEP_S)
    }

    pub fn net_j(&self, time: Range<f64>) -> f64 {
        let [from, to] = [time.start, time.end].map(|at| at.clamp(self.first_s(), self.last_s()));
        let metered_j = self.trace.joules(self.clock.trace_time(from), self.clock.trace_time(to));
        metered_j / (1.0 + self.clock.drift) - self.floor_w * (to - from)
    }

    /// Where the power is above `threshold_w`, for longer than one step.
    pub fn pulses(&self, time: Range<f64>, threshold_w: f64) -> Vec<Range<f64>> {
        let step_s = self.step_s();
        let count = ((time.end.min(self.last_s()) - time.start) / step_s) as u32;
        let at = |index: u32| time.start + f64::from(index) * step_s;
        let steps = (0..count).map(|index| at(index)..at(index + 1));
        let high = steps.filter(|step| self.net_j(step.clone()) > threshold_w * step_s);
        let mut pulses = joined(high.collect(), SHORTEST_GAP_S.max(step_s / 2.0));
        pulses.retain(|pulse| pulse.end - pulse.start > 1.5 * step_s);
        pulses
    }

    /// What this profile would draw for the capture, in the order of the starts.
    pub fn modelled(&self, profile: &Profile) -> Vec<Piece> {
        let mut pieces = capture_pieces(profile, self.connections, self.others);
        pieces.sort_by(|a, b| a.from_s.total_cmp(&b.from_s));
        pieces
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
