//! A radio with only the four states.

use wiretoll_phases::Side;

use crate::RadioState::{self, Active, Promotion, Tail};
use crate::{Frame, Profile, RadioMachine, Stretch};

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
    let mut radio = RadioMachine::new(profile.behaviour());
    for frame in frames {
        radio.frame(*frame);
    }
    radio.finish()
}

fn states(profile: &Profile, frames: &[Frame]) -> Vec<(RadioState, f64, f64)> {
    let stretches = run(profile, frames).into_iter();
    stretches.map(|stretch| (stretch.state(), stretch.from_s, stretch.to_s)).collect()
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
    let active = stretches.iter().filter(|stretch| stretch.state() == Active);
    assert_eq!(active.map(|it| it.to_s - it.from_s).sum::<f64>(), 1.25 + 1.0);
    assert_eq!(stretches.iter().filter(|stretch| stretch.state() == Tail).count(), 1);
}

#[test]
fn a_promotion_starts_no_earlier_than_the_tail_ends() {
    let states = states(&profile("", ""), &[sent(10.0), sent(19.5)]);
    assert_eq!(states[2..4], [(Tail, 11.0, 19.0), (Promotion, 19.0, 19.5)]);
}

#[test]
fn early_release_drops_only_the_tail_that_nothing_follows() {
    let profile = profile("", "early_release = true");
    let expected =
        [(Promotion, 8.0, 10.0), (Active, 10.0, 11.0), (Tail, 11.0, 15.0), (Active, 15.0, 16.0)];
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
    let mut radio = RadioMachine::new(profile.behaviour());
    assert_eq!(radio.ready_at(sent(5.0)), Some(7.0));
    radio.frame(sent(7.0));
    assert_eq!(radio.ready_at(sent(15.0)), Some(15.0));
    assert_eq!(radio.ready_at(sent(17.0)), Some(19.0));
    assert_eq!(radio.finish()[0].from_s, 5.0);
}
