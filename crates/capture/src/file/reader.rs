//! Tells a file's compression and container by its first bytes, and reads it.

use std::io::{self, Read};
use std::ops::ControlFlow;

use flate2::read::MultiGzDecoder;
use wiretoll_files::decompressed;

use super::item::{Ending, Item, ReadError, Visitor};
use super::window::Window;
use super::{ahead, btsnoop, pcap, pcapng};

/// The length of a magic number, for all but btsnoop.
const MAGIC_BYTES: usize = 4;

enum Container {
    Pcap,
    Pcapng,
    Btsnoop,
}

impl Container {
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x0a, 0x0d, 0x0d, 0x0a, ..] => Some(Self::Pcapng),
            // Either byte order. The other two bytes tell the variant.
            [0xa1, 0xb2, ..] | [_, _, 0xb2, 0xa1, ..] => Some(Self::Pcap),
            _ if start.starts_with(btsnoop::MAGIC) => Some(Self::Btsnoop),
            _ => None,
        }
    }
}

/// Whether a file's first bytes are those of an uncompressed capture.
pub fn starts_like_capture(start: [u8; MAGIC_BYTES]) -> bool {
    Container::of(&start).is_some() || btsnoop::MAGIC.starts_with(&start)
}

/// Hands each frame and key log of a capture to `visit`, in one pass and in bounded memory.
pub fn read(
    input: impl Read,
    mut visit: impl FnMut(Item) -> ControlFlow<()>,
) -> Result<Ending, ReadError> {
    walk(unpack(Window::new(Box::new(input)))?, &mut visit)
}

/// The same, more quickly where a core is free. It is not for a pipe, whose thread could not be
/// stopped while it waits.
pub fn read_ahead(
    mut input: impl Read + Send,
    mut visit: impl FnMut(Item) -> ControlFlow<()>,
) -> Result<Ending, ReadError> {
    let (filler, blocks) = ahead::channel();
    let ending = std::thread::scope(|scope| {
        let input = &mut input;
        let fill =
            move || filler.fill_from(unpack(Window::new(Box::new(input))).map(Window::into_reader));
        std::thread::Builder::new().spawn_scoped(scope, fill).ok()?;
        Some(walk(Window::over(blocks), &mut visit))
    });
    // Without a thread to spare, nothing has been read yet.
    ending.unwrap_or_else(|| read(input, visit))
}

fn walk(mut window: Window, visit: &mut Visitor) -> Result<Ending, ReadError> {
    let start = window.peek(btsnoop::MAGIC.len())?;
    match Container::of(start) {
        Some(Container::Pcap) => pcap::read(&mut window, visit),
        Some(Container::Pcapng) => pcapng::read(&mut window, visit),
        Some(Container::Btsnoop) => btsnoop::read(&mut window, visit),
        None if start.is_empty() => Err(ReadError::Empty),
        None => Err(ReadError::UnknownFormat(start[..start.len().min(MAGIC_BYTES)].to_vec())),
    }
}

/// Looks through gzip and Zstandard.
fn unpack(mut window: Window) -> io::Result<Window> {
    match window.peek(MAGIC_BYTES)? {
        [0x1f, 0x8b, ..] => {
            let gzip = decompressed(window.into_reader(), |input| Ok(MultiGzDecoder::new(input)))?;
            Ok(Window::new(Box::new(gzip)))
        }
        // A frame of data, or a skippable one (RFC 8878, 3.1).
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let zstd = decompressed(window.into_reader(), zstd::Decoder::new)?;
            Ok(Window::new(Box::new(zstd)))
        }
        _ => Ok(window),
    }
}
