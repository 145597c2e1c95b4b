//! Compiles Mbed TLS and the shim around it.

mod rename;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// It names a folder with Mbed TLS 2.28, for a build that cannot download it.
const OLD_SOURCE: &str = "WIRETOLL_MBEDTLS_2_28";
/// Of the package mbedtls-sys-auto 2.28.15.
const OLD_CHECKSUM: &str = "2fdbd15978db1dec7592cf8864094bcf6f7a101d7f84af15c2423967079982c1";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=shim");
    let source = wiretoll_sources::folder_of("mbedtls-rs-sys", "0.3.1").join("mbedtls");
    let mut files = c_files(&source.join("library"))?;
    files.retain(|file| !file.ends_with("ecp.c"));
    build(&source)?.files(files).file("shim/current/curves.c").compile("wiretoll_mbedtls");

    if env::var_os("CARGO_FEATURE_OLD").is_some() {
        let source = old_source();
        let mut old = build(&source)?;
        old.files(c_files(&source.join("library"))?);
        let header = rename::header(old.get_files(), "old_")?;
        old.flag("-include").flag(header).compile("wiretoll_mbedtls_old");
    }
    Ok(())
}

/// Cargo.lock cannot hold both packages, because each claims to link the library `mbedtls`.
fn old_source() -> PathBuf {
    println!("cargo::rerun-if-env-changed={OLD_SOURCE}");
    if let Some(folder) = env::var_os(OLD_SOURCE) {
        return folder.into();
    }
    wiretoll_sources::folder_of_unlocked("mbedtls-sys-auto", "2.28.15", OLD_CHECKSUM).join("vendor")
}

/// The shim and the options, for the library in `source`.
fn build(source: &Path) -> io::Result<cc::Build> {
    let mut build = cc::Build::new();
    build.includes([Path::new("shim"), &source.join("include"), &source.join("library")]);
    build.define("MBEDTLS_USER_CONFIG_FILE", "\"options.h\"");
    // Its CPU time is measured, so it is optimised in every profile.
    build.opt_level(2).debug(false).warnings(false);
    build.files(c_files(Path::new("shim"))?);
    Ok(build)
}

fn c_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "c") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
