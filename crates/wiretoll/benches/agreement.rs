//! How far the simulated lab's bytes and times are from the kernel lab's. It prints the table of
//! docs/lab.md.

mod common;

use common::{run, verdict};
use serde_json::Value;

const MOST_IN_BYTES: f64 = 0.05;
const MOST_IN_TIME: f64 = 0.10;
const REPEATS: u32 = 3;
const REPEATS_WITH_LOSS: u32 = 25;

const CASES: [(&str, &str); 5] = [
    ("Plain", "security = 'none'"),
    ("TLS 1.2", "security = 'tls'\nversion = '1.2'"),
    ("TLS 1.3", "security = 'tls'"),
    ("DTLS", "security = 'dtls'\nprotocol = 'coap'"),
    (
        "Post-quantum",
        "security = 'tls'\ngroup = 'X25519MLKEM768'\ncertificate = 'ml-dsa-65'\nchain = 2",
    ),
];

struct Row {
    link: &'static str,
    size: &'static str,
    loss_percent: u32,
}

/// A millisecond's wait for the CPU would show in these, so each runs alone.
const SHORT_ROWS: [Row; 4] = [
    Row { link: "ethernet", size: "1 kB", loss_percent: 0 },
    Row { link: "ethernet", size: "1 MB", loss_percent: 0 },
    Row { link: "wifi", size: "1 kB", loss_percent: 0 },
    Row { link: "lte", size: "1 kB", loss_percent: 0 },
];

/// These mostly wait for their links, and run side by side.
const LONG_ROWS: [Row; 12] = [
    Row { link: "wifi", size: "1 MB", loss_percent: 0 },
    Row { link: "lte", size: "100 kB", loss_percent: 0 },
    Row { link: "lte", size: "1 MB", loss_percent: 0 },
    Row { link: "3g", size: "1 kB", loss_percent: 0 },
    Row { link: "3g", size: "100 kB", loss_percent: 0 },
    Row { link: "ble", size: "10 kB", loss_percent: 0 },
    Row { link: "lte-m", size: "1 kB", loss_percent: 0 },
    Row { link: "lte-m", size: "100 kB", loss_percent: 0 },
    Row { link: "nb-iot", size: "10 kB", loss_percent: 0 },
    Row { link: "nb-iot-poor", size: "1 kB", loss_percent: 0 },
    Row { link: "lte", size: "10 kB", loss_percent: 2 },
    Row { link: "lte", size: "1 kB", loss_percent: 10 },
];

struct Medians {
    bytes: f64,
    seconds: f64,
}

fn main() {
    println!("| Link | Size | {} | |", CASES.map(|(name, _)| name).join(" | "));
    println!("|---|--:|{}---|", "--:|".repeat(CASES.len()));
    for row in &SHORT_ROWS {
        println!("{}", compare(row));
    }
    for line in LONG_ROWS.map(|row| std::thread::spawn(move || compare(&row))) {
        println!("{}", line.join().unwrap());
    }
}

fn compare(row: &Row) -> String {
    let mut line = format!("| `{}`", row.link);
    if row.loss_percent > 0 {
        line += &format!(", {}% loss", row.loss_percent);
    }
    line += &format!(" | {} |", row.size);
    let mut is_met = true;
    for (name, keys) in CASES {
        // CoAP carries no body so large.
        if name == "DTLS" && row.size.ends_with("MB") {
            line += " |";
            continue;
        }
        let kernel = measure(row, keys, "kernel");
        let sim = measure(row, keys, "sim");
        let in_bytes = sim.bytes / kernel.bytes - 1.0;
        let in_time = sim.seconds / kernel.seconds - 1.0;
        is_met &= in_bytes.abs() <= MOST_IN_BYTES && in_time.abs() <= MOST_IN_TIME;
        line += &format!(" {:+.1} / {:+.1} |", 100.0 * in_bytes, 100.0 * in_time);
    }
    format!("{line} {} |", verdict(is_met))
}

fn measure(row: &Row, keys: &str, lab: &str) -> Medians {
    let Row { link, size, loss_percent } = row;
    let repeats = if *loss_percent > 0 { REPEATS_WITH_LOSS } else { REPEATS };
    let study = format!(
        "lab = '{lab}'\nlink = '{link}'\nsize = '{size}'\nloss = '{loss_percent}%'\n\
         repeats = {repeats}\n{keys}"
    );
    let mut trials = run(&study, tempfile::tempdir().unwrap().path());
    trials.retain(|trial| trial["status"] == "ok");
    let number = |trial: &Value, field: &str| trial[field].as_f64().unwrap();
    Medians {
        bytes: median(&trials, |trial| number(trial, "bytes_up") + number(trial, "bytes_down")),
        seconds: median(&trials, |trial| number(trial, "elapsed_s")),
    }
}

fn median(trials: &[Value], figure: impl Fn(&Value) -> f64) -> f64 {
    let mut figures: Vec<f64> = trials.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
