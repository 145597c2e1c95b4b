//! What Mbed TLS takes for its socket.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};

#[derive(Default)]
pub struct Buffers {
    pub input: VecDeque<u8>,
    pub output: Vec<u8>,
    /// Until then it refuses to be written.
    pub is_open: bool,
}

impl Read for Buffers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.input.is_empty() {
            Err(ErrorKind::WouldBlock.into())
        } else {
            self.input.read(buffer)
        }
    }
}

impl Write for Buffers {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_open { self.output.write(bytes) } else { Err(ErrorKind::WouldBlock.into()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
