//! Lists that wait in a temporary file while memory has better uses.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

/// What to tell the user if a shelf fails.
pub const NO_ROOM: &str =
    "a temporary file failed; free some space, or set TMPDIR to a folder that has room";
/// Up to this size, no file is made.
const IN_MEMORY_BYTES: usize = 1 << 20;

/// The file has no name, so that nothing stays behind however the program ends.
#[derive(Debug)]
pub struct Shelf<T> {
    file: SpooledTempFile,
    len: u64,
    holds: PhantomData<T>,
}

/// Where a list lies on its shelf.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    at: u64,
    len: usize,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { file: tempfile::spooled_tempfile(IN_MEMORY_BYTES), len: 0, holds: PhantomData }
    }
}

impl<T: Serialize + DeserializeOwned> Shelf<T> {
    pub fn put(&mut self, list: &[T]) -> io::Result<Ticket> {
        let bytes = postcard::to_stdvec(list).map_err(io::Error::other)?;
        let ticket = Ticket { at: self.len, len: bytes.len() };
        self.file.seek(SeekFrom::Start(self.len))?;
        self.file.write_all(&bytes)?;
        self.len += bytes.len() as u64;
        Ok(ticket)
    }

    pub fn get(&mut self, ticket: Ticket) -> io::Result<Vec<T>> {
        let mut bytes = vec![0; ticket.len];
        self.file.seek(SeekFrom::Start(ticket.at))?;
        self.file.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}
