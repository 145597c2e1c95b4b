//! A wake-up is timed as well in a long trace as in a short one. A small resolution stands in for
//! hours of samples.

use std::fmt::Write;

use wiretoll_meter::{PowerSummary, Trace, TraceOptions};

const RESOLUTION: usize = 4096;

/// At 1 kHz and 1 V. The marker is high with the current.
fn summary(samples: usize, has_marker: bool, milliamps: impl Fn(usize) -> f64) -> PowerSummary {
    let mut text = String::from("Time (ms),Current (mA),D0\n");
    for index in 0..samples {
        let current = milliamps(index);
        writeln!(text, "{index},{current},{}", u8::from(current > 1.0)).unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let marker = if has_marker { Some("D0".into()) } else { None };
    let options = TraceOptions { voltage: Some(1.0), marker, ..TraceOptions::default() };
    Trace::read(file.path(), &options, RESOLUTION).unwrap().summary()
}

#[test]
fn ten_milliseconds_keep_their_length_and_their_energy() {
    let pulses = |index: usize| if (500..510).contains(&(index % 997)) { 10.0 } else { 0.01 };
    for (samples, has_marker) in [(2991, false), (299_100, false), (299_100, true)] {
        let summary = summary(samples, has_marker, pulses);
        assert_eq!(summary.events.len(), samples / 997);
        for wake_up in &summary.events {
            // The trapezoids rise and fall for one sample each.
            assert!((0.00999..0.01101).contains(&wake_up.duration_s), "{wake_up:?}");
            assert!((0.94e-4..1.01e-4).contains(&wake_up.energy_j), "{wake_up:?}");
        }
        if !has_marker {
            assert!((summary.idle_a.unwrap() / 1e-5 - 1.0).abs() < 0.01);
        }
    }
}

#[test]
fn a_wake_up_that_outlasts_several_parts_is_one() {
    for awake in [0..30_000, 50_000..80_000] {
        let summary =
            summary(200_000, false, |index| if awake.contains(&index) { 10.0 } else { 0.01 });
        let [wake_up] = summary.events[..] else { panic!("{:?}", summary.events) };
        assert!((wake_up.duration_s - 30.0).abs() < 0.002, "{wake_up:?}");
        assert!((wake_up.energy_j - 0.3).abs() < 1e-4, "{wake_up:?}");
    }
}
