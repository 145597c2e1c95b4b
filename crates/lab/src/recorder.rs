//! Writes a trial's capture. Its keys must stand before its packets but are known only afterwards,
//! so the packets wait in memory, or in a temporary file when they are many.

use std::io::{self, BufWriter, Seek};
use std::path::Path;

use tempfile::SpooledTempFile;
use wiretoll_capture::{Nanos, PcapngWriter};
use wiretoll_files::Kind;
use wiretoll_stacks::OSCORE_KEY_LINE;

use crate::save::{oscore_keys_beside, save};

const IN_MEMORY: usize = 16 << 20;
const WRITTEN_AT_ONCE: usize = 256 << 10;
/// A bulk trial keeps this much whole, for its handshakes. After that it cuts large frames to
/// their headers; small ones hold the requests and alerts that mark the phases.
const WHOLE_BYTES: u64 = 256_000;
const HEADERS: usize = 80;
const SMALL_FRAME: usize = 160;

/// Why a trial is not `ok`.
pub fn dropped_frames(count: u64) -> String {
    format!(
        "the capture could not keep up and dropped {}, so that its counts are too low; \
         use a lower rate or a quieter machine",
        wiretoll_units::show::counted(count, "frame")
    )
}

/// Decides how much of each frame a capture keeps.
pub struct Cutter {
    /// How many more bytes are kept whole.
    whole_bytes: u64,
}

impl Cutter {
    pub fn new(headers_only: bool) -> Self {
        Self { whole_bytes: if headers_only { WHOLE_BYTES } else { u64::MAX } }
    }

    pub fn kept(&mut self, len: usize) -> usize {
        self.whole_bytes = self.whole_bytes.saturating_sub(len as u64);
        if self.whole_bytes > 0 || len <= SMALL_FRAME { len } else { HEADERS }
    }
}

pub struct Recorder {
    packets: PcapngWriter<BufWriter<SpooledTempFile>>,
    latest: Nanos,
    cutter: Cutter,
    error: Option<io::Error>,
}

impl Recorder {
    pub fn new(path: &Path, headers_only: bool) -> Self {
        Self::spooling(path.parent().unwrap_or(Path::new(".")), IN_MEMORY, headers_only)
    }

    /// Beyond `in_memory` bytes, the packets wait in a nameless file in `folder`.
    pub fn spooling(folder: &Path, in_memory: usize, headers_only: bool) -> Self {
        let spool = tempfile::spooled_tempfile_in(in_memory, folder);
        let buffer = BufWriter::with_capacity(in_memory.min(WRITTEN_AT_ONCE), spool);
        Self {
            packets: PcapngWriter::headless(buffer),
            latest: 0,
            cutter: Cutter::new(headers_only),
            error: None,
        }
    }

    /// `len` is its length on the wire.
    pub fn frame(&mut self, time: Nanos, frame: &[u8], len: usize) {
        self.latest = self.latest.max(time);
        if self.error.is_none() {
            let kept = &frame[..self.cutter.kept(frame.len())];
            self.error = self.packets.frame(self.latest, kept, len).err();
        }
    }

    pub fn finish(self, path: &Path, key_log: &str) -> Result<(), String> {
        // pcapng has no place for OSCORE's secrets.
        let mut of_tls = String::new();
        let mut of_oscore = String::new();
        for line in key_log.split_inclusive('\n') {
            match line.strip_prefix(OSCORE_KEY_LINE) {
                Some(context) => of_oscore += context,
                None => of_tls += line,
            }
        }
        if !of_oscore.is_empty() {
            let keys = oscore_keys_beside(path);
            save(&keys, Kind::Keys, |file| file.write_all(of_oscore.as_bytes()))?;
        }
        save(path, Kind::Capture, |file| {
            if let Some(error) = self.error {
                return Err(error);
            }
            let mut packets = self.packets.into_inner().into_inner()?;
            packets.rewind()?;
            let file = PcapngWriter::new(file, &of_tls)?.into_inner();
            io::copy(&mut packets, file)?;
            Ok(())
        })
    }
}
