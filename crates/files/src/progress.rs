//! How much input has been read so far, for whoever shows progress.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

static BYTES_READ: AtomicU64 = AtomicU64::new(0);

pub fn bytes_read() -> u64 {
    BYTES_READ.load(Ordering::Relaxed)
}

/// A reader whose bytes count as progress.
pub struct Counted<R>(pub R);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(input) = self;
        let len = input.read(buffer)?;
        BYTES_READ.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}
