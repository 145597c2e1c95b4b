//! The time and the peak memory of a simulated month, from the study to its report.

mod common;

use std::path::Path;
use std::time::Instant;

const MONTH: &str = "lab = 'sim'\nrepeats = 1\ndevice = 'nrf9160'\nlink = 'lte-m'\n\
    workload = 'post'\nsize = '120 B'\nrequests = 2880\ninterval = '15 min'\nstack = 'mbedtls'\n";
const MOST_MEGABYTES: f64 = 200.0;

struct Case {
    name: &'static str,
    keys: &'static str,
    most_s: f64,
}

/// The smaller one comes first, as only the largest child's peak is known.
const CASES: [Case; 2] = [
    Case {
        name: "CoAP over DTLS with a connection id",
        keys: "security = 'dtls'\nconnection_id = true\nnat_timeout = '30 s'\nkeep_alive = 'none'",
        most_s: 2.0,
    },
    Case {
        name: "a full TLS 1.3 handshake for each report",
        keys: "security = 'tls'\nversion = '1.3'\nprotocol = 'mqtt'\nreconnect = true",
        most_s: 30.0,
    },
];

fn main() {
    for case in CASES {
        let folder = tempfile::tempdir().unwrap();
        measure(&case, folder.path());
    }
}

fn measure(case: &Case, folder: &Path) {
    let started = Instant::now();
    let trials = common::run(&format!("{MONTH}{}", case.keys), folder);
    let seconds = started.elapsed().as_secs_f64();
    let megabytes = children_peak_megabytes();
    let connections = trials[0]["connections"].as_array().unwrap().len();
    println!(
        "30 days of {} (connections: {connections}): {seconds:.2} s  {}, {megabytes:.0} MB  {}",
        case.name,
        common::verdict(seconds < case.most_s),
        common::verdict(megabytes < MOST_MEGABYTES)
    );
}

#[allow(unsafe_code)]
fn children_peak_megabytes() -> f64 {
    // SAFETY: all zeroes are a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let unit_bytes = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    usage.ru_maxrss as f64 * unit_bytes / 1e6
}
