//! A limit on decompression, against files that are made to unpack without end.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

/// Real captures and traces shrink to a third or a tenth.
const MAX_RATIO: u64 = 500;
const ALWAYS_ALLOWED: u64 = 64 << 20;

/// What a decoder reads from. The decoder owns it, so its count is shared.
pub struct Packed<R> {
    input: R,
    packed_bytes: Rc<Cell<u64>>,
}

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.input.read(buffer)?;
        self.packed_bytes.update(|count| count + len as u64);
        Ok(len)
    }
}

struct Unpacked<D> {
    decoder: D,
    packed_bytes: Rc<Cell<u64>>,
    unpacked_bytes: u64,
}

impl<D: Read> Read for Unpacked<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unpacked_bytes > ALWAYS_ALLOWED + MAX_RATIO * self.packed_bytes.get() {
            return Err(io::Error::other(format!(
                "it unpacks to over {MAX_RATIO} times its size; if it is real, unpack it first"
            )));
        }
        let len = self.decoder.read(buffer)?;
        self.unpacked_bytes += len as u64;
        Ok(len)
    }
}

/// Reads `input` through the decoder that `decode` makes.
pub fn decompressed<R: Read, D: Read>(
    input: R,
    decode: impl FnOnce(Packed<R>) -> io::Result<D>,
) -> io::Result<impl Read> {
    let packed_bytes = Rc::new(Cell::new(0));
    let decoder = decode(Packed { input, packed_bytes: Rc::clone(&packed_bytes) })?;
    Ok(Unpacked { decoder, packed_bytes, unpacked_bytes: 0 })
}
