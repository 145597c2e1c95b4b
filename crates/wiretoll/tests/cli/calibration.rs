//! `calibrate --base`, on traces that are made here by arithmetic, in milliamperes.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::common::*;

const RATE_HZ: f64 = 2000.0;
/// The trace's time at the first packet.
const OFFSET_S: f64 = 8.0;
const UP_BYTES: usize = 1200;
const DOWN_BYTES: usize = 100;
/// Each report is three datagrams up, this far apart, and an answer.
const SPACING_S: f64 = 0.1;
const ANSWER_S: f64 = 0.5;
const ACTIVE_MA: f64 = 60.0;

/// A board that reports three times.
struct Board {
    volts: f64,
    period_s: f64,
    floor_ma: f64,
    above_floor_ma: Vec<f64>,
}

impl Board {
    fn new(volts: f64, period_s: f64, floor_ma: f64) -> Self {
        let samples = ((OFFSET_S + 3.0 * period_s) * RATE_HZ) as usize;
        Self { volts, period_s, floor_ma, above_floor_ma: vec![0.0; samples] }
    }

    fn starts_s(&self) -> [f64; 3] {
        [0.0, self.period_s, 2.0 * self.period_s]
    }

    /// In each report, from this time after its first packet.
    fn add(&mut self, from_s: f64, length_s: f64, milliamperes: f64) {
        for start_s in self.starts_s() {
            let sample = |at_s: f64| ((OFFSET_S + start_s + at_s) * RATE_HZ).round() as usize;
            for draw in &mut self.above_floor_ma[sample(from_s)..sample(from_s + length_s)] {
                *draw += milliamperes;
            }
        }
    }

    /// An LTE-M modem's exchange, at 294 kbit/s, up to the answer.
    fn add_exchange(&mut self) {
        self.add(0.0, ANSWER_S, ACTIVE_MA);
        for number in [0.0, 1.0, 2.0] {
            self.add(number * SPACING_S, UP_BYTES as f64 * 8.0 / 294e3, 80.0);
        }
    }

    /// Its 100 bytes of signalling are sent too.
    fn add_waking_from_psm(&mut self) {
        self.add(-2.0, 1.6, 20.0);
        self.add(-0.4, 0.4, ACTIVE_MA);
        self.add(-0.3, 100.0 * 8.0 / 294e3, 80.0);
    }

    fn joules(&self) -> f64 {
        self.above_floor_ma.iter().sum::<f64>() / RATE_HZ * self.volts / 1e3
    }

    /// The noise grows with the current, as that of a meter with several ranges does.
    fn trace(&self) -> String {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut text = String::from("Time (s),Current (mA),Voltage (V)\n");
        for (index, above_ma) in self.above_floor_ma.iter().enumerate() {
            let noise = random.random_range(-0.002..0.002);
            let draw = (self.floor_ma + above_ma) * random.random_range(0.9..1.1) + noise;
            writeln!(text, "{:.4},{draw:.5},{}", index as f64 / RATE_HZ, self.volts).unwrap();
        }
        text
    }

    fn capture(&self) -> Vec<u8> {
        let mut frames = Vec::new();
        for (port, start_s) in (50_000..).zip(self.starts_s()) {
            for number in [0.0, 1.0, 2.0] {
                frames.push((start_s + number * SPACING_S, datagram(port, true, UP_BYTES)));
            }
            frames.push((start_s + ANSWER_S, datagram(port, false, DOWN_BYTES)));
        }
        write_pcap(&frames)
    }

    fn calibrate(&self, scratch: &Scratch, flags: &str) -> Ran {
        scratch.file("run.pcap", self.capture());
        scratch.file("run.csv", self.trace());
        scratch.shell(&format!("wiretoll calibrate run.pcap --power run.csv -o board.toml {flags}"))
    }

    /// Also holds the written profile, with the printed keys, to the energy that was drawn.
    fn fit(&self, base: &str, known: &str) -> Fit {
        let scratch = Scratch::new();
        let flags = format!("--json --power-offset {OFFSET_S} --base {base} {known}");
        let json = self.calibrate(&scratch, &flags).json();
        let mut line = format!("wiretoll analyze run.pcap --json --device board.toml {known}");
        for (key, value) in json["network"].as_object().unwrap() {
            write!(line, " --set {key}={value}").unwrap();
        }
        let priced_j = float(&scratch.shell(&line).json()["energy"]["net_j"]);
        assert_near(priced_j, self.joules(), 0.02, &format!("the price with {json}"));
        assert_near(float(&json["measured_j"]), self.joules(), 0.01, "the meter's energy");
        let profile = std::fs::read_to_string(scratch.path("board.toml")).unwrap();
        for key in json["figures"].as_object().unwrap().keys() {
            assert!(profile.contains(&format!("\"{key}\" = \"fitted to run.pcap")), "{profile}");
        }
        Fit { json, volts: self.volts }
    }
}

fn datagram(port: u16, is_up: bool, length: usize) -> Vec<u8> {
    let mut ends = [([10, 0, 0, 2], port), ([192, 0, 2, 1], 7000)];
    if !is_up {
        ends.reverse();
    }
    let [(source, source_port), (destination, destination_port)] = ends;
    let mut frame = vec![2, 0, 0, 0, 0, destination[3], 2, 0, 0, 0, 0, source[3], 8, 0, 0x45, 0];
    frame.extend((length as u16 - 14).to_be_bytes());
    frame.extend([0, 0, 0, 0, 64, 17, 0, 0]);
    frame.extend(source.into_iter().chain(destination));
    for word in [source_port, destination_port, length as u16 - 34] {
        frame.extend(word.to_be_bytes());
    }
    frame.resize(length, 0);
    frame
}

struct Fit {
    json: Value,
    volts: f64,
}

impl Fit {
    /// A fitted figure or a network key, in seconds, milliamperes or millicoulombs.
    #[track_caller]
    fn has(&self, ending: &str, wanted: f64) {
        let text = self.find(ending).unwrap_or_else(|| panic!("no {ending} in {}", self.json));
        let (number, unit) = text.split_at(text.find(['m', 's']).unwrap());
        let factor = match unit {
            "s" => 1.0,
            "ms" => 1e-3,
            _ => 1.0 / self.volts,
        };
        assert_near(number.trim().parse::<f64>().unwrap() * factor, wanted, 0.04, ending);
    }

    fn find(&self, ending: &str) -> Option<&str> {
        let tables = ["figures", "network"].map(|table| self.json[table].as_object().unwrap());
        tables.into_iter().flatten().find(|(key, _)| key.ends_with(ending))?.1.as_str()
    }
}

fn modem_with_drx() -> Board {
    let mut board = Board::new(3.7, 30.0, 0.009);
    board.add_waking_from_psm();
    board.add_exchange();
    board.add(ANSWER_S, 0.2, ACTIVE_MA);
    for cycle in 0..12 {
        board.add(ANSWER_S + 0.55 + 0.64 * f64::from(cycle), 0.06, 55.0);
    }
    board.add(ANSWER_S + 0.2, 7.8, 0.05);
    board.add(ANSWER_S + 8.0, 0.05, 40.0);
    for paging in 0..5 {
        board.add(ANSWER_S + 8.7 + 1.28 * f64::from(paging), 0.04, 50.0);
    }
    board
}

#[test]
fn a_modem_with_drx_and_paging_comes_back() {
    let fit = modem_with_drx().fit("nrf9160", "");
    fit.has("radio.idle", 0.009);
    fit.has("promotion.time", 1.6);
    fit.has("promotion.power", 20.0);
    fit.has("connect", 0.4);
    fit.has("lte-m.active", ACTIVE_MA);
    fit.has("transmit.power", 80.0);
    fit.has("drx.cycle", 0.06 * 55.0);
    fit.has("release", 0.05 * 40.0);
    fit.has("paging", 0.04 * 50.0);
    fit.has("network.inactivity", 8.0);
    fit.has("network.drx_inactivity", 0.2);
    fit.has("network.drx_cycle", 0.64);
    fit.has("network.active_time", 5.0 * 1.28);
    assert_eq!(fit.find("network.rai"), Some("false"));
    assert_eq!(fit.find("error"), Some("25%"));
}

#[test]
fn a_tail_without_drx_leaves_the_cycle_and_the_release_to_the_base() {
    let mut board = Board::new(3.7, 20.0, 0.009);
    board.add_waking_from_psm();
    board.add_exchange();
    board.add(ANSWER_S, 6.0, ACTIVE_MA);
    let fit = board.fit("nrf9160", "");
    fit.has("network.inactivity", 6.0);
    assert_eq!(fit.find("network.drx_cycle"), Some("none"));
    assert_eq!([fit.find("drx.cycle"), fit.find("release"), fit.find("paging")], [None; 3]);
    assert!(fit.json["left_to_base"]["the release"].is_string());
}

#[test]
fn an_early_release_is_told_from_the_paging_after_it() {
    let mut board = Board::new(3.7, 20.0, 0.009);
    board.add_waking_from_psm();
    board.add_exchange();
    board.add(ANSWER_S, 0.15, ACTIVE_MA);
    for paging in 0..4 {
        board.add(ANSWER_S + 1.0 + 1.28 * f64::from(paging), 0.04, 50.0);
    }
    let fit = board.fit("nrf9160", "");
    assert_eq!(fit.find("network.rai"), Some("true"));
    assert_eq!(fit.find("network.inactivity"), None);
    fit.has("network.active_time", 4.0 * 1.28);
}

#[test]
fn a_modem_that_is_switched_off_searches_and_attaches() {
    let mut board = Board::new(3.7, 15.0, 0.002);
    board.add(-5.5, 4.0, 25.0);
    board.add(-1.5, 1.5, ACTIVE_MA);
    board.add(-1.0, 350.0 * 8.0 / 294e3, 80.0);
    board.add_exchange();
    board.add(ANSWER_S, 0.1 + 0.3, ACTIVE_MA);
    let fit = board.fit("nrf9160", "--set sleep=off");
    fit.has("cellular.off", 0.002);
    fit.has("search.time", 4.0);
    fit.has("search.power", 25.0);
    // The base connects in 257 ms.
    fit.has("attach", 1.5 - 0.257);
    fit.has("detach", 0.3);
}

#[test]
fn a_station_boots_and_joins_after_deep_sleep() {
    let mut board = Board::new(3.3, 10.0, 0.05);
    board.add(-1.1, 0.3, 40.0);
    board.add(-0.8, 0.8, 130.0);
    board.add(0.0, ANSWER_S + 0.35, 110.0);
    let known = "--set sleep=deep --set network.join=stored --set network.dhcp=false";
    let fit = board.fit("esp32", known);
    fit.has("wifi.deep", 0.05);
    fit.has("boot.time", 0.3);
    fit.has("boot.power", 40.0);
    fit.has("joining", 130.0);
    fit.has("associate", 0.8);
    fit.has("active", 110.0);
    fit.has("hold", 0.35);
    assert_eq!([fit.find("scan"), fit.find("dhcp"), fit.find("transmit.power")], [None; 3]);
}

#[test]
fn a_trace_that_ends_in_the_tail_is_refused() {
    let mut board = modem_with_drx();
    board.above_floor_ma.truncate(((OFFSET_S + 65.0) * RATE_HZ) as usize);
    board
        .calibrate(&Scratch::new(), "--base nrf9160 --power-offset 8")
        .fails(2, &["run.csv", "record for longer"]);
}

#[test]
fn a_base_must_have_the_states() {
    Board::new(3.7, 1.0, 0.01)
        .calibrate(&Scratch::new(), "--base lg-g-watch-r")
        .fails(2, &["lg-g-watch-r", "leave --base out"]);
}
