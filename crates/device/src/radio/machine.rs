//! The radio's state machine.
//!
//! ```text
//! asleep ─▶ wake ─▶ active ⇄ tail ─▶ release ─▶ paging ─▶ asleep
//! asleep ─▶ update ─▶ paging ─▶ asleep
//! ```

use wiretoll_phases::{PerSide, Side};

use super::behaviour::{BITS_PER_BYTE, Behaviour, Stage, total_s};
use super::state::{Activity, Stretch};

/// Frames this close together fill a tail state's buffer as one burst.
const BURST_S: f64 = 0.02;
/// A sum of times may fall short by this much. No sleep may seem to lie in that gap.
const ROUNDING_S: f64 = 1e-7;
/// A capture's clock may jump by decades. No more updates than this are noted in one silence.
const MOST_UPDATES: u32 = 10_000;

/// A frame on the device's link. The device is the client.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// When the device hands it to the radio, or has received all of it.
    pub at_s: f64,
    pub bytes: u64,
    pub from: Side,
    /// It ends its exchange, so that a device that leaves early does so.
    pub is_last: bool,
}

/// Is told of frames in the order of their times, and notes the states that they cause. What
/// follows a frame is noted with the next one, which may cut it short.
#[derive(Debug)]
pub struct RadioMachine {
    behaviour: Behaviour,
    latest: Option<Frame>,
    active_until_s: f64,
    /// When each side's frames so far will have left the air.
    on_air_until_s: PerSide<f64>,
    bursts: PerSide<Option<Burst>>,
    stretches: Vec<Stretch>,
}

#[derive(Clone, Copy, Debug)]
struct Burst {
    latest_s: f64,
    bytes: u64,
}

/// Where the radio is at some moment after its latest frame.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Active,
    Tail,
    Paging,
    Asleep,
}

impl RadioMachine {
    /// A radio that has always been asleep.
    pub fn new(behaviour: &Behaviour) -> Self {
        Self {
            behaviour: behaviour.clone(),
            latest: None,
            active_until_s: f64::NEG_INFINITY,
            on_air_until_s: PerSide { client: f64::NEG_INFINITY, server: f64::NEG_INFINITY },
            bursts: PerSide::default(),
            stretches: Vec::new(),
        }
    }

    /// When a frame that is ready at its time can cross: at once, after a wake-up, or once the
    /// device next listens. `None` for a frame of the network's that it will never hear of.
    pub fn ready_at(&self, frame: Frame) -> Option<f64> {
        let standing = self.standing(self.start_of(frame));
        let listens = self.behaviour.listens;
        let wait_s = match standing {
            _ if frame.from == Side::Client => 0.0,
            Standing::Active => 0.0,
            Standing::Tail => listens.in_tail.wait_s(frame.at_s)?,
            Standing::Paging => listens.while_paging.wait_s(frame.at_s)?,
            Standing::Asleep => listens.asleep.wait_s(frame.at_s)?,
        };
        Some(frame.at_s + wait_s + total_s(self.waking_from(standing)))
    }

    /// Takes a frame that has crossed. Any wake-up therefore lies before it.
    pub fn frame(&mut self, frame: Frame) {
        let start_s = self.start_of(frame);
        let waking = self.waking_before(start_s).to_vec();
        let waking_from_s = start_s - total_s(&waking);
        if waking.is_empty() {
            self.note_until(start_s, start_s);
        } else {
            // The frame is the proof that it woke, so a wake-up cuts short only the paging.
            let released_s = self.released_at(start_s).min(start_s);
            self.note_until(start_s, waking_from_s.max(released_s));
            self.note_stages(&waking, waking_from_s, released_s..start_s);
        }
        let burst_bytes = self.add_to_burst(frame);
        let carries = self.behaviour.tail.carries[frame.from];
        let stays_in_tail =
            start_s > self.active_until_s && carries.is_some_and(|limit| burst_bytes <= limit);
        let on_air_until_s = self.on_air_until_s[frame.from].max(start_s) + self.airtime_s(frame);
        self.on_air_until_s[frame.from] = on_air_until_s;
        if !stays_in_tail {
            let answer_s =
                if frame.from == Side::Client { self.behaviour.round_trip_s } else { 0.0 };
            let until_s = on_air_until_s.max(frame.at_s) + answer_s + self.behaviour.hold_s;
            self.active_until_s = self.active_until_s.max(until_s);
        }
        self.latest = Some(Frame { at_s: start_s, ..frame });
    }

    /// Learns only now that the latest frame [ended its exchange](Frame::is_last).
    pub fn end_exchange(&mut self) {
        if let Some(latest) = &mut self.latest {
            latest.is_last = true;
        }
    }

    /// Lets the timers run out, and returns every time that the radio was not idle, in order.
    pub fn finish(mut self) -> Vec<Stretch> {
        self.note_until(f64::INFINITY, f64::INFINITY);
        self.stretches
    }

    /// Those that were noted since the last call, and the time up to which they are complete. After
    /// the last frame, the timers run out.
    pub fn take_stretches(&mut self, was_last_frame: bool) -> (Vec<Stretch>, f64) {
        let mut until_s = self.latest.map_or(f64::NEG_INFINITY, |latest| latest.at_s);
        if was_last_frame {
            self.note_until(f64::INFINITY, f64::INFINITY);
            until_s = f64::INFINITY;
        }
        (std::mem::take(&mut self.stretches), until_s)
    }

    /// For a caller that only asks when frames can cross.
    pub fn forget_stretches(&mut self) {
        self.stretches.clear();
    }

    fn airtime_s(&self, frame: Frame) -> f64 {
        let rate_bps = self.behaviour.rates_bps[frame.from];
        rate_bps.map_or(0.0, |rate_bps| BITS_PER_BYTE * frame.bytes as f64 / rate_bps)
    }

    /// A received frame was on the air before its time.
    fn start_of(&self, frame: Frame) -> f64 {
        let before_s = if frame.from == Side::Server { self.airtime_s(frame) } else { 0.0 };
        let earliest_s = self.latest.map_or(f64::NEG_INFINITY, |latest| latest.at_s);
        (frame.at_s - before_s).max(earliest_s)
    }

    fn tail_from(&self) -> f64 {
        self.latest.map_or(f64::NEG_INFINITY, |latest| self.active_until_s.max(latest.at_s))
    }

    /// When the tail ends, given that no frame comes before `next_s`.
    fn tail_until(&self, next_s: f64) -> f64 {
        let whole_s = self.tail_from() + self.behaviour.tail.time_s;
        // A device is taken to know when it has nothing more to send within the tail.
        let is_done = self.latest.is_some_and(|latest| latest.is_last) || next_s > whole_s;
        if self.behaviour.leaves_early && is_done { self.tail_from() } else { whole_s }
    }

    fn released_at(&self, next_s: f64) -> f64 {
        self.tail_until(next_s) + total_s(&self.behaviour.release)
    }

    fn paging_s(&self) -> f64 {
        self.behaviour.paging.map_or(0.0, |paging| paging.time_s)
    }

    /// From one release to that of the update which follows it.
    fn update_period_s(&self) -> Option<f64> {
        let Behaviour { wake, release, update_every_s, .. } = &self.behaviour;
        Some((*update_every_s)? + total_s(wake) + total_s(release))
    }

    fn standing(&self, at_s: f64) -> Standing {
        if self.latest.is_none() {
            return Standing::Asleep;
        }
        if at_s <= self.tail_from() {
            return Standing::Active;
        }
        if at_s <= self.tail_until(at_s) {
            return Standing::Tail;
        }
        let mut since_s = (at_s - self.released_at(at_s)).max(0.0);
        if let Some(period_s) = self.update_period_s() {
            since_s %= period_s;
        }
        if since_s < self.paging_s() { Standing::Paging } else { Standing::Asleep }
    }

    fn waking_from(&self, standing: Standing) -> &[Stage] {
        match standing {
            Standing::Active | Standing::Tail => &[],
            Standing::Paging => &self.behaviour.reconnect,
            Standing::Asleep => &self.behaviour.wake,
        }
    }

    /// The wake-up that ends at `end_s`. It began earlier, perhaps while paging.
    fn waking_before(&self, end_s: f64) -> &[Stage] {
        let standing = self.standing(end_s);
        let before = self.standing(end_s - total_s(&self.behaviour.reconnect));
        match (before, standing) {
            (Standing::Paging, Standing::Asleep) => self.waking_from(before),
            _ => self.waking_from(standing),
        }
    }

    /// Notes what follows the latest frame until `until_s`, given that the next is at `next_s`.
    fn note_until(&mut self, next_s: f64, until_s: f64) {
        let Some(latest) = self.latest else { return };
        let Behaviour { active_w, tail, .. } = self.behaviour;
        let sent_s = self.on_air_until_s.client.max(latest.at_s);
        let received_s = self.on_air_until_s.server.max(sent_s);
        let tail_until_s = self.tail_until(next_s);
        let spans = [
            (Activity::Send, latest.at_s, sent_s, active_w),
            (Activity::Receive, sent_s, received_s, active_w),
            (Activity::Listen, received_s, self.active_until_s, active_w),
            (Activity::Tail, self.tail_from(), tail_until_s, tail.watts),
        ];
        for (activity, from_s, to_s, watts) in spans {
            self.note(Stretch { from_s, to_s: to_s.min(until_s), activity, watts });
        }
        if tail_until_s < until_s {
            self.note_rest(tail_until_s, until_s);
        }
    }

    /// Notes the release, the paging, and any updates. None follows the last frame of all.
    fn note_rest(&mut self, from_s: f64, until_s: f64) {
        let Behaviour { wake, release, paging, .. } = self.behaviour.clone();
        let mut stages = release.clone();
        stages.extend(paging);
        self.note_stages(&stages, from_s, from_s..until_s);

        let Some(period_s) = self.update_period_s() else { return };
        let as_update = |stage: &Stage| Stage { activity: Activity::Update, ..*stage };
        let mut update: Vec<_> = wake.iter().chain(&release).map(as_update).collect();
        let update_s = total_s(&update);
        update.extend(paging);
        for count in 1..=MOST_UPDATES {
            let end_s = from_s + total_s(&release) + f64::from(count) * period_s;
            if end_s > until_s || until_s.is_infinite() {
                break;
            }
            self.note_stages(&update, end_s - update_s, from_s..until_s);
        }
    }

    /// Notes what lies `within` of stages that follow each other from `from_s`.
    fn note_stages(&mut self, stages: &[Stage], mut from_s: f64, within: std::ops::Range<f64>) {
        for &Stage { activity, time_s, watts } in stages {
            let reaches_end = from_s + time_s > within.end - ROUNDING_S;
            let to_s = if reaches_end { within.end } else { from_s + time_s };
            self.note(Stretch { from_s: from_s.max(within.start), to_s, activity, watts });
            from_s += time_s;
        }
    }

    /// Keeps the list short in a bulk transfer, where each frame only prolongs the last stretch.
    fn note(&mut self, stretch: Stretch) {
        if stretch.to_s <= stretch.from_s {
            return;
        }
        if let Some(last) = self.stretches.last_mut()
            && last.activity == stretch.activity
            && last.watts == stretch.watts
            && last.to_s == stretch.from_s
        {
            last.to_s = stretch.to_s;
        } else {
            self.stretches.push(stretch);
        }
    }

    /// Returns the bytes of the burst so far.
    fn add_to_burst(&mut self, frame: Frame) -> u64 {
        let earlier_bytes = match self.bursts[frame.from] {
            Some(burst) if frame.at_s - burst.latest_s <= BURST_S => burst.bytes,
            _ => 0,
        };
        let bytes = earlier_bytes + frame.bytes;
        self.bursts[frame.from] = Some(Burst { latest_s: frame.at_s, bytes });
        bytes
    }
}
