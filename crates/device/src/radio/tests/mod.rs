//! The machine, by arithmetic on round figures.

mod cellular;
mod generic;
mod wifi;

use wiretoll_phases::Side;

use crate::{Activity, Conditions, Frame, Profile, RadioMachine};

/// The profile in `text`, under settings like `sleep=off`.
fn under(text: &str, settings: &[&str]) -> Profile {
    let mut conditions = Conditions::default();
    for setting in settings {
        let (key, value) = setting.split_once('=').unwrap();
        conditions.stated.set(key, value).unwrap();
    }
    Profile::parse(text, "test").unwrap().under(conditions)
}

fn frame(from: Side, at_s: f64, bytes: u64) -> Frame {
    Frame { at_s, bytes, from, is_last: false }
}

fn after(profile: &Profile, frames: &[Frame]) -> RadioMachine {
    let mut machine = RadioMachine::new(profile.behaviour());
    for frame in frames {
        machine.frame(*frame);
    }
    machine
}

/// Each activity in turn, with its length in ms and its energy in mJ.
fn course(profile: &Profile, frames: &[Frame]) -> Vec<(Activity, i64, i64)> {
    let thousandths = |value: f64| (1000.0 * value).round() as i64;
    let stretches = after(profile, frames).finish();
    for [earlier, later] in stretches.array_windows() {
        assert!(earlier.to_s <= later.from_s + 1e-9, "{earlier:?} overlaps {later:?}");
    }
    let summary = |it: crate::Stretch| {
        let time_s = it.to_s - it.from_s;
        (it.activity, thousandths(time_s), thousandths(time_s * it.watts))
    };
    stretches.into_iter().map(summary).collect()
}

#[track_caller]
fn assert_near(got: f64, wanted: f64) {
    assert!((got - wanted).abs() <= 1e-6 * wanted.abs(), "{got} is not {wanted}");
}
