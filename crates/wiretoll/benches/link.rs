//! How closely the emulated link holds its rate and its round trip, in real trials.

mod common;

use std::ops::ControlFlow;
use std::path::Path;

use common::{run, verdict};
use wiretoll_capture::Item;
use wiretoll_units::show::{self, Dimension};

/// Rates in bits a second, each with a body and an MTU that keep the link full for a few seconds.
const RATES: [(f64, u64, u32); 6] = [
    (2e3, 3_000, 300),
    (20e3, 12_000, 576),
    (200e3, 100_000, 1500),
    (2.6e6, 1_000_000, 1500),
    (20e6, 8_000_000, 1500),
    (100e6, 40_000_000, 1500),
];

fn main() {
    for lab in ["kernel", "embedded"] {
        println!("{lab} lab");
        for (rate, size, mtu) in RATES {
            let folder = tempfile::tempdir().unwrap();
            let study = format!(
                "lab = '{lab}'\nrepeats = 1\nrate = '{rate} bit/s'\nsize = '{size} B'\nmtu = {mtu}"
            );
            let trial = &run(&study, folder.path())[0];
            let capture = folder.path().join("out").join(trial["capture"].as_str().unwrap());
            let error = steady_rate(&capture) / rate - 1.0;
            println!(
                "  rate {:>12}: {:+.3}%  {}",
                Dimension::Rate.exact(rate),
                100.0 * error,
                verdict(error.abs() <= 0.03)
            );
        }
        for rtt in [0.0, 0.002, 0.02, 0.073, 0.5] {
            let study =
                format!("lab = '{lab}'\nrepeats = 11\nworkload = 'handshake'\nrtt = '{rtt} s'");
            let mut measured: Vec<f64> = run(&study, tempfile::tempdir().unwrap().path())
                .iter()
                .map(|trial| trial["connections"][0]["rtt_s"].as_f64().unwrap())
                .collect();
            measured.sort_by(f64::total_cmp);
            let error = measured[measured.len() / 2] - rtt;
            println!(
                "  round trip {:>6}: {:>8} more  {}",
                Dimension::Time.exact(rtt),
                show::seconds(error),
                verdict(error.abs() <= 0.001)
            );
        }
    }
}

/// The rate at which the middle half of the server's frames reached the client.
fn steady_rate(capture: &Path) -> f64 {
    let mut frames = Vec::new();
    let visit = |item: Item| {
        if let Item::Frame(frame) = item
            && frame.view.captured[26..30] == [192, 0, 2, 1]
        {
            frames.push((frame.time.unwrap(), frame.view.len));
        }
        ControlFlow::Continue(())
    };
    wiretoll_capture::read(std::fs::File::open(capture).unwrap(), visit).unwrap();
    let middle = &frames[frames.len() / 4..frames.len() * 3 / 4];
    8e9 * middle[1..].iter().map(|frame| frame.1).sum::<usize>() as f64
        / (middle[middle.len() - 1].0 - middle[0].0) as f64
}
