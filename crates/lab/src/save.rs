//! Writes a trial's capture, trace and keys.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use wiretoll_files::{Kind, Outputs};

/// Where an IPsec trial's keys are saved, as Wireshark's `esp_sa`.
pub fn esp_keys_beside(capture: &Path) -> PathBuf {
    capture.with_extension("esp_sa")
}

/// Where an OSCORE trial's secrets are saved, as Wireshark's `oscore_contexts`.
pub fn oscore_keys_beside(capture: &Path) -> PathBuf {
    capture.with_extension("oscore_contexts")
}

/// Where a simulated WireGuard trial's keys are saved, for Wireshark's `wg.keylog_file`.
pub fn wireguard_keys_beside(capture: &Path) -> PathBuf {
    capture.with_extension("wg_keys")
}

pub fn phone_capture_beside(capture: &Path) -> PathBuf {
    capture.with_extension("phone.pcapng")
}

/// An error names the file and the remedy.
pub fn save(
    path: &Path,
    kind: Kind,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    let output = Outputs::default().create(path, kind).map_err(|error| error.to_string())?;
    let mut buffered = BufWriter::new(output);
    let written = fill(&mut buffered).and_then(|()| buffered.into_inner()?.finish());
    written.map_err(|error| {
        format!("{}: {error}; free some space and run the same command again", path.display())
    })
}
