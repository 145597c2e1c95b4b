//! Lets two versions of Mbed TLS share a program, by giving one of them other names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The library leaves these to macros of its own, which stand for functions of the C library.
const PLATFORM: [&str; 8] = [
    "mbedtls_calloc",
    "mbedtls_exit",
    "mbedtls_fprintf",
    "mbedtls_free",
    "mbedtls_printf",
    "mbedtls_snprintf",
    "mbedtls_time",
    "mbedtls_vsnprintf",
];

/// Writes a header that puts `prefix` before every name of the library's in these files.
pub fn header<'a>(files: impl Iterator<Item = &'a Path>, prefix: &str) -> io::Result<PathBuf> {
    let mut names = BTreeSet::new();
    for file in files {
        let text = fs::read_to_string(file)?;
        for word in text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_') {
            if word.starts_with("mbedtls_") && !PLATFORM.contains(&word) {
                names.insert(word.to_owned());
            }
        }
    }
    let lines: Vec<_> =
        names.iter().map(|name| format!("#define {name} {prefix}{name}\n")).collect();
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let path = folder.join("renamed.h");
    fs::write(&path, lines.concat())?;
    Ok(path)
}
