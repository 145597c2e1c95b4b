//! Battery life, and the drains that only a meter's trace shows.

use std::fmt::Write;
use std::ops::Range;

use serde_json::Value;

use crate::common::*;
use crate::drains::{Figure, Seen, advise, confirm, finding, ids};

const VOLTS: f64 = 3.7;
const METER: [&str; 4] = ["--voltage", "3.7", "--battery", "1000mAh"];
const BATTERY_C: f64 = 3600.0;
const REPORT: &str = "device = 'nrf9160'; link = 'lte-m'; protocol = 'mqtt'; security = 'tls'; \
                      workload = 'post'; size = '120 B'";
/// The trace's time at the first packet.
const OFFSET_S: f64 = 60.0;

/// A modem that wakes for 1 s, is active after each packet, stays connected for 8 s, and pages.
struct Modem {
    packets_s: Vec<f64>,
    floor_a: f64,
    /// In the capture's time.
    loads: Vec<(Range<f64>, f64)>,
}

impl Modem {
    fn carrying(seen: &Seen) -> Self {
        let times = tshark(&seen.capture, "", &["frame.time_relative"]);
        let packets_s = times.iter().map(|row| row[0].parse().unwrap()).collect();
        Self { packets_s, floor_a: 4e-6, loads: Vec::new() }
    }

    fn amps(&self, time_s: f64) -> f64 {
        let next = self.packets_s.partition_point(|at_s| *at_s <= time_s);
        let since_s = self.packets_s[..next].last().map_or(f64::MAX, |at_s| time_s - at_s);
        let is_due = self.packets_s.get(next).is_some_and(|at_s| at_s - time_s < 1.0);
        let radio_a = match since_s {
            ..0.06 => 0.05,
            ..8.0 if time_s % 0.32 < 0.04 => 0.03,
            ..8.0 => 0.0005,
            _ if is_due => 0.02,
            ..20.0 if time_s % 1.28 < 0.016 => 0.025,
            _ => 0.0,
        };
        let loads = self.loads.iter().filter(|(during, _)| during.contains(&time_s));
        self.floor_a + radio_a + loads.map(|(_, amps)| amps).sum::<f64>()
    }

    /// Returns the file, and the charge above the floor.
    fn trace(&self, scratch: &Scratch) -> (String, f64) {
        const STEP_S: f64 = 0.002;
        let mut text = String::from("Time (s),Current (A)\n");
        let mut charge_c = 0.0;
        for step in 0..((self.packets_s.last().unwrap() + 2.0 * OFFSET_S) / STEP_S) as u32 {
            let time_s = f64::from(step) * STEP_S;
            let amps = self.amps(time_s - OFFSET_S);
            charge_c += (amps - self.floor_a) * STEP_S;
            writeln!(text, "{time_s:.3},{amps:.7}").unwrap();
        }
        (scratch.file("trace.csv", text), charge_c)
    }

    fn advice(&self, seen: &Seen, every: &str) -> (Value, f64) {
        let scratch = Scratch::new();
        let (trace, charge_c) = self.trace(&scratch);
        let flags = [&["--power", &trace, "--every", every], &METER[..]].concat();
        (advise(&seen.capture, &flags), charge_c)
    }

    fn days(&self, charge_c: f64, every_s: f64) -> f64 {
        BATTERY_C / (charge_c / every_s + self.floor_a) / 86_400.0
    }
}

#[test]
fn a_trace_of_one_period_gives_that_period_s_days() {
    let mut modem = Modem::carrying(&Seen::of(&[REPORT]));
    // Alone, and after a satellite fix that is a wake-up of its own.
    for (loads, wake_ups) in [(vec![], 1), (vec![(-45.0..-15.0, 0.04)], 2)] {
        modem.loads = loads;
        let scratch = Scratch::new();
        let (trace, charge_c) = modem.trace(&scratch);
        let flags = [&["power", &trace, "--json", "--every", "15min"], &METER[..]].concat();
        let result = wiretoll(&flags).json();
        assert_eq!(result["events"].as_array().unwrap().len(), wake_ups);
        assert_near(float(&result["idle_a"]), modem.floor_a, 0.02, "the floor");
        assert_near(float(&result["battery"]["days"]), modem.days(charge_c, 900.0), 0.02, "days");
    }
}

#[test]
fn a_high_floor_is_found_and_a_low_one_is_not() {
    let seen = Seen::of(&[REPORT]);
    let mut modem = Modem::carrying(&seen);
    let (healthy, charge_c) = modem.advice(&seen, "15min");
    assert_eq!(ids(&healthy), [""; 0]);
    assert_near(
        float(&healthy["before"]["battery_days"]),
        modem.days(charge_c, 900.0),
        0.06,
        "days",
    );

    modem.floor_a = 500e-6;
    let (advice, _) = modem.advice(&seen, "15min");
    assert_eq!(ids(&advice), ["sleep-floor"]);
    let found = &advice["findings"][0];
    let saved_c = 490e-6 * 900.0;
    assert_near(float(&found["saves"]["energy_j"]), saved_c * VOLTS, 0.02, "the saving");
    assert_near(float(&found["share"]), saved_c / (charge_c + 500e-6 * 900.0), 0.03, "the share");
    confirm(found, &[Figure::TotalEnergy]);
}

#[test]
fn work_without_traffic_is_not_blamed_on_keep_alives() {
    let seen = Seen::of(&[REPORT, "requests = 2; interval = '200 s'; keep_alive = '30 s'"]);
    let mut modem = Modem::carrying(&seen);
    let pings_j = |advice: &Value| float(&finding(advice, "keep-alives")["saves"]["energy_j"]);
    let (plain, _) = modem.advice(&seen, "10min");
    assert_eq!(ids(&plain), ["keep-alives"]);

    // Across a ping, between two, up to the first packet, and well after the last.
    for (during, amps) in
        [(75.0..110.0, 0.044), (105.0..115.0, 0.03), (-35.0..-1.0, 0.044), (230.0..250.0, 0.01)]
    {
        let what = format!("{during:?}");
        let work_j = (during.end - during.start) * amps * VOLTS;
        modem.loads = vec![(during.clone(), amps)];
        let (advice, charge_c) = modem.advice(&seen, "10min");
        let found = finding(&advice, "no-traffic");
        assert_near(float(&found["saves"]["energy_j"]), work_j, 0.05, &what);
        assert!((float(&found["evidence_s"][0]) - during.start).abs() < 0.5, "{what}");
        assert_near(pings_j(&advice), pings_j(&plain), 0.1, &what);
        let days = float(&advice["before"]["battery_days"]);
        assert_near(days, modem.days(charge_c, 600.0), 0.05, &what);
        confirm(found, &[Figure::TotalEnergy]);
    }
}

#[test]
fn the_battery_flag_replaces_a_device_s_own() {
    let capture = fixture("handshakes/tls13-full.pcap");
    let scratch = Scratch::new();
    let list = scratch.file("list.csv", format!("case,capture\none,{capture}\n"));
    // The profile's own has 2,000 mAh at 3.7 V.
    let figures = |battery: &[&str], folder: &str| {
        let flags = [&["--device", "nrf9160"], battery].concat();
        let every = [&flags[..], &["--every", "1h"]].concat();
        let out = scratch.path(folder);
        wiretoll(&[&["import", &list, "-o", &out], &flags[..]].concat()).ok();
        let compare = ["compare", &capture, &capture, "--json"];
        let imported = &json_lines(format!("{out}/trials.jsonl"))[0];
        let figures = [
            float(&advise(&capture, &every)["before"]["battery_days"]),
            float(&advise(&out, &every)["ranking"][0]["outlook"]["battery_days"]),
            1.0 / float(&analyze(&capture, &flags)["energy"]["battery_percent"]),
            1.0 / float(&imported["energy"]["battery_percent"]),
        ];
        (figures, wiretoll(&[&compare[..], &flags[..]].concat()).ok().out)
    };
    let (own, compared) = figures(&[], "own");
    for (battery, folder) in [("1000mAh", "charge"), ("3.7Wh", "energy")] {
        let (halved, compared_halved) = figures(&["--battery", battery], folder);
        for (halved, own) in halved.into_iter().zip(own) {
            assert_near(halved, own / 2.0, 1e-6, battery);
        }
        assert_ne!(compared, compared_halved);
    }
}

#[test]
fn a_month_s_data_is_ip_bytes_and_each_range_holds_its_estimate() {
    let seen = Seen::of(&[REPORT, "link = 'nb-iot'; rate = '2 kbit/s'; rtt = '5 s'"]);
    let lengths = tshark(&seen.capture, "", &["ip.len"]);
    let ip_bytes: f64 = lengths.iter().map(|row| row[0].parse::<f64>().unwrap()).sum();
    let flags = ["--device", "nrf9160-nb-iot", "--every", "1h"];
    let advice = advise(&seen.capture, &flags);
    let ranked = advise(seen.capture.ancestors().nth(2).unwrap(), &flags);
    let mut outlooks = vec![&advice["before"], &ranked["ranking"][0]["outlook"]];
    for outlook in &outlooks {
        assert_near(float(&outlook["bytes_per_month"]), ip_bytes * 24.0 * 30.0, 1e-9, "bytes");
    }
    outlooks.push(&finding(&advice, "retransmissions")["after"]);
    for outlook in outlooks {
        let days = ["battery_days_low", "battery_days", "battery_days_high"];
        assert!(days.map(|key| float(&outlook[key])).is_sorted(), "{outlook}");
    }
}
