//! The plot of a wake-up's modelled current.

use std::path::Path;

use wiretoll_energy::Piece;

use crate::common::*;

const STUDY: &str = r#"
lab = "sim"
repeats = 1
device = "nrf9160"
link = "lte-m"
workload = "post"
size = "100 B"
security = "tls"
"#;

fn first_plot(scratch: &Scratch) -> String {
    std::fs::read_to_string(scratch.path("out/plots/power-1.svg")).unwrap()
}

#[track_caller]
fn assert_shows(page: &str, parts: &[&str]) {
    for part in parts {
        assert!(page.contains(part), "no {part:?} in: {page}");
    }
}

#[test]
fn the_area_is_the_priced_energy() {
    let settings = |key: &str| wiretoll_study::Settings::from_flags(&[key.into()]).unwrap();
    for (device, setting) in [
        ("nrf9160", "link=lte-m"),
        ("nrf9160", "link=nb-iot"),
        ("nrf9160", "sleep=off"),
        ("esp32", "sleep=light"),
        ("esp32", "sleep=deep"),
        ("lg-g-watch-r", "link=wifi"),
    ] {
        let settings = settings(setting);
        let profile = settings.fit(&settings.load(device, Path::new("")).unwrap()).unwrap().profile;
        for capture in ["phases/tls12-20kB.pcap", "handshakes/dtls12-cert-mutual.pcap"] {
            let request = wiretoll_engine::Request {
                capture: fixture(capture).into(),
                device: Some(profile.clone()),
                wants_pictures: true,
                ..Default::default()
            };
            let (_, analysis) = wiretoll_engine::priced(&request).unwrap();
            let drawn_j = analysis.currents[0].pieces.iter().map(Piece::joules).sum();
            let what = format!("{capture} on {device} with {setting}");
            assert_near(drawn_j, analysis.energy.unwrap().net_j, 1e-9, &what);
        }
    }
}

#[test]
fn a_later_wake_up_is_drawn_with_each_states_time_and_charge() {
    let scratch = Scratch::new();
    let settings = ["requests=4", "interval=1min", "profile.radio.promotion.time=2s"];
    scratch.run(STUDY, &[&settings[..], &["profile.radio.promotion.power=15mA"]].concat()).ok();
    let plot = first_plot(&scratch);
    assert_shows(&plot, &["Wake-up 3 of 4", "wake: 2.00 s, 30.0 mC", "tail: ", "+ transmitter"]);
    assert_shows(&plot, &["Modelled* current", "packets up", "10 µA"]);
    let report = std::fs::read_to_string(scratch.path("out/report.html")).unwrap();
    assert_shows(&report, &["Wake-up 3 of 4", "Wake-up 1 of 4"]);
    assert!(plot.len() < 60_000, "{}", plot.len());
}

#[test]
fn another_device_from_a_file_is_drawn() {
    let scratch = Scratch::new();
    scratch.run(STUDY, &[]).ok();
    let board = "base = 'nrf9160'\nradio.promotion = { time = '3 s', power = '10 mA' }";
    let board = scratch.file("board.toml", board);
    wiretoll(&["report", &scratch.path("out"), "--device", &board]).ok();
    assert_shows(&first_plot(&scratch), &["wake: 3.00 s, 30.0 mC"]);
}

#[test]
fn bluetooth_is_drawn() {
    let scratch = Scratch::new();
    scratch.run(STUDY, &["device=lg-g-watch-r", "link=bluetooth"]).ok();
    assert_shows(&first_plot(&scratch), &["Modelled*", "handshake"]);
}

#[test]
fn a_capture_is_drawn() {
    let scratch = Scratch::new();
    let capture = fixture("phases/tls12-20kB.pcap");
    let page = scratch.path("page.html");
    wiretoll(&["analyze", &capture, "--device", "nrf9160", "--report", &page]).ok();
    let page = std::fs::read_to_string(page).unwrap();
    assert_shows(&page, &["One wake-up", "connect: 257 ms", "+ CPU", "handshake"]);
}
