//! The radio's state machine: idle, promotion, active while frames flow, then a tail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_phases::{PerSide, Side};

use crate::profile::Profile;

/// Frames this close together fill a tail state's buffer as one burst.
const BURST_S: f64 = 0.02;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum RadioState {
    Idle,
    Tail,
    Promotion,
    Active,
}

/// A frame on the device's link. The device is the client.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub at_s: f64,
    pub bytes: u64,
    pub from: Side,
    /// It ends its exchange, so that a device with early release lets the network know.
    pub is_last: bool,
}

/// A time in one state, and its draw above idle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub from_s: f64,
    pub to_s: f64,
    pub state: RadioState,
    pub watts: f64,
}

/// Is told of frames in the order of their times, and notes the states that they cause. What
/// follows a frame is noted with the next one, which may cut it short.
pub struct RadioMachine<'a> {
    profile: &'a Profile,
    latest: Option<Frame>,
    active_until_s: f64,
    bursts: PerSide<Option<Burst>>,
    stretches: Vec<Stretch>,
}

#[derive(Clone, Copy)]
struct Burst {
    latest_s: f64,
    bytes: u64,
}

impl<'a> RadioMachine<'a> {
    /// A radio that has always been idle.
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            latest: None,
            active_until_s: f64::NEG_INFINITY,
            bursts: PerSide::default(),
            stretches: Vec::new(),
        }
    }

    /// When a frame that is ready at `now_s` can cross: at once, or after a promotion.
    pub fn ready_at(&self, now_s: f64) -> f64 {
        match &self.profile.radio.promotion {
            Some(promotion) if now_s > self.awake_until(now_s) => now_s + promotion.time.0,
            _ => now_s,
        }
    }

    /// Takes a frame that has crossed. Any promotion therefore lies before it.
    pub fn frame(&mut self, frame: Frame) {
        let awake_until_s = self.awake_until(frame.at_s);
        self.note_until(frame.at_s);
        if let Some(promotion) = &self.profile.radio.promotion
            && frame.at_s > awake_until_s
        {
            self.stretches.push(Stretch {
                from_s: (frame.at_s - promotion.time.0).max(awake_until_s),
                to_s: frame.at_s,
                state: RadioState::Promotion,
                watts: self.profile.watts(promotion.power),
            });
        }
        let burst_bytes = self.add_to_burst(frame);
        let stays_in_tail =
            frame.at_s > self.active_until_s && self.tail_carries(frame.from, burst_bytes);
        if !stays_in_tail {
            self.active_until_s = frame.at_s + self.profile.radio.hold.0;
        }
        self.latest = Some(frame);
    }

    /// Learns only now that the latest frame [ended its exchange](Frame::is_last).
    pub fn end_exchange(&mut self) {
        if let Some(latest) = &mut self.latest {
            latest.is_last = true;
        }
    }

    /// Lets the timers run out, and returns every time that the radio was not idle, in order.
    pub fn finish(mut self) -> Vec<Stretch> {
        self.note_until(f64::INFINITY);
        self.stretches.retain(|stretch| stretch.to_s > stretch.from_s);
        self.stretches
    }

    /// When the radio would fall idle, given that no frame comes before `next_s`.
    fn awake_until(&self, next_s: f64) -> f64 {
        let Some(latest) = self.latest else { return f64::NEG_INFINITY };
        let radio = &self.profile.radio;
        let tail_from_s = self.tail_from(latest);
        let tail_to_s = tail_from_s + radio.tail.as_ref().map_or(0.0, |tail| tail.time.0);
        // A device is taken to know when it has nothing more to send within the tail.
        let is_done = latest.is_last || next_s > tail_to_s;
        if radio.early_release && is_done { tail_from_s } else { tail_to_s }
    }

    fn tail_from(&self, latest: Frame) -> f64 {
        self.active_until_s.max(latest.at_s)
    }

    /// Notes the states between the latest frame and the next.
    fn note_until(&mut self, next_s: f64) {
        let Some(latest) = self.latest else { return };
        let radio = &self.profile.radio;
        self.stretches.push(Stretch {
            from_s: latest.at_s,
            to_s: self.active_until_s.min(next_s),
            state: RadioState::Active,
            watts: self.profile.watts(radio.active),
        });
        let tail_from_s = self.tail_from(latest);
        let tail_to_s = self.awake_until(next_s).min(next_s);
        if let Some(tail) = &radio.tail
            && tail_to_s > tail_from_s
        {
            self.stretches.push(Stretch {
                from_s: tail_from_s,
                to_s: tail_to_s,
                state: RadioState::Tail,
                watts: self.profile.watts(tail.power),
            });
        }
        self.merge_last();
    }

    /// Keeps the list short in a bulk transfer, where each frame only prolongs the active state.
    fn merge_last(&mut self) {
        if let [.., before, last] = &mut self.stretches[..]
            && before.state == last.state
            && before.to_s == last.from_s
        {
            before.to_s = last.to_s;
            self.stretches.pop();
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

    fn tail_carries(&self, from: Side, burst_bytes: u64) -> bool {
        let Some(tail) = &self.profile.radio.tail else { return false };
        let limit = match from {
            Side::Client => tail.carries_up,
            Side::Server => tail.carries_down,
        };
        limit.is_some_and(|limit| burst_bytes <= limit.0)
    }
}

#[cfg(test)]
mod tests {
    use super::RadioState::{Active, Promotion, Tail};
    use super::*;

    /// It takes 2 s at 3 W to wake, holds 4 W for 1 s, and has a tail of 8 s at 1 W.
    fn profile(of_tail: &str, of_radio: &str) -> Profile {
        let text = format!(
            "[radio]\npromotion = {{ time = '2 s', power = '3 W' }}\nactive = '4 W'\n\
             hold = '1 s'\ntail = {{ time = '8 s', power = '1 W'{of_tail} }}\n{of_radio}"
        );
        Profile::parse(&text, "test").unwrap()
    }

    fn sent(at_s: f64) -> Frame {
        Frame { at_s, bytes: 100, from: Side::Client, is_last: false }
    }

    fn run(profile: &Profile, frames: &[Frame]) -> Vec<Stretch> {
        let mut radio = RadioMachine::new(profile);
        for frame in frames {
            radio.frame(*frame);
        }
        radio.finish()
    }

    fn states(profile: &Profile, frames: &[Frame]) -> Vec<(RadioState, f64, f64)> {
        let stretches = run(profile, frames).into_iter();
        stretches.map(|stretch| (stretch.state, stretch.from_s, stretch.to_s)).collect()
    }

    #[test]
    fn a_lone_frame_costs_a_promotion_a_hold_and_a_tail() {
        let profile = profile("", "");
        let expected = [(Promotion, 8.0, 10.0), (Active, 10.0, 11.0), (Tail, 11.0, 19.0)];
        assert_eq!(states(&profile, &[sent(10.0)]), expected);
        let stretches = run(&profile, &[sent(10.0)]).into_iter();
        let joules: f64 = stretches.map(|it| it.watts * (it.to_s - it.from_s)).sum();
        assert_eq!(joules, 2.0 * 3.0 + 1.0 * 4.0 + 8.0 * 1.0);
    }

    #[test]
    fn a_frame_in_the_tail_cuts_it_short_and_needs_no_promotion() {
        let expected = [
            (Promotion, 8.0, 10.0),
            (Active, 10.0, 11.0),
            (Tail, 11.0, 15.0),
            (Active, 15.0, 16.0),
            (Tail, 16.0, 24.0),
        ];
        assert_eq!(states(&profile("", ""), &[sent(10.0), sent(15.0)]), expected);
    }

    #[test]
    fn frames_within_the_hold_keep_the_radio_active() {
        let stretches = run(&profile("", ""), &[sent(10.0), sent(10.5), sent(11.25)]);
        let active = stretches.iter().filter(|stretch| stretch.state == Active);
        assert_eq!(active.map(|it| it.to_s - it.from_s).sum::<f64>(), 1.25 + 1.0);
        assert_eq!(stretches.iter().filter(|stretch| stretch.state == Tail).count(), 1);
    }

    #[test]
    fn a_promotion_starts_no_earlier_than_the_tail_ends() {
        let states = states(&profile("", ""), &[sent(10.0), sent(19.5)]);
        assert_eq!(states[2..4], [(Tail, 11.0, 19.0), (Promotion, 19.0, 19.5)]);
    }

    #[test]
    fn early_release_drops_only_the_tail_that_nothing_follows() {
        let profile = profile("", "early_release = true");
        let expected = [
            (Promotion, 8.0, 10.0),
            (Active, 10.0, 11.0),
            (Tail, 11.0, 15.0),
            (Active, 15.0, 16.0),
        ];
        assert_eq!(states(&profile, &[sent(10.0), sent(15.0)]), expected);
        let closed = [Frame { is_last: true, ..sent(10.0) }, sent(15.0)];
        assert_eq!(states(&profile, &closed)[2], (Promotion, 13.0, 15.0));
    }

    #[test]
    fn a_tail_carries_a_burst_until_it_outgrows_the_buffer() {
        let profile = profile(", carries_up = '150 B'", "");
        assert_eq!(states(&profile, &[sent(10.0)]), [(Promotion, 8.0, 10.0), (Tail, 10.0, 18.0)]);
        let second_s = 10.0 + 1.0 / 64.0;
        let burst = states(&profile, &[sent(10.0), sent(second_s)]);
        assert_eq!(burst[1..3], [(Tail, 10.0, second_s), (Active, second_s, second_s + 1.0)]);
        let received = Frame { from: Side::Server, ..sent(10.0) };
        assert_eq!(states(&profile, &[received])[1], (Active, 10.0, 11.0));
    }

    #[test]
    fn a_frame_waits_only_for_an_idle_radio() {
        let profile = profile("", "");
        let mut radio = RadioMachine::new(&profile);
        assert_eq!(radio.ready_at(5.0), 7.0);
        radio.frame(sent(7.0));
        assert_eq!(radio.ready_at(15.0), 15.0);
        assert_eq!(radio.ready_at(17.0), 19.0);
        assert_eq!(radio.finish()[0].from_s, 5.0);
    }
}
