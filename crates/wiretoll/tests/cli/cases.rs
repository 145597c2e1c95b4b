//! The folders of cases that lie beside the checkout, each with its right results.

use std::process::Command;

use crate::common::*;

#[test]
fn every_safety_case_holds() {
    check_cases("cases/safety");
}

#[test]
fn every_radio_case_holds() {
    check_cases("cases/radios");
}

#[test]
fn every_capture_case_holds() {
    check_cases("cases/captures");
}

#[test]
fn every_drain_case_holds() {
    check_cases("cases/drains");
}

#[test]
fn every_meter_case_holds() {
    check_cases("cases/meters");
}

fn check_cases(folder: &str) {
    let Some(runner) = shared("tools/run_cases.py") else { return };
    let Some(cases) = shared(folder) else { return };
    if !has("python3") || !has_kernel_lab() {
        return;
    }
    let mut command = Command::new("python3");
    command.arg(runner).arg(env!("CARGO_BIN_EXE_wiretoll")).arg(cases);
    let ran =
        Ran::from(command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).output().unwrap());
    assert!(ran.code == 0 && ran.out.ends_with(" 0 do not\n"), "{}{}", ran.out, ran.err);
}
