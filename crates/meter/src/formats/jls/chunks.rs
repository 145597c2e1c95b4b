//! A JLS file is a row of chunks, each with a checked header and a checked payload.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};

use crc32c::crc32c;
use wiretoll_files::progress::Counted;

use crate::error::Problem;

const FILE_HEADER_BYTES: usize = 32;
const MAJOR_VERSION_AT: usize = 27;
const NEWEST_MAJOR_VERSION: u8 = 1;
const HEADER_BYTES: usize = 32;
const TAG_AT: usize = 16;
const META_AT: usize = 18;
const LENGTH_AT: usize = 20;
const CHECKSUM_BYTES: usize = 4;
/// A payload is padded so that its checksum ends on a multiple of this.
const ALIGNMENT: usize = 8;
/// The maker's library writes some tens of kilobytes.
const MAX_PAYLOAD_BYTES: usize = 64 << 20;

pub(super) const SOURCE: u8 = 0x01;
pub(super) const SIGNAL: u8 = 0x02;
pub(super) const SAMPLES: u8 = 0x22;
pub(super) const SUMMARY: u8 = 0x24;
pub(super) const UTC: u8 = 0x3a;
pub(super) const END: u8 = 0xff;

#[derive(Clone, Copy)]
pub(super) struct Chunk {
    /// Its place in the file.
    pub at: u64,
    pub tag: u8,
    /// The number of its source or its signal. A summary has its level in the top four bits.
    pub meta: u16,
    payload_bytes: usize,
}

impl Chunk {
    /// With its padding and its checksum.
    fn stored_bytes(self) -> usize {
        if self.payload_bytes == 0 {
            return 0;
        }
        (self.payload_bytes + CHECKSUM_BYTES).next_multiple_of(ALIGNMENT)
    }

    pub fn damaged(self, what: &str) -> Problem {
        damaged(self.at, what)
    }
}

/// Goes through a file's chunks. Several may do so at once.
#[derive(Clone)]
pub(super) struct Chunks<'a> {
    file: &'a File,
    file_bytes: u64,
    next_at: u64,
}

impl<'a> Chunks<'a> {
    pub fn of(mut file: &'a File) -> Result<Self, Problem> {
        let mut header = [0; FILE_HEADER_BYTES];
        file.read_exact(&mut header).map_err(|_| damaged(0, "it ends within its header"))?;
        if header[MAJOR_VERSION_AT] > NEWEST_MAJOR_VERSION {
            return Err(
                "it is in a newer JLS format than this release reads; export it as CSV".into()
            );
        }
        Ok(Self { file, file_bytes: file.metadata()?.len(), next_at: FILE_HEADER_BYTES as u64 })
    }

    /// `None` at the end of the file, which may come within a chunk if it was never closed.
    pub fn next(&mut self) -> Result<Option<Chunk>, Problem> {
        let at = self.next_at;
        let mut header = [0; HEADER_BYTES];
        self.file.seek(SeekFrom::Start(at))?;
        match self.file.read_exact(&mut header) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            read => read?,
        }
        // After a crash, a file may end in zeros.
        if header == [0; HEADER_BYTES] {
            return Ok(None);
        }
        if !is_intact(&header, HEADER_BYTES - CHECKSUM_BYTES) {
            return Err(damaged(at, "a chunk's header fails its checksum"));
        }
        let chunk = Chunk {
            at,
            tag: header[TAG_AT],
            meta: u16::from_le_bytes(field(&header, META_AT).unwrap_or_default()),
            payload_bytes: u32::from_le_bytes(field(&header, LENGTH_AT).unwrap_or_default())
                as usize,
        };
        self.next_at = at + (HEADER_BYTES + chunk.stored_bytes()) as u64;
        Ok(if self.next_at <= self.file_bytes { Some(chunk) } else { None })
    }

    pub fn payload(&mut self, chunk: Chunk) -> Result<Vec<u8>, Problem> {
        if chunk.payload_bytes > MAX_PAYLOAD_BYTES {
            return Err(chunk.damaged("a chunk is over 64 MB long"));
        }
        let mut payload = vec![0; chunk.stored_bytes()];
        self.file.seek(SeekFrom::Start(chunk.at + HEADER_BYTES as u64))?;
        Counted(self.file).read_exact(&mut payload)?;
        if !payload.is_empty() && !is_intact(&payload, chunk.payload_bytes) {
            return Err(chunk.damaged("a chunk fails its checksum"));
        }
        payload.truncate(chunk.payload_bytes);
        Ok(payload)
    }
}

/// Whether the checksum at the end is that of the first `len` bytes.
fn is_intact(bytes: &[u8], len: usize) -> bool {
    bytes.ends_with(&crc32c(&bytes[..len]).to_le_bytes())
}

pub(super) fn field<const LEN: usize>(bytes: &[u8], at: usize) -> Option<[u8; LEN]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn damaged(at: u64, what: &str) -> Problem {
    format!(
        "it is damaged at byte {at}: {what}; copy it again, or export it anew from Joulescope's UI"
    )
    .into()
}
