//! Joules for each phase: against simulated meters whose answers are known, and from profiles.

use std::fmt::Write;
use std::ops::Range;

use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::common::*;

const RATE: f64 = 5000.0;
const FLOOR_W: f64 = 0.05;
/// A 2 ms beacon of 250 mW in every 102.4 ms.
const IDLE_W: f64 = FLOOR_W + 0.25 * 2.0 / 102.4;

const SOURCE_PORT: Range<usize> = 34..36;
const DESTINATION_PORT: Range<usize> = 36..38;
const BARE_ACK_LEN: usize = 66;

type Frames = Vec<(f64, Vec<u8>)>;

/// A real TLS transfer at each of these times, slowed to a watch's pace, with a client that
/// computes for 128 ms in its handshake.
fn transfers(starts: &[f64]) -> Frames {
    let original = read_pcap(&fixture("phases/tls12-20kB.pcap"));
    let (_, syn) = &original[0];
    let port = syn[SOURCE_PORT].to_vec();
    let is_from_client = |frame: &[u8]| frame[SOURCE_PORT] == port;
    let mut flights = original
        .iter()
        .enumerate()
        .filter(|(_, (_, frame))| is_from_client(frame) && frame.len() > BARE_ACK_LEN);
    let (reply, _) = flights.nth(1).unwrap();
    let mut frames = Vec::new();
    for (number, start) in starts.iter().enumerate() {
        let mut time = *start;
        for (index, (_, frame)) in original.iter().enumerate() {
            let mut frame = frame.clone();
            let own_port = if is_from_client(&frame) { SOURCE_PORT } else { DESTINATION_PORT };
            let low_byte = &mut frame[own_port.end - 1];
            *low_byte = low_byte.wrapping_add(number as u8);
            frames.push((time, frame));
            time += if index + 1 == reply {
                0.128
            } else {
                0.004 + 0.003 * ((index * 7 + number) % 5) as f64
            };
        }
    }
    frames
}

#[derive(Clone, Copy)]
struct Device {
    hold_s: f64,
    startup_s: f64,
    /// Each phase has a power of its own, as in the smartwatch study.
    by_phase: bool,
}

const RADIO: Device = Device { hold_s: 0.02, startup_s: 0.0, by_phase: false };

/// The power above idle, in steps of 0.1 ms from 1 s before the capture to 1 s after it.
struct Truth {
    watts: Vec<f64>,
}

impl Truth {
    fn new(device: Device, frames: &Frames, analysis: &Value) -> Self {
        let (end_s, _) = frames.last().unwrap();
        let mut truth = Self { watts: vec![0.0; ((end_s + 2.0) * 1e4) as usize] };
        for (from, length, watts) in [
            (-device.startup_s, device.startup_s, 0.12),
            (0.0, device.hold_s + 0.2, 0.2),
            (0.0, device.hold_s, 0.5),
        ] {
            for (time, _) in frames {
                truth.set(time + from, length, watts);
            }
        }
        if !device.by_phase {
            return truth;
        }
        for connection in connections(analysis) {
            for (phase, watts) in PHASES.iter().zip([0.3, 0.405, 0.53, 0.3, 0.3]) {
                truth.set(
                    float(&connection["phases"][phase]["start_s"]),
                    float(&connection["phases"][phase]["duration_s"]),
                    watts,
                );
            }
        }
        truth
    }

    fn range(from: f64, length: f64) -> Range<usize> {
        ((from + 1.0) * 1e4).round() as usize..((from + length + 1.0) * 1e4).round() as usize
    }

    fn set(&mut self, from: f64, length: f64, watts: f64) {
        self.watts[Self::range(from, length)].fill(watts);
    }

    fn joules(&self, from: f64, length: f64) -> f64 {
        self.watts[Self::range(from, length)].iter().sum::<f64>() / 1e4
    }

    fn total(&self) -> f64 {
        self.watts.iter().sum::<f64>() / 1e4
    }

    fn trace(&self, offset: f64, drift: f64, rate: f64) -> String {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(offset.to_bits());
        let mut text = String::from("Time (s),Current (mA),Voltage (V)\n");
        for index in 0..((offset + self.watts.len() as f64 / 1e4 + 3.0) * rate) as usize {
            let time = index as f64 / rate;
            let at = ((time - offset) / (1.0 + drift) + 1.0) * 1e4;
            let active =
                if at < 0.0 { 0.0 } else { self.watts.get(at as usize).copied().unwrap_or(0.0) };
            let noise: f64 = (0..4).map(|_| random.random_range(-0.017..0.017)).sum();
            let watts = FLOOR_W + active + noise + if time % 0.1024 < 0.002 { 0.25 } else { 0.0 };
            writeln!(text, "{time:.4},{:.3},4", watts * 250.0).unwrap();
        }
        text
    }
}

/// Writes a capture and its trace under this name.
fn simulate(
    scratch: &Scratch,
    name: &str,
    device: Device,
    starts: &[f64],
    offset: f64,
) -> (String, String, Truth) {
    let frames = transfers(starts);
    let capture = scratch.file(&format!("{name}.pcap"), write_pcap(&frames));
    let truth = Truth::new(device, &frames, &analyze(&capture, &[]));
    (capture, scratch.file(&format!("{name}.csv"), truth.trace(offset, 0.0, RATE)), truth)
}

#[track_caller]
fn check_energy_sums(result: &Value) {
    let phases: f64 = connections(result)
        .iter()
        .flat_map(|connection| PHASES.map(|phase| float(&connection["phases"][phase]["energy_j"])))
        .sum();
    let around: f64 =
        ["startup_j", "tail_j", "other_j"].iter().map(|part| float(&result["energy"][part])).sum();
    assert_near(phases + around, float(&result["energy"]["net_j"]), 1e-9, "sum");
}

const MANY: [f64; 6] = [0.0, 1.7, 4.1, 5.2, 9.4, 11.0];

#[test]
fn a_trace_is_aligned_and_each_phase_gets_its_joules() {
    let devices = [
        RADIO,
        Device { hold_s: 0.15, ..RADIO },
        Device { startup_s: 0.08, ..RADIO },
        Device { hold_s: 0.0, startup_s: 0.1, by_phase: true },
    ];
    for (number, device) in devices.into_iter().enumerate() {
        for starts in [&[0.0][..], &MANY] {
            let scratch = Scratch::new();
            let offset = 2.3402 + 1.137 * number as f64;
            let (capture, trace, truth) = simulate(&scratch, "run", device, starts, offset);
            let result = analyze(capture, &["--power", &trace]);
            let what = format!("device {number}, {} bursts", starts.len());
            let energy = &result["energy"];
            assert!((float(&energy["offset_s"]) - offset).abs() < 0.005, "{what}: {energy}");
            assert_near(float(&energy["net_j"]), truth.total(), 0.03, &what);
            assert_near(float(&energy["idle_w"]), IDLE_W, 0.01, &what);
            for phase in
                ["handshake", "data"].map(|phase| &result["connections"][0]["phases"][phase])
            {
                assert_near(
                    float(&phase["energy_j"]),
                    truth.joules(float(&phase["start_s"]), float(&phase["duration_s"])),
                    0.05,
                    &what,
                );
            }
            let steps: f64 = result["connections"][0]["handshake"]["messages"]
                .as_array()
                .unwrap()
                .iter()
                .map(|message| float(&message["energy_j"]))
                .sum();
            assert_near(
                steps,
                float(&result["connections"][0]["phases"]["handshake"]["energy_j"]),
                1e-9,
                &what,
            );
            check_energy_sums(&result);
        }
    }
}

#[test]
fn a_trace_of_something_else_or_of_many_alike_is_refused() {
    let scratch = Scratch::new();
    let (capture, ..) = simulate(&scratch, "many", RADIO, &MANY, 3.0);
    let (_, other, _) = simulate(&scratch, "other", RADIO, &[0.0, 0.9, 3.0, 6.5, 7.6, 13.3], 3.0);
    wiretoll(&["analyze", &capture, "--power", &other])
        .fails(2, &["other.csv", "no offset fits", "--power-offset"]);
    let (single, ..) = simulate(&scratch, "single", RADIO, &[0.0], 3.0);
    let (_, alike, _) = simulate(&scratch, "alike", RADIO, &[0.0, 3.0, 6.0, 9.0, 12.0, 15.0], 3.0);
    wiretoll(&["analyze", &single, "--power", &alike])
        .fails(2, &["fit equally well", "--power-offset"]);
    assert_eq!(
        analyze(&single, &["--power", &alike, "--power-offset", "3"])["energy"]["offset_s"],
        3.0
    );

    // A wall clock that is half a second off still tells the bursts apart.
    let mut stamped = String::from("Time (s),Current (mA),Voltage (V)\n");
    for line in std::fs::read_to_string(&alike).unwrap().lines().skip(1) {
        let (time, rest) = line.split_once(',').unwrap();
        let epoch_s = time.parse::<f64>().unwrap() + 1_700_000_000.0 - 3.5;
        writeln!(stamped, "{epoch_s:.4},{rest}").unwrap();
    }
    let energy = &analyze(&single, &["--power", &scratch.file("stamped.csv", stamped)])["energy"];
    assert!(
        (float(&energy["offset_s"]) - 3.0).abs() < 0.005
            && energy["alignment"]["method"] == "wall_clock",
        "{energy}"
    );
}

#[test]
fn a_larger_unrelated_event_is_not_taken_for_a_lone_burst() {
    let scratch = Scratch::new();
    let (capture, _, mut truth) =
        simulate(&scratch, "run", Device { hold_s: 0.15, ..RADIO }, &[0.0], 3.0);
    truth.watts.extend([[0.0; 20_000], [2.0; 20_000]].concat()[..29_000].iter());
    let ran = wiretoll(&[
        "analyze",
        &capture,
        "--json",
        "--power",
        &scratch.file("trace.csv", truth.trace(3.0, 0.0, RATE)),
    ]);
    if ran.code == 0 {
        assert_near(float(&ran.json()["energy"]["offset_s"]), 3.0, 0.002, "offset");
    } else {
        ran.fails(2, &["fit equally well"]);
    }
}

#[test]
fn beacons_stay_idle_beside_a_radio_that_wakes_only_for_each_packet() {
    let scratch = Scratch::new();
    let frames = transfers(&MANY);
    let mut truth = Truth { watts: vec![0.0; 140_000] };
    for (time, _) in &frames {
        truth.set(*time, 0.002, 0.6);
    }
    let trace = scratch.file("trace.csv", truth.trace(3.0, 0.0, RATE));
    let energy =
        &analyze(scratch.file("run.pcap", write_pcap(&frames)), &["--power", &trace])["energy"];
    assert_near(float(&energy["idle_w"]), IDLE_W, 0.01, "idle");
    assert_near(float(&energy["net_j"]), truth.total(), 0.03, "net");
}

#[test]
fn bursts_49_s_apart_are_not_bursts_300_s_apart() {
    let scratch = Scratch::new();
    let every = |period: f64, count: u32| {
        transfers(&(0..count).map(|index| period * f64::from(index)).collect::<Vec<_>>())
    };
    let trace = scratch.file(
        "trace.csv",
        Truth::new(RADIO, &every(49.0, 20), &serde_json::json!({"connections": []}))
            .trace(5.0, 0.0, 200.0),
    );
    wiretoll(&[
        "analyze",
        &scratch.file("run.pcap", write_pcap(&every(300.0, 4))),
        "--power",
        &trace,
    ])
    .fails(2, &["no offset fits"]);
}

#[test]
fn a_meter_that_drifts_over_an_hour_is_followed() {
    let scratch = Scratch::new();
    let frames = transfers(
        &(0..24).map(|index| f64::from(index * 155 + index * index % 17 * 3)).collect::<Vec<_>>(),
    );
    let capture = scratch.file("run.pcap", write_pcap(&frames));
    let truth = Truth::new(RADIO, &frames, &analyze(&capture, &[]));
    let energy = &analyze(
        &capture,
        &["--power", &scratch.file("trace.csv", truth.trace(7.25, 50e-6, 500.0))],
    )["energy"];
    assert_near(float(&energy["alignment"]["drift_ppm"]), 50.0, 0.05, "drift");
    assert!((float(&energy["offset_s"]) - 7.25).abs() < 0.005, "{energy}");
}

#[test]
fn a_profile_fitted_to_one_capture_predicts_another() {
    for device in [
        RADIO,
        Device { startup_s: 0.08, hold_s: 0.05, by_phase: false },
        Device { hold_s: 0.0, startup_s: 0.0, by_phase: true },
    ] {
        let scratch = Scratch::new();
        let (capture, trace, _) = simulate(&scratch, "first", device, &[0.0], 2.5);
        let fitted = wiretoll(&[
            "calibrate",
            &capture,
            "--power",
            &trace,
            "-o",
            &scratch.path("board.toml"),
            "--json",
        ])
        .json();
        assert!(
            (float(&fitted["hold_s"]) - device.hold_s).abs() < 0.005
                && float(&fitted["error"]).abs() < 0.03,
            "{fitted}"
        );
        assert_near(float(&fitted["tail_s"]), 0.2, 0.05, "tail");
        let (other, _, truth) = simulate(&scratch, "second", device, &[0.0, 0.62, 3.0, 7.0], 2.5);
        let result = analyze(other, &["--device", &scratch.path("board.toml")]);
        assert_near(float(&result["energy"]["net_j"]), truth.total(), 0.05, "prediction");
        check_energy_sums(&result);
    }
}

/// The frames and the certificates are as tshark lists them, and the device's figures are made up.
#[test]
fn a_handshake_costs_its_time_its_bytes_and_its_public_key_work() {
    let scratch = Scratch::new();
    let profile = scratch.file(
        "board.toml",
        "[radio]
         active = '100 mW'
         hold = '50 ms'
         transmit = { power = '200 mW', rate = '1 Mbit/s' }
         receive = { power = '100 mW', rate = '2 Mbit/s' }
         [cpu]
         library = 'none'
         power = '50 mW'
         operations.rsa_public = { rsa-2048 = '10 ms', rsa-4096 = '35 ms' }
         operations.scalar_mult = { secp384r1 = '300 ms' }",
    );
    let mut frames = read_pcap(&fixture("phases/tls12-20kB.pcap"));
    for (index, (time, _)) in frames.iter_mut().enumerate() {
        *time = 0.01 * index as f64;
    }

    // From TCP's last ACK, frame 3, to the server's Finished, frame 15, the hold never runs out.
    let active_j = 0.1 * 12.0 * 0.01;
    let bytes_up = 260.0 + 4.0 * 66.0 + 224.0;
    let bytes_down = 66.0 + 2.0 * 1514.0 + 1266.0 + 364.0 + 117.0;
    let airtime_j = 0.2 * 8.0 * bytes_up / 1e6 + 0.1 * 8.0 * bytes_down / 2e6;
    // Koschuch et al. count two scalar multiplications for an ECDHE client. It checks the RSA-2048
    // signature on the server's share, and an RSA-4096 one on each certificate below the root.
    let computing_j = 0.05 * (2.0 * 0.3 + 0.01 + 2.0 * 0.035);

    let result = analyze(scratch.file("run.pcap", write_pcap(&frames)), &["--device", &profile]);
    let handshake_j = float(&result["connections"][0]["phases"]["handshake"]["energy_j"]);
    assert_near(handshake_j, active_j + airtime_j + computing_j, 1e-9, "handshake");
}

#[test]
fn radio_states_last_as_long_as_in_energybox() {
    let Some(folder) = shared("power/energybox") else { return };
    let scratch = Scratch::new();
    let wifi =
        scratch.file("wifi.toml", "[radio]\nidle = '30 mW'\nactive = '220 mW'\nhold = '220 ms'");
    for (oracle, device, states) in [
        ("wifi", &wifi[..], &[("0", "idle"), ("2", "active")][..]),
        ("3g", "3g-phone", &[("0", "idle"), ("1", "tail"), ("3", "active")]),
    ] {
        let text =
            std::fs::read_to_string(folder.join(format!("energybox_test1_{oracle}.csv"))).unwrap();
        let rows: Vec<_> = text
            .lines()
            .map(|line| line.split_once(',').unwrap())
            .map(|(state, time)| (state, time.trim().parse::<f64>().unwrap()))
            .collect();
        let result = analyze(
            folder.join("energybox_test1.pcap"),
            &["--device", device, "--client", "90.235.80.224"],
        );
        for (code, state) in states {
            let expected: f64 = rows
                .array_windows()
                .filter(|[(state, _), _]| state == code)
                .map(|[(_, from), (_, to)]| to - from)
                .sum();
            assert_near(
                float(&result["energy"]["radio_s"][state]),
                expected,
                0.05,
                &format!("{oracle} {state}: {}", result["energy"]["radio_s"]),
            );
        }
        check_energy_sums(&result);
    }
}

#[test]
fn a_study_sweeps_a_profile_s_figure_and_a_report_prices_other_devices() {
    let scratch = Scratch::new();
    let board = scratch.file(
        "board.toml",
        "[radio]
         voltage = '3.7 V'
         active = '45 mA'
         hold = '100 ms'
         tail = { time = '5 s', power = '4 mA' }",
    );
    let study = format!(
        "repeats = 1\nsecurity = 'tls'\ndevice = '{board}'\n\
         profile.radio.tail.time = ['1 s', '11 s']"
    );
    scratch.run(&study, &[]).ok();
    for trial in scratch.trials() {
        let tail_s = if trial["params"]["profile.radio.tail.time"] == "1 s" { 1.0 } else { 11.0 };
        assert_near(
            float(&trial["energy"]["tail_j"]),
            3.7 * (0.045 * 0.1 + 0.004 * tail_s),
            1e-6,
            "tail",
        );
    }
    let shown =
        wiretoll(&["report", &scratch.path("out"), "--device", "esp32", "--device", "lte-phone"])
            .ok()
            .prose();
    assert!(
        ["esp32", "lte-phone", "battery*", "It assumes"].iter().all(|part| shown.contains(part)),
        "{shown}"
    );
}

#[test]
fn a_live_meter_gives_each_trial_its_trace() {
    let scratch = Scratch::new();
    scratch.file("curr1_input", "500\n");
    scratch.file("in1_input", "3000\n");
    let meters = format!(
        "meter = ['hwmon:{}', 'while :; do echo 500 mA 3 V; sleep 0.002; done']",
        scratch.path("")
    );
    scratch.run(&format!("repeats = 1\nrest = '200 ms'\n{meters}"), &[]).ok();
    for trial in scratch.trials() {
        assert!(
            trial["energy"]["source"] == "meter"
                && trial["basis"]["energy_j"].is_null()
                && float(&trial["energy_j"]).abs() < 1e-6
        );
        let trace = scratch.path(&format!("out/{}", trial["trace"].as_str().unwrap()));
        assert_near(
            float(&wiretoll(&["power", &trace, "--json"]).json()["mean_power_w"]),
            1.5,
            1e-9,
            "power",
        );
    }
    Scratch::new().run("repeats = 1\nmeter = 'true'", &[]).fails(1, &["printed no sample"]);
    Scratch::new().run("repeats = 1\nmeter = 'hwmon:absent'", &[]).fails(3, &["/sys/class/hwmon"]);
}
