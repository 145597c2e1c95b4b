//! How quickly the lab gets through many small trials.

mod common;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let started = std::time::Instant::now();
    let trials = common::run(
        "workload = 'handshake'\nsecurity = 'tls'\nversion = '1.3'\nrepeats = 1000",
        folder.path(),
    );
    let seconds = started.elapsed().as_secs_f64();
    println!(
        "{} TLS 1.3 trials in {seconds:.1} s  {}",
        trials.len(),
        common::verdict(seconds < 20.0)
    );
}
