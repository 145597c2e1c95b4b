//! Takes BoringTun's `noise` module from its package, and points its imports of the machine's
//! randomness and calendar at `supplied`. BoringTun has no setting for either.

use std::path::PathBuf;
use std::{env, fs, io};

const FILES: [&str; 6] =
    ["mod.rs", "errors.rs", "handshake.rs", "rate_limiter.rs", "session.rs", "timers.rs"];

struct Edit {
    file: &'static str,
    old: &'static str,
    new: &'static str,
}

const EDITS: [Edit; 3] = [
    Edit { file: "handshake.rs", old: "use rand_core::OsRng;", new: "use crate::supplied::OsRng;" },
    Edit {
        file: "handshake.rs",
        old: "use std::time::{Duration, SystemTime};",
        new: "use {crate::supplied::SystemTime, std::time::Duration};",
    },
    Edit {
        file: "rate_limiter.rs",
        old: "use rand_core::{OsRng, RngCore};",
        new: "use {crate::supplied::OsRng, rand_core::RngCore};",
    },
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!(r#"cargo::rustc-check-cfg=cfg(feature, values("mock-instant"))"#);
    let source = wiretoll_sources::folder_of("boringtun", "0.7.1").join("src/noise");
    let target = PathBuf::from(env::var("OUT_DIR").map_err(io::Error::other)?).join("noise");
    fs::create_dir_all(&target)?;
    for file in FILES {
        let mut text = fs::read_to_string(source.join(file))?;
        for Edit { old, new, .. } in EDITS.iter().filter(|edit| edit.file == file) {
            assert!(text.contains(old), "BoringTun's {file} lacks `{old}`; update EDITS");
            text = text.replace(old, new);
        }
        // Its own tests need the machine's randomness.
        fs::write(target.join(file), text.replace("#[cfg(test)]", "#[cfg(any())]"))?;
    }
    Ok(())
}
