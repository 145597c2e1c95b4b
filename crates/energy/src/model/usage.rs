//! What a phase's airtime and computing add to the radio's states.

use std::ops::AddAssign;

use wiretoll_device::{Framing, Profile};
use wiretoll_phases::{Connection, Mark, OtherFrame, PerPhase, PerSide, Phase, Side};

use super::computing::Computing;

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub frames: u64,
    bytes_up: u64,
    bytes_down: u64,
    headers: PerSide<LinkHeaders>,
}

/// What the capture's link put around the packets.
#[derive(Clone, Copy, Default)]
struct LinkHeaders {
    count: u64,
    bytes: u64,
}

impl Traffic {
    /// Each frame counts whole in the phase of its headers.
    pub fn by_headers<'a>(marks: impl IntoIterator<Item = &'a Mark>) -> PerPhase<Self> {
        let mut sums = PerPhase::<Self>::default();
        for mark in marks {
            let sum = &mut sums[mark.phase];
            sum.frames += 1;
            sum.headers[mark.from].count += 1;
            sum.headers[mark.from].bytes += u64::from(mark.link_bytes);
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
            bytes_up: connection.phases[phase].bytes_up,
            bytes_down: connection.phases[phase].bytes_down,
            ..by_headers[phase]
        })
    }

    /// With the radio's own headers in place of the link's.
    fn on_air(self, framing: Framing) -> Self {
        let of = |bytes, headers: LinkHeaders| framing.on_air(headers.count, bytes, headers.bytes);
        Self {
            bytes_up: of(self.bytes_up, self.headers.client),
            bytes_down: of(self.bytes_down, self.headers.server),
            ..self
        }
    }

    pub fn bytes(self) -> u64 {
        self.bytes_up + self.bytes_down
    }
}

/// What is sent, received and computed, whatever that costs.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub bytes_up: f64,
    pub bytes_down: f64,
    pub computing_s: f64,
}

impl Usage {
    /// For this traffic of a phase, and this share of the phase's cryptography.
    pub fn of(
        profile: &Profile,
        connection: &Connection,
        phase: Phase,
        traffic: Traffic,
        share: f64,
        computing: &mut Computing,
    ) -> Self {
        // A power that was measured for the whole phase holds both already.
        if profile.phase_w(phase, connection.security).is_some() {
            return Self::default();
        }
        let cryptography_s = match phase {
            Phase::Handshake => computing.handshake_s(connection),
            Phase::Data => computing.records_s(connection),
            _ => 0.0,
        };
        let traffic = traffic.on_air(profile.behaviour().framing);
        let frames_s = computing.frames_s(traffic.frames, traffic.bytes());
        Self {
            bytes_up: traffic.bytes_up as f64,
            bytes_down: traffic.bytes_down as f64,
            computing_s: share * cryptography_s + frames_s,
        }
    }

    pub fn of_phases(
        profile: &Profile,
        connection: &Connection,
        computing: &mut Computing,
    ) -> PerPhase<Self> {
        let traffic = Traffic::of(connection);
        let mut phases = PerPhase::default();
        for phase in Phase::ALL {
            phases[phase] = Self::of(profile, connection, phase, traffic[phase], 1.0, computing);
        }
        phases
    }

    pub fn of_others(others: &[OtherFrame], computing: &mut Computing) -> Self {
        let bytes: u64 = others.iter().map(|frame| u64::from(frame.bytes)).sum();
        let computing_s = computing.frames_s(others.len() as u64, bytes);
        let sent = others.iter().filter(|frame| frame.from == Side::Client);
        let bytes_up: u64 = sent.map(|frame| u64::from(frame.bytes)).sum();
        Self { bytes_up: bytes_up as f64, bytes_down: (bytes - bytes_up) as f64, computing_s }
    }

    pub fn joules(self, profile: &Profile) -> f64 {
        profile.use_j(self.bytes_up, self.bytes_down, self.computing_s)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.bytes_up += other.bytes_up;
        self.bytes_down += other.bytes_down;
        self.computing_s += other.computing_s;
    }
}
