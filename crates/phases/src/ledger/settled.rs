//! The sums of the frames whose phases are final.

use std::ops::Range;

use wiretoll_capture::Nanos;

use super::entry::{Claim, Connected, Entry};
use super::labels::Labels;
use crate::time::SECOND;
use crate::{Dir, Mark, PerPhase, Phase};

/// A sender that fills its packets this far is taken to be limited by the network.
const FULL_PAYLOAD: u32 = 1000;
const OPENING_TURNS: u32 = 6;
/// The pauses in the opening turns that stand out.
const NOTABLE_PAUSE: Range<Nanos> = SECOND / 2..10 * SECOND;

#[derive(Default)]
pub(super) struct Settled {
    pub bytes: PerPhase<[u64; 2]>,
    pub last_frame: PerPhase<Option<Nanos>>,
    pub silences: Vec<Range<Nanos>>,
    /// Time spent waiting for each direction's sender.
    pub handshake_thinking: [Nanos; 2],
    pub data_thinking: [Nanos; 2],
    pub opening_pause: Option<OpeningPause>,
    /// Header bytes of the frames that only a secured connection sends.
    pub security_frames: u64,
    /// With the first direction as the client's.
    pub timeline: Vec<Mark>,
    last_active: Option<Nanos>,
    last_payload: Option<Sent>,
    turns: u32,
}

/// Ordered by duration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct OpeningPause {
    pub duration: Nanos,
    pub by: Dir,
}

#[derive(Clone, Copy)]
struct Sent {
    time: Nanos,
    payload: u32,
    dir: u8,
}

/// What a frame turned out to be.
pub(super) struct Verdict {
    /// That of its headers.
    pub phase: Phase,
    pub closes: bool,
}

/// What is known of the connection's pace when frames are settled.
pub(super) struct Pace {
    pub first: Nanos,
    pub connected: Option<Connected>,
    pub legs: Option<[Nanos; 2]>,
    pub idle_after: Nanos,
}

impl Settled {
    #[inline]
    pub fn add_bytes(&mut self, entry: Entry, labels: &[Labels; 2]) -> Verdict {
        let dir = Dir::from(entry.dir);
        match entry.claim {
            Claim::Fixed(phase) => {
                self.bytes[phase][dir] += u64::from(entry.bytes);
                if phase == Phase::Connect {
                    self.last_frame.connect = Some(entry.time);
                }
                Verdict { phase, closes: phase == Phase::Close }
            }
            Claim::Acknowledges(offset) => {
                let phase = labels[1 - dir].phase_at(offset);
                self.bytes[phase][dir] += u64::from(entry.bytes);
                if phase == Phase::Handshake {
                    self.security_frames += u64::from(entry.bytes);
                }
                Verdict { phase, closes: false }
            }
            Claim::Payload { start, .. } => self.add_payload(entry, start, &labels[dir]),
        }
    }

    /// The headers go with the first byte, and each part of the payload with its own label.
    #[inline]
    fn add_payload(&mut self, entry: Entry, start: i64, labels: &Labels) -> Verdict {
        let dir = Dir::from(entry.dir);
        let end = start + i64::from(entry.payload);
        let headers = u64::from(entry.bytes - entry.payload);
        let (first_phase, later_labels) = labels.split_at(start);
        // A load balancer's header stands before the bytes that the frame was sent for.
        let own_phase = match later_labels.first() {
            Some(next) if first_phase == Phase::Connect && next.from < end => next.phase,
            _ => first_phase,
        };
        self.bytes[own_phase][dir] += headers;

        let mut carries_data = false;
        let mut closes = false;
        let mut add_part = |phase: Phase, len: i64| {
            self.bytes[phase][dir] += len as u64;
            self.last_frame[phase] = self.last_frame[phase].max(Some(entry.time));
            carries_data |=
                matches!(phase, Phase::Data | Phase::Idle) || own_phase == Phase::Connect;
            closes |= phase == Phase::Close;
        };
        let mut from = start;
        let mut phase = first_phase;
        for label in later_labels.iter().take_while(|label| label.from < end) {
            add_part(phase, label.from - from);
            from = label.from;
            phase = label.phase;
        }
        add_part(phase, end - from);

        if !carries_data {
            self.security_frames += headers;
        }
        Verdict { phase: own_phase, closes }
    }

    #[inline]
    pub fn add_time(&mut self, entry: Entry, phase: Phase, pace: &Pace) {
        if phase == Phase::Idle {
            return;
        }
        let last = self.last_active.unwrap_or(pace.first);
        if entry.time - last > pace.idle_after {
            self.silences.push(last..entry.time);
        }
        self.last_active = self.last_active.max(Some(entry.time));
        if let Claim::Payload { repeat, .. } = entry.claim
            && matches!(phase, Phase::Handshake | Phase::Data)
        {
            self.add_thinking(entry, repeat, phase, pace);
        }
    }

    /// Finds how much of the gap before a frame with payload was its sender's own time.
    #[inline]
    fn add_thinking(&mut self, entry: Entry, is_repeat: bool, phase: Phase, pace: &Pace) {
        let sent = Sent { time: entry.time, payload: entry.payload, dir: entry.dir };
        let before = match (self.last_payload.replace(sent), pace.connected) {
            (Some(before), _) => before,
            (None, Some(Connected { time, by })) => Sent { time, payload: 0, dir: by as u8 },
            (None, None) => return,
        };
        let dir = Dir::from(entry.dir);
        let gap = entry.time - before.time;
        let is_turn = before.dir != entry.dir;
        let thinking = match pace.legs {
            Some(legs) if !is_repeat && is_turn => gap.saturating_sub(legs[dir]).max(0),
            Some(_) if !is_repeat && before.payload < FULL_PAYLOAD => gap.max(0),
            _ => 0,
        };
        self.turns += u32::from(is_turn);
        let is_opening = self.turns <= OPENING_TURNS && pace.connected.is_some();
        if is_opening && NOTABLE_PAUSE.contains(&thinking) {
            let pause = OpeningPause { duration: thinking, by: dir };
            self.opening_pause = self.opening_pause.max(Some(pause));
        }
        if phase == Phase::Handshake {
            self.handshake_thinking[dir] = self.handshake_thinking[dir].saturating_add(thinking);
        } else if gap <= pace.idle_after {
            self.data_thinking[dir] = self.data_thinking[dir].saturating_add(thinking);
        }
    }
}
