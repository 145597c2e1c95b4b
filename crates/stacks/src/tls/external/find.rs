//! Where a user's OpenSSL is installed.

use std::path::{Path, PathBuf};

pub const INSTALL: &str =
    "micromamba create -y -p ~/.local/share/wiretoll/openssl-1.0.2 -c conda-forge openssl=1.0.2u";

/// The libssl of an installation that is given by its folder, its `openssl` program or that
/// library. `external` is the first one in the usual places.
pub fn find(stack: &str) -> Option<PathBuf> {
    if stack != "external" {
        return library_of(Path::new(stack));
    }
    let usual = [
        std::env::var_os("WIRETOLL_OPENSSL").map(PathBuf::from),
        dirs::home_dir().map(|home| home.join(".local/share/wiretoll/openssl-1.0.2")),
        Some("/opt/wiretoll/openssl-1.0.2".into()),
    ];
    usual.iter().flatten().find_map(|place| library_of(place))
}

fn library_of(place: &Path) -> Option<PathBuf> {
    // A program is in the installation's `bin`.
    let root = if place.is_file() { place.parent()?.parent()? } else { place };
    if is_library(place) {
        return Some(place.into());
    }
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let mut files = Vec::new();
    for folder in ["lib", "lib64", &multiarch, ""] {
        if let Ok(entries) = std::fs::read_dir(root.join(folder)) {
            files.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    files.into_iter().filter(|path| is_library(path)).min()
}

fn is_library(path: &Path) -> bool {
    path.is_file()
        && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libssl."))
        && path.extension().is_none_or(|kind| kind != "a")
}
