//! The bytes of every body, and the check that they arrived.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use anyhow::{Result, ensure};
use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use rand::{Rng, SeedableRng};

const BLOCK_BYTES: usize = 1 << 16;
const MAX_KEPT_BYTES: usize = 8 << 20;

/// Bodies repeat this block, which no link could compress.
static BLOCK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut block = vec![0; BLOCK_BYTES];
    rand_chacha::ChaCha8Rng::seed_from_u64(0).fill_bytes(&mut block);
    block
});

/// A body, in pieces.
#[derive(Default)]
pub struct Filler {
    start: Option<Bytes>,
    left: u64,
}

impl Filler {
    pub fn new(size: u64) -> Self {
        Self { start: None, left: size }
    }

    /// A body that begins with these bytes, and is no shorter than they are.
    pub fn beginning_with(start: Bytes, size: u64) -> Self {
        Self { left: size.max(start.len() as u64), start: Some(start) }
    }

    /// A part of a body in one piece.
    pub fn part(offset: usize, len: usize) -> Vec<u8> {
        BLOCK.iter().cycle().skip(offset % BLOCK.len()).take(len).copied().collect()
    }
}

impl Iterator for Filler {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let piece = match self.start.take() {
            Some(start) => start,
            None => Bytes::from_static(&BLOCK[..self.left.min(BLOCK_BYTES as u64) as usize]),
        };
        self.left -= piece.len() as u64;
        if piece.is_empty() { None } else { Some(piece) }
    }
}

impl Body for Filler {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.next().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.left == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left)
    }
}

/// Holds a body against the filler, or with no expected size, keeps its start.
pub struct Check {
    expected: Option<u64>,
    received: u64,
    kept: Vec<u8>,
    most_kept: usize,
}

impl Check {
    pub fn new(expected: Option<u64>) -> Self {
        Self { expected, received: 0, kept: Vec::new(), most_kept: MAX_KEPT_BYTES }
    }

    /// Takes any body, and keeps none of it.
    pub fn anything() -> Self {
        Self { most_kept: 0, ..Self::new(None) }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<()> {
        if self.expected.is_none() {
            let room = self.most_kept - self.kept.len();
            self.kept.extend(&bytes[..bytes.len().min(room)]);
            return Ok(());
        }
        while !bytes.is_empty() {
            let wanted = &BLOCK[(self.received % BLOCK.len() as u64) as usize..];
            let len = wanted.len().min(bytes.len());
            ensure!(
                bytes[..len] == wanted[..len],
                "the body is corrupt near byte {}",
                self.received
            );
            bytes = &bytes[len..];
            self.received += len as u64;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let expected = self.expected.unwrap_or(0);
        ensure!(self.received == expected, "the body had {} bytes, not {expected}", self.received);
        Ok(self.kept)
    }
}
