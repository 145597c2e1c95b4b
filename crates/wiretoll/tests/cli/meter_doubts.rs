//! Readings that cannot be right are told, with their share of the energy.

use serde_json::{Value, json};

use crate::common::*;
use crate::traces::{assert_warns, read, table_of};

/// A second at 1 kHz and 3 V: about 10 mA with noise, and `busy` for its middle fifth.
fn with_burst(header: &str, busy: impl Fn(f64) -> f64) -> Value {
    let row = |index: usize| {
        let noise = (index * 7919 % 101) as f64 / 100.0 - 0.5;
        format!("{index},{}", if (400..600).contains(&index) { busy(noise) } else { 10.0 + noise })
    };
    read(table_of(header, 1001, row), &["--voltage", "3"]).json()
}

const HEADER: &str = "Time (ms),Current (mA)";

#[test]
fn a_noisy_trace_and_a_square_wave_raise_no_doubt() {
    assert_eq!(with_burst(HEADER, |noise| 360.0 + 50.0 * noise)["warnings"], json!([]));
    let square =
        table_of(HEADER, 1000, |it| format!("{it},{}", if it / 100 == 5 { 50 } else { 1 }));
    assert_eq!(read(square, &["--voltage", "3"]).json()["warnings"], json!([]));
}

#[test]
fn readings_stuck_at_full_scale() {
    // 200 ms of 360 mA against 800 ms of 10 mA.
    let result = with_burst(HEADER, |_| 360.0);
    assert_warns(&result, "90% of the energy, 200 in all, are exactly 360 mA");
    assert_warns(&result, "full scale");
}

#[test]
fn readings_wrapped_below_zero() {
    // A counter that ends at 320 mA.
    let wrapped = |milliamps: f64| if milliamps > 320.0 { milliamps - 640.0 } else { milliamps };
    assert_warns(&with_burst(HEADER, |noise| wrapped(300.0 + 60.0 * noise)), "wrapped below zero");
}

#[test]
fn readings_beyond_the_meters_range() {
    let result = with_burst("Timestamp(ms),Current(uA)", |noise| 2e6 + noise);
    assert_warns(&result, "100% of the energy, 200 in all, are beyond the 1 A range");
}

#[test]
fn a_battery_that_charges_or_a_gauge_that_gives_milliamps() {
    let status = |index: usize| if index > 75 { "Charging" } else { "Discharging" };
    let log = |microamps: u32| {
        let header = "Time (s),current_now (uA),status";
        let text = table_of(header, 101, |index| format!("{index},{microamps},{}", status(index)));
        read(text, &["--voltage", "4"]).json()
    };
    assert_warns(
        &log(200_000),
        "25% of the energy, 25 in all, were taken while the battery was charging",
    );
    assert!(!log(200_000)["warnings"].to_string().contains("mA in the field"));
    assert_warns(&log(200), "mA in the field");
}

#[test]
fn a_study_tells_once_what_is_wrong_with_its_gauge() {
    if !has_kernel_lab() {
        return;
    }
    let scratch = Scratch::new();
    for (name, value) in [("status", "Full"), ("current_now", "-200"), ("voltage_now", "3900000")] {
        scratch.file(name, value);
    }
    let meter = format!("meter=power_supply:{}", scratch.path(""));
    let ran = scratch.run("repeats = 2\nsize = \"1 kB\"\nrest = \"0.1 s\"", &[&meter]).ok();
    for doubt in ["on its charger", "mA in the field"] {
        assert_eq!(ran.err.matches(doubt).count(), 1, "{}", ran.err);
    }
}

#[test]
fn glitches_on_a_marker_neither_split_a_wake_up_nor_make_one() {
    let is_high = |index: usize| ((200..700).contains(&index) && index % 100 != 50) || index == 900;
    let row = |index: usize| format!("{index},10,{}", u8::from(is_high(index)));
    let text = table_of("Time (ms),Current (mA),D0", 1000, row);
    let result = read(text, &["--voltage", "3", "--marker", "D0"]).json();
    let [wake_up] = &result["events"].as_array().unwrap()[..] else { panic!("{result}") };
    assert_near(float(&wake_up["duration_s"]), 0.5, 1e-9, "length");
    assert_warns(&result, "single sample 5 times");
}

#[test]
fn a_microamp_floor_gets_a_logarithmic_axis() {
    let scratch = Scratch::new();
    for (floor_ma, is_logarithmic) in [(0.005, true), (10.0, false)] {
        let row =
            |index: usize| format!("{index},{}", if index / 100 == 5 { 50.0 } else { floor_ma });
        let trace = scratch.file("t.csv", table_of(HEADER, 1000, row));
        wiretoll(&["power", &trace, "--voltage", "3", "--report", &scratch.path("t.html")]).ok();
        let page = std::fs::read_to_string(scratch.path("t.html")).unwrap();
        assert_eq!(page.contains("logarithmic scale"), is_logarithmic);
    }
}
