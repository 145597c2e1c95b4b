//! Reading text as people save it.

/// Reads a file that a person typed, such as a study or a profile.
pub fn read_text(path: &std::path::Path) -> std::io::Result<String> {
    use std::io::Read;
    const MAX_BYTES: u64 = 4 << 20;
    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(std::io::Error::other(
            "it is over 4 MB, so it is probably another kind of file",
        ));
    }
    Ok(decode_text(&bytes))
}

/// The text of a file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark, or
/// else Latin-1. Every line ends in `\n`.
pub fn decode_text(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &rest.as_chunks().0.iter().map(|pair| unit(*pair)).collect::<Vec<_>>(),
        )
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, 1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec())
            .unwrap_or_else(|_| rest.iter().map(|byte| char::from(*byte)).collect()),
    };
    text.replace("\r\n", "\n").replace('\r', "\n")
}
