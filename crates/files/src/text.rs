//! Text as editors and spreadsheets save it: UTF-8, UTF-16 or Latin-1, with any line ending.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_TYPED_BYTES: u64 = 4 << 20;

/// The one place where bytes become text. A byte-order mark decides, and UTF-8 passes untouched.
fn decoder<R: Read>(input: R, without_mark: Option<&'static Encoding>) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(without_mark)
        .bom_override(true)
        .strip_bom(true)
        .utf8_passthru(true)
        .build(input)
}

/// What to assume where there is no mark; `None` is UTF-8. Detectors that go by a language's
/// letters cannot tell: they take the `µA` in a table of numbers for a Chinese character.
fn unmarked_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        _ if str::from_utf8(bytes).is_err() => Some(WINDOWS_1252),
        _ => None,
    }
}

/// A text of any length with UTF-16 turned into UTF-8. Latin-1 passes as it is, since a table's
/// digits are the same in both and decoding them would take half as long again. So whoever needs
/// the words in a part gives that part to [`decode_text`].
pub fn stream_text(input: impl Read) -> impl Read {
    decoder(input, None)
}

/// Text that is all in memory. Every line of the result ends in `\n`.
pub fn decode_text(bytes: &[u8]) -> String {
    let mut utf8 = Vec::with_capacity(bytes.len());
    decoder(bytes, unmarked_encoding(bytes))
        .read_to_end(&mut utf8)
        .expect("reading from memory cannot fail");
    String::from_utf8_lossy(&utf8).replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads a file that a person typed, such as a study or a profile.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_TYPED_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TYPED_BYTES {
        return Err(io::Error::other("it is over 4 MB, so it is probably another kind of file"));
    }
    Ok(decode_text(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let encodings: [&[u8]; 6] = [
            b"5 \xc2\xb5A",
            b"\xef\xbb\xbf5 \xc2\xb5A",
            b"5 \xb5A",
            b"\xff\xfe5\0 \0\xb5\0A\0",
            b"\xfe\xff\x005\0 \0\xb5\0A",
            b"5\0 \0\xb5\0A\0",
        ];
        for bytes in encodings {
            assert_eq!(decode_text(bytes), "5 µA", "{bytes:x?}");
        }
    }

    #[test]
    fn every_line_ends_in_a_line_feed() {
        assert_eq!(decode_text(b"a\r\nb\rc\ncaf\xe9"), "a\nb\nc\ncafé");
    }

    #[test]
    fn a_stream_of_utf_16_becomes_utf_8() {
        let utf16: &[u8] = b"\xff\xfe5\0 \0\xb5\0A\0";
        assert_eq!(io::read_to_string(stream_text(utf16)).unwrap(), "5 µA");
    }
}
