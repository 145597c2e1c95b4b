//! Reads the files of keys that open a capture.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use wiretoll_phases::{EspKeys, KeyLog, Keys, LineError};

use crate::error::Error;
use crate::request::Request;

const MAX_FILE_BYTES: u64 = 256 << 20;

pub(crate) fn read_keys(request: &Request, warnings: &mut Vec<String>) -> Result<Keys, Error> {
    let mut tls = KeyLog::default();
    for path in &request.key_logs {
        let errors = tls.add(&read_file(path)?);
        let remedy = "give the file that SSLKEYLOGFILE named";
        warnings.extend(judge(path, &errors, tls.is_empty(), remedy)?);
    }
    let mut esp = EspKeys::default();
    for path in &request.esp_keys {
        let errors = esp.add(&read_file(path)?);
        let remedy = "give the esp_sa file from Wireshark's profile folder";
        warnings.extend(judge(path, &errors, esp.is_empty(), remedy)?);
    }
    Ok(Keys { tls: Arc::new(tls), esp: Arc::new(esp) })
}

fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::unreadable(path, error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::in_file(
            path,
            "it is over 256 MB; keep only the lines for this capture",
        ));
    }
    Ok(bytes)
}

/// A file with no usable line is the wrong file. A few bad lines, as when a log is still being
/// written, are only warnings.
fn judge(
    path: &Path,
    errors: &[LineError],
    has_no_keys: bool,
    remedy: &str,
) -> Result<Vec<String>, Error> {
    let describe =
        |error: &LineError| format!("{}, line {}: {}", path.display(), error.line, error.reason);
    match errors.first() {
        Some(first) if has_no_keys => Err(Error::Input(format!("{}; {remedy}", describe(first)))),
        None if has_no_keys => Ok(vec![format!("{} holds no keys; {remedy}", path.display())]),
        _ => Ok(errors.iter().map(|error| describe(error) + "; that line is skipped").collect()),
    }
}
