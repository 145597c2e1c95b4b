//! Runs the Python package's tests, so that one command covers everything.

use std::process::Command;

use crate::common::*;

#[test]
fn the_python_package_passes_its_tests() {
    let python = std::env::var("PYTHON").unwrap_or("python3".into());
    let probe = Command::new(&python)
        .args(["-c", "import pytest, pandas, distributed, fsspec, pyarrow, jsonschema, matplotlib"])
        .output();
    if !probe.is_ok_and(|probe| probe.status.success()) {
        return skip("Python with the packages of pyproject.toml's test extra");
    }
    let mut pytest = Command::new(python);
    pytest.args(["-m", "pytest", "-q", "-p", "no:cacheprovider"]).current_dir(root());
    pytest
        .env("WIRETOLL_PROGRAM", env!("CARGO_BIN_EXE_wiretoll"))
        .env("PYTHONPATH", root().join("python"))
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let ran = Ran::from(pytest.output().unwrap());
    assert_eq!(ran.code, 0, "{}{}", ran.out, ran.err);
}
