//! What a phase's airtime and computing add to the radio's states.

use wiretoll_device::Profile;
use wiretoll_phases::{Connection, Mark, PerPhase, Phase, Side};

use super::computing::Computing;

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub frames: u64,
    bytes_up: u64,
    bytes_down: u64,
}

impl Traffic {
    /// Each frame counts whole in the phase of its headers.
    pub fn by_headers<'a>(marks: impl IntoIterator<Item = &'a Mark>) -> PerPhase<Self> {
        let mut sums = PerPhase::<Self>::default();
        for mark in marks {
            let sum = &mut sums[mark.phase];
            sum.frames += 1;
            match mark.from {
                Side::Client => sum.bytes_up += u64::from(mark.bytes),
                Side::Server => sum.bytes_down += u64::from(mark.bytes),
            }
        }
        sums
    }

    /// With the bytes that the analyser gave each phase.
    pub fn of(connection: &Connection) -> PerPhase<Self> {
        let by_headers = Self::by_headers(&connection.timeline);
        PerPhase::from_fn(|phase| Self {
            frames: by_headers[phase].frames,
            bytes_up: connection.phases[phase].bytes_up,
            bytes_down: connection.phases[phase].bytes_down,
        })
    }

    pub fn bytes(self) -> u64 {
        self.bytes_up + self.bytes_down
    }
}

/// For this traffic of a phase, and this share of the phase's cryptography.
pub(super) fn joules(
    profile: &Profile,
    connection: &Connection,
    phase: Phase,
    traffic: Traffic,
    share: f64,
    computing: &mut Computing,
) -> f64 {
    // A power that was measured for the whole phase holds both already.
    if profile.phase_w(phase, connection.security).is_some() {
        return 0.0;
    }
    let cryptography_s = match phase {
        Phase::Handshake => computing.handshake_s(connection),
        Phase::Data => computing.records_s(connection),
        _ => 0.0,
    };
    let frames_s = computing.frames_s(traffic.frames, traffic.bytes());
    let computing_s = share * cryptography_s + frames_s;
    profile.use_j(traffic.bytes_up as f64, traffic.bytes_down as f64, computing_s)
}
