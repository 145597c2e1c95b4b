//! Cuts a table into blocks of whole lines, which can be read side by side.

use std::io::{self, Read};

pub(super) const BLOCK_BYTES: usize = 256 << 10;
pub(super) const MAX_LINE_BYTES: usize = 64 << 10;

pub(super) enum Fault {
    Unreadable(io::Error),
    LongLine,
}

/// The length of the first line with its ending: a line feed, a carriage return, or both.
pub(super) fn line_len(text: &[u8]) -> usize {
    match memchr::memchr2(b'\n', b'\r', text) {
        Some(end) if text[end..].starts_with(b"\r\n") => end + 2,
        Some(end) => end + 1,
        None => text.len(),
    }
}

/// `held` is what has been read of `input` already.
pub(super) fn blocks(
    held: Vec<u8>,
    mut input: impl Read,
) -> impl Iterator<Item = Result<Vec<u8>, Fault>> {
    let mut held = Some(held);
    std::iter::from_fn(move || {
        let mut block = held.take()?;
        block.reserve_exact(BLOCK_BYTES);
        match input.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block) {
            Ok(BLOCK_BYTES) => {}
            Ok(_) => return Some(Ok(block)),
            Err(error) => return Some(Err(Fault::Unreadable(error))),
        }
        // A carriage return at the very end may yet get its line feed.
        let decided = block.strip_suffix(b"\r").unwrap_or(&block);
        let Some(last_ending) = memchr::memrchr2(b'\n', b'\r', decided) else {
            return Some(Err(Fault::LongLine));
        };
        held = Some(block.split_off(last_ending + 1));
        Some(Ok(block))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_and_no_line_ending_is_split() {
        for ending in ["\n", "\r", "\r\n"] {
            for shift in 0..4 {
                let text = "x".repeat(shift) + &format!("12{ending}").repeat(200_000);
                let blocks: Vec<_> = blocks(Vec::new(), text.as_bytes()).flatten().collect();
                assert!(blocks.len() > 2 && blocks.concat() == text.as_bytes());
                assert!(blocks.iter().all(|block| block.ends_with(ending.as_bytes())));
            }
        }
    }
}
