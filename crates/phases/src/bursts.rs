//! Groups frames into bursts, since each one wakes a radio however small it is.

use std::collections::BTreeMap;

use serde::Serialize;
use wiretoll_capture::Nanos;

use crate::Phase;
use crate::named::named;
use crate::time::SECOND;

/// A silence longer than this ends a burst.
pub const BURST_GAP_S: f64 = 1.0;
const BURST_GAP: Nanos = (BURST_GAP_S * SECOND as f64) as Nanos;

named!(
    /// A burst takes the first cause in this order that any of its frames has.
    Cause {
        Handshake = "handshake",
        Data = "data",
        Dns = "dns",
        Close = "close",
        Other = "other",
        KeepAlive = "keep_alive",
        Arp = "arp",
    }
);

impl From<Phase> for Cause {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Connect | Phase::Handshake => Self::Handshake,
            Phase::Data => Self::Data,
            Phase::Idle => Self::KeepAlive,
            Phase::Close => Self::Close,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct BurstTally {
    pub count: u64,
    pub bytes: u64,
}

struct Burst {
    latest: Nanos,
    cause: Cause,
    bytes: u64,
}

#[derive(Default)]
pub(crate) struct Bursts {
    open: Option<Burst>,
    done: BTreeMap<Cause, BurstTally>,
}

impl Bursts {
    #[inline]
    pub fn frame(&mut self, time: Nanos, bytes: u32, cause: Cause) {
        match &mut self.open {
            Some(open) if (time - open.latest).abs() <= BURST_GAP => {
                open.latest = time;
                open.cause = open.cause.min(cause);
                open.bytes += u64::from(bytes);
            }
            _ => {
                self.end_burst();
                self.open = Some(Burst { latest: time, cause, bytes: bytes.into() });
            }
        }
    }

    fn end_burst(&mut self) {
        if let Some(Burst { cause, bytes, .. }) = self.open.take() {
            let tally = self.done.entry(cause).or_default();
            tally.count += 1;
            tally.bytes += bytes;
        }
    }

    pub fn finish(&mut self) -> BTreeMap<Cause, BurstTally> {
        self.end_burst();
        std::mem::take(&mut self.done)
    }
}
