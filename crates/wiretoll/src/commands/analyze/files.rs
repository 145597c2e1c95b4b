//! Finds the captures that the command line names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};
use wiretoll_engine::Error;

/// A folder stands for the captures in it and below it.
pub fn captures_in(given: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in given {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries =
            WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten();
        let found: Vec<_> = entries.filter(is_capture).map(DirEntry::into_path).collect();
        if found.is_empty() {
            return Err(Error::in_file(path, "it holds no captures; check the path"));
        }
        files.extend(found);
    }
    Ok(files)
}

/// By its first bytes, or by its name if it is compressed.
fn is_capture(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    if !entry.file_type().is_file() || name.starts_with('.') {
        return false;
    }
    let mut extensions = name.split('.').skip(1);
    let is_named_so =
        extensions.any(|extension| extension.starts_with("pcap") || extension == "cap");
    // A key log is often called `NAME.pcap.keylog`.
    (is_named_so && !name.ends_with("log")) || starts_like_capture(entry.path())
}

fn starts_like_capture(path: &Path) -> bool {
    let mut start = [0; _];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && wiretoll_capture::starts_like_capture(start)
}
