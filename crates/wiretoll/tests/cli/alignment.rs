//! A trace is aligned with its own capture, and with another run's only under a warning.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::*;

const RATE: f64 = 500.0;
const CLIENT_PORT: std::ops::Range<usize> = 34..36;

/// One device: how it reports, and what its radio draws.
struct Firmware {
    /// How much slower than the recorded exchange.
    pace: f64,
    hold_s: f64,
    tail_s: f64,
    period_s: f64,
    /// The share of the period by which a report may be late.
    jitter: f64,
}

impl Firmware {
    fn random(random: &mut ChaCha8Rng) -> Self {
        Self {
            pace: random.random_range(1.0..6.0),
            hold_s: random.random_range(0.004..0.05),
            tail_s: [0.0, 0.2, 0.6][random.random_range(0..3)],
            period_s: f64::from(random.random_range(3..6)),
            jitter: [0.0, 0.05, 1.0][random.random_range(0..3)],
        }
    }

    fn run(&self, reports: usize, random: &mut ChaCha8Rng) -> Vec<(f64, Vec<u8>)> {
        let exchange = read_pcap(&fixture("phases/tls12-20kB.pcap"));
        let port = exchange[0].1[CLIENT_PORT].to_vec();
        let mut frames = Vec::new();
        let mut start_s = 0.0;
        for report in 0..reports {
            for (time_s, frame) in &exchange {
                let mut frame = frame.clone();
                let low_byte = if frame[CLIENT_PORT] == port { 35 } else { 37 };
                frame[low_byte] = frame[low_byte].wrapping_add(report as u8);
                frames.push((start_s + self.pace * (time_s - exchange[0].0), frame));
            }
            start_s += self.period_s * (1.0 + self.jitter * random.random::<f64>());
        }
        frames
    }

    /// With a marker that is high for 20 ms from each report's first packet.
    fn trace(
        &self,
        frames: &[(f64, Vec<u8>)],
        offset_s: f64,
        drift: f64,
        random: &mut ChaCha8Rng,
    ) -> String {
        let at = |time_s: f64| ((offset_s + time_s * (1.0 + drift)) * RATE).round() as usize;
        let mut milliamps = vec![1.0; at(frames.last().unwrap().0 + 3.0)];
        for (length_s, level) in [(self.hold_s + self.tail_s, 12.0), (self.hold_s, 60.0)] {
            for (time_s, _) in frames {
                milliamps[at(*time_s)..at(time_s + length_s)].fill(level);
            }
        }
        let mut marker = vec![0; milliamps.len()];
        for (time_s, _) in frames.iter().step_by(42) {
            marker[at(*time_s)..at(time_s + 0.02)].fill(1);
        }
        let mut text = String::from("Time (s),Current (mA),Voltage (V),D0\n");
        for (index, (level, marker)) in milliamps.iter().zip(marker).enumerate() {
            let noisy = level * random.random_range(0.9..1.1);
            writeln!(text, "{},{noisy:.3},3,{marker}", index as f64 / RATE).unwrap();
        }
        text
    }
}

fn align(frames: &[(f64, Vec<u8>)], trace: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let (capture, trace) =
        (scratch.file("c.pcap", write_pcap(frames)), scratch.file("t.csv", trace));
    wiretoll(&[&["analyze", &capture, "--power", &trace, "--json"], flags].concat())
}

fn is_doubted(ran: &Ran) -> bool {
    ran.err.contains("same run")
}

#[test]
fn of_200_unrelated_pairs_none_is_aligned_without_a_warning() {
    let mut aligned = 0;
    for seed in 0..200 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let firmware = Firmware::random(random);
        let frames = firmware.run(random.random_range(1..6), random);
        // The hardest to tell is another run of the same firmware.
        let other = if seed % 2 == 0 { firmware } else { Firmware::random(random) };
        let others_frames = other.run(random.random_range(1..6), random);
        let ran = align(&frames, &other.trace(&others_frames, 2.0, 0.0, random), &[]);
        if ran.code == 0 {
            aligned += 1;
            assert!(is_doubted(&ran), "seed {seed}: {}", ran.err);
        } else {
            ran.fails(2, &["--power-offset"]);
        }
    }
    assert!(aligned >= 10, "only {aligned} pairs tried the warning");
}

#[test]
fn true_pairs_align_and_uneven_reports_leave_no_doubt() {
    for seed in 0..40 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let firmware = Firmware::random(random);
        let reports = random.random_range(1..8);
        let frames = firmware.run(reports, random);
        let offset_s = random.random_range(1.0..4.0);
        let ran = align(&frames, &firmware.trace(&frames, offset_s, 0.0, random), &[]).ok();
        if reports == 1 || firmware.jitter == 0.0 {
            assert!(is_doubted(&ran), "seed {seed}");
        } else if reports >= 5 && firmware.jitter == 1.0 {
            assert!(!is_doubted(&ran), "seed {seed}: {}", ran.err);
        }
        let found_s = float(&ran.json()["energy"]["offset_s"]);
        assert!((found_s - offset_s).abs() < 0.005, "seed {seed}: {found_s} for {offset_s}");
    }
}

#[test]
fn a_markers_first_edge_is_taken_though_the_clocks_drift() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    let firmware = Firmware { pace: 1.0, hold_s: 0.004, tail_s: 0.0, period_s: 10.0, jitter: 0.0 };
    let frames = firmware.run(12, random);
    let result =
        align(&frames, &firmware.trace(&frames, 3.0, 100e-6, random), &["--marker", "D0"]).json();
    assert_near(float(&result["energy"]["offset_s"]), 3.0, 1e-3, "offset");
    assert_near(float(&result["energy"]["alignment"]["drift_ppm"]), 100.0, 0.2, "drift");
}
