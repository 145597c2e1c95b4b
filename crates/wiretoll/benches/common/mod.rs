use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// Runs a study with the real binary, and returns its trials.
pub fn run(study: &str, folder: &Path) -> Vec<Value> {
    std::fs::write(folder.join("study.toml"), study).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_wiretoll"))
        .args(["run", "study.toml", "-o", "out"])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read_to_string(folder.join("out/trials.jsonl"))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "ok" } else { "MISSED" }
}
