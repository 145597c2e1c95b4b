//! Captures whose clock was set or wrapped, and gaps that only look so.

use serde_json::Value;

use crate::common::*;
use crate::segments::*;

const NOW_S: f64 = 1_790_000_000.0;
const DAY_S: f64 = 86_400.0;
const MICROSECONDS_WRAP_S: f64 = 4_294.967_296;

/// Analyses the frames with each time turned into a stamp, in seconds since 1970.
fn stamped(frames: &Frames, stamp: impl Fn(f64) -> f64, flags: &[&str]) -> Value {
    let mut file = write_pcap(&[]);
    for (time_s, frame) in frames {
        let micros = (stamp(*time_s) * 1e6).round() as u64;
        let len = frame.len() as u32;
        let header = [(micros / 1_000_000) as u32, (micros % 1_000_000) as u32, len, len];
        file.extend(header.map(u32::to_le_bytes).as_flattened());
        file.extend(frame);
    }
    analyze(Scratch::new().file("stamped.pcap", file), flags)
}

fn reports(count: usize, pause_s: f64) -> Wire {
    let mut wire = Wire::opened(7000);
    for _ in 0..count {
        wire.wait(pause_s).send(UP, b"report").send(DOWN, b"thanks").ack(UP);
    }
    wire
}

#[track_caller]
fn check(result: &Value, duration_s: f64, words: &str) {
    let got_s = float(&result["capture"]["duration_s"]);
    assert!((got_s - duration_s).abs() < 0.011, "{got_s} s, not {duration_s} s");
    let warnings = result["warnings"].to_string();
    assert_eq!(warnings.contains("clock"), !words.is_empty(), "{warnings}");
    assert!(warnings.contains(words), "{warnings}");
}

fn last_s(wire: &Wire) -> f64 {
    wire.frames.last().unwrap().0
}

#[test]
fn the_recorded_devices_last_as_long_as_they_ran() {
    // 0.1 s of SNTP and 0.618 s of TCP, with a pause between them that nothing shows.
    check(&analyze(fixture("streams/clock-set-by-sntp.pcap"), &[]), 0.718, "set forward");
    check(&analyze(fixture("streams/clock-wraps.pcap"), &[]), 7201.45, "wrapped 1 time");
}

#[test]
fn a_counter_that_wraps_changes_neither_phases_nor_energy() {
    let flags = ["--device", "nrf9160"];
    let counters = [
        (MICROSECONDS_WRAP_S, 900.0, NOW_S),
        (MICROSECONDS_WRAP_S, 3600.0, 0.0),
        (1000.0 * MICROSECONDS_WRAP_S, 7.0 * DAY_S, NOW_S),
        (1000.0 * MICROSECONDS_WRAP_S, 7.0 * DAY_S, 0.0),
        (512.0, 100.0, 0.0),
    ];
    for (period_s, pause_s, epoch_s) in counters {
        let wire = reports(12, pause_s);
        let steady = stamped(&wire.frames, |time_s| NOW_S + time_s, &flags);
        let wrapped = stamped(&wire.frames, |time_s| epoch_s + (time_s + 5.0) % period_s, &flags);
        check(&wrapped, last_s(&wire), "wrapped");
        for figure in ["/energy/net_j", "/connections/0/phases/idle/duration_s"] {
            let [got, wanted] = [&wrapped, &steady].map(|it| float(it.pointer(figure).unwrap()));
            assert_near(got, wanted, 1e-4, figure);
        }
    }
}

#[test]
fn a_clock_that_is_set_within_a_connection_is_followed() {
    let wire = reports(4, 60.0);
    // Between the second report and its answer.
    let set_at_s = wire.frames[7].0;
    for (before_s, after_s, words) in [
        (NOW_S, NOW_S - 30.0, "set back"),
        (NOW_S, NOW_S - 3600.0, "set back"),
        (NOW_S, NOW_S - 3000.0, "set back"),
        (NOW_S, 0.0, "set back"),
        (0.0, NOW_S, "set forward"),
        (NOW_S - 400.0 * DAY_S, NOW_S, "set forward"),
    ] {
        let stamp = |time_s| time_s + if time_s < set_at_s { before_s } else { after_s };
        check(&stamped(&wire.frames, stamp, &[]), last_s(&wire), words);
    }
}

#[test]
fn a_time_server_s_answer_gives_the_pause_too() {
    const FROM_1900_TO_1970_S: f64 = 2_208_988_800.0;
    let mut answer = vec![0x24; 40];
    answer.extend((((NOW_S + FROM_1900_TO_1970_S) as u64) << 32).to_be_bytes());
    let mut wire = Wire::joined(7000);
    wire.datagram(UP, 123, &[0x23; 48]).datagram(DOWN, 123, &answer).wait(20.0).open();
    for (error_s, words) in [(NOW_S - 5.0, "forward"), (7200.0, "forward"), (-600.0, "back")] {
        let stamp = |time_s| NOW_S + time_s - 0.01 - if time_s < 1.0 { error_s } else { 0.0 };
        let result = stamped(&wire.frames, stamp, &[]);
        check(&result, last_s(&wire), words);
        assert!(!result["warnings"].to_string().contains("missing"));
    }
    // The clock was right, and the device then slept.
    let stamp = |time_s| NOW_S + time_s + if time_s < 1.0 { 0.0 } else { 90.0 * DAY_S };
    check(&stamped(&wire.frames, stamp, &[]), last_s(&wire) + 90.0 * DAY_S, "");
}

#[test]
fn long_sleeps_and_merged_captures_keep_their_gaps() {
    let sleeper = reports(3, 400.0 * DAY_S);
    check(&stamped(&sleeper.frames, |time_s| 1.2e9 + time_s, &[]), last_s(&sleeper), "");

    // The first of two merged files counted from zero, on other hosts.
    let mut merged = reports(1, 1.0);
    merged.hosts = [20, 21];
    merged.wait(NOW_S).open();
    check(&stamped(&merged.frames, |time_s| time_s, &[]), last_s(&merged), "");

    // A device in PSM acknowledges, hours later, what the network had kept for it.
    let mut held = reports(1, 1.0);
    let next = held.next;
    held.send(DOWN, b"wake up").wait(1.0).next = next;
    held.send(DOWN, b"wake up").wait(7200.0).ack(UP);
    check(&stamped(&held.frames, |time_s| NOW_S + time_s, &[]), last_s(&held), "");

    let mut swapped = reports(2, 60.0);
    swapped.frames.swap(5, 6);
    check(&stamped(&swapped.frames, |time_s| NOW_S + time_s, &[]), last_s(&swapped), "reordercap");
}
