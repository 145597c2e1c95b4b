//! Reads and unpacks a file on a thread of its own. That copying takes a third of the time for a
//! capture of full packets, and it would push the flows out of the analyser's cache.

use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};

/// Before each block is room for the unfinished record of the one before, which saves a copy.
pub(super) const HEADROOM: usize = 16 << 10;
/// Each block wakes a thread, which is dear in a virtual machine.
const BLOCK_BYTES: usize = 1 << 20;
const BLOCKS_AHEAD: usize = 2;

/// Its bytes are those from [`HEADROOM`] to `end`.
pub(super) struct Block {
    pub buffer: Vec<u8>,
    pub end: usize,
}

/// The end that takes the blocks.
pub(super) struct Blocks {
    filled: Receiver<io::Result<Block>>,
    spent: Sender<Vec<u8>>,
}

/// The end that fills them.
pub(super) struct Filler {
    filled: SyncSender<io::Result<Block>>,
    spent: Receiver<Vec<u8>>,
}

pub(super) fn channel() -> (Filler, Blocks) {
    let (fill, filled) = mpsc::sync_channel(BLOCKS_AHEAD);
    let (spend, spent) = mpsc::channel();
    (Filler { filled: fill, spent }, Blocks { filled, spent: spend })
}

impl Blocks {
    /// `None` at the end of the input.
    pub fn next(&self) -> io::Result<Option<Block>> {
        self.filled.recv().ok().transpose()
    }

    pub fn give_back(&self, buffer: Vec<u8>) {
        self.spent.send(buffer).ok();
    }
}

impl Filler {
    /// Goes on until the input ends or fails, or until nobody takes the blocks.
    pub fn fill_from(self, input: io::Result<impl Read>) {
        if let Err(error) = input.and_then(|input| self.send_all(input)) {
            self.filled.send(Err(error)).ok();
        }
    }

    fn send_all(&self, mut input: impl Read) -> io::Result<()> {
        loop {
            let mut buffer = self.spent.try_recv().unwrap_or_default();
            buffer.resize(HEADROOM + BLOCK_BYTES, 0);
            let mut block = Block { buffer, end: HEADROOM };
            // What was read before an error is still good.
            let filling = block.fill(&mut input);
            let is_last = block.end < block.buffer.len();
            if self.filled.send(Ok(block)).is_err() || is_last {
                return filling;
            }
        }
    }
}

impl Block {
    fn fill(&mut self, input: &mut impl Read) -> io::Result<()> {
        while self.end < self.buffer.len() {
            match input.read(&mut self.buffer[self.end..]) {
                Ok(0) => break,
                Ok(read) => self.end += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
