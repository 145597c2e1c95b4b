//! The totals of a whole capture.

use std::collections::BTreeMap;

use wiretoll_capture::{Envelope, Hosts, Nanos, Other};
use wiretoll_units::show;

use crate::clock::ClockChanges;
use crate::{BurstTally, Cause, Doubt, RadioLog, Side};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub frames: u64,
    pub bytes: u64,
}

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, frames: u64, bytes: u64) {
        self.frames += frames;
        self.bytes += bytes;
    }
}

/// A frame that is in no connection.
#[derive(Clone, Copy, Debug)]
pub struct OtherFrame {
    pub at_s: f64,
    pub bytes: u32,
    /// The network's side, unless an [`Owner`](crate::Owner) has found that the device sent it.
    pub from: Side,
    /// It is a LAN's or a serial line's own business, as ARP is, and never crosses a modem's air.
    pub stays_on_link: bool,
    pub(crate) envelope: Envelope,
    pub(crate) hosts: Option<Hosts>,
}

impl OtherFrame {
    /// One of which nothing more is known.
    pub fn new(at_s: f64, bytes: u32) -> Self {
        let envelope = Envelope::default();
        Self { at_s, bytes, from: Side::Server, stays_on_link: false, envelope, hosts: None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub all: Tally,
    pub duration_s: f64,
    /// The first packet's stamp, in nanoseconds since the Unix epoch.
    pub started: Option<Nanos>,
    pub other: BTreeMap<Other, Tally>,
    /// What a modem's trace says of its radio.
    pub radio: Option<RadioLog>,
    pub bursts: BTreeMap<Cause, BurstTally>,
    /// How many connections raised each doubt.
    pub doubts: BTreeMap<Doubt, u64>,
    /// With [`crate::Options::timeline`]: the frames outside connections, whoever's they are.
    pub timeline: Vec<OtherFrame>,
    pub clock: ClockChanges,
}

impl Summary {
    pub fn other_bytes(&self) -> u64 {
        self.other.values().map(|tally| tally.bytes).sum()
    }

    /// What a modem's trace holds besides its traffic.
    pub fn signalling(&self) -> Tally {
        self.other.get(&Other::Signalling).copied().unwrap_or_default()
    }

    pub fn is_filtered(&self) -> bool {
        self.other.contains_key(&Other::Filtered)
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (what, tally) in &self.other {
            if matches!(
                what,
                Other::Arp | Other::Icmp | Other::LinkControl | Other::Filtered | Other::Signalling
            ) {
                continue;
            }
            let frames = show::counted(tally.frames, "frame");
            let bytes = show::bytes(tally.bytes);
            warnings.push(format!("{frames} ({bytes}) went to other_bytes: {what}"));
        }
        for (doubt, count) in &self.doubts {
            warnings.push(format!("{} {}", show::counted(*count, "connection"), doubt.warning()));
        }
        warnings.extend(self.clock.warnings());
        warnings
    }
}
