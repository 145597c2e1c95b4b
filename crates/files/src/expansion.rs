//! A limit on decompression, against files that are made to unpack without end.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

/// Real captures and traces shrink to a third or a tenth.
const MAX_RATIO: u64 = 500;
const ALWAYS_ALLOWED: u64 = 64 << 20;

pub struct Packed<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|len| self.1.update(|count| count + *len as u64))
    }
}

struct Unpacked<D> {
    decoder: D,
    packed: Rc<Cell<u64>>,
    unpacked: u64,
}

impl<D: Read> Read for Unpacked<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unpacked > ALWAYS_ALLOWED + MAX_RATIO * self.packed.get() {
            return Err(io::Error::other(
                "it unpacks to over 500 times its size; if it is real, unpack it first",
            ));
        }
        self.decoder.read(buffer).inspect(|len| self.unpacked += *len as u64)
    }
}

/// Reads `input` through the decoder that `decode` makes.
pub fn decompressed<R: Read, D: Read>(
    input: R,
    decode: impl FnOnce(Packed<R>) -> io::Result<D>,
) -> io::Result<impl Read> {
    let packed = Rc::<Cell<u64>>::default();
    Ok(Unpacked { decoder: decode(Packed(input, packed.clone()))?, packed, unpacked: 0 })
}
