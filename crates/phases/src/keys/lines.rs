//! Key files, which have an entry on each line.

const MAX_ERRORS: usize = 3;

/// A line of a key file that could not be read. It never quotes the line, which holds secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineError {
    pub line: usize,
    pub reason: String,
}

/// Hands each line that is neither blank nor a comment to `add`, and returns its first few errors.
pub(super) fn read_lines(
    file: &[u8],
    is_padding: impl Fn(char) -> bool,
    mut add: impl FnMut(&str) -> Result<(), &'static str>,
) -> Vec<LineError> {
    let mut errors = Vec::new();
    for (index, line) in wiretoll_files::decode_text(file).lines().enumerate() {
        let line = line.trim_matches(&is_padding);
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Err(reason) = add(line)
            && errors.len() < MAX_ERRORS
        {
            errors.push(LineError { line: index + 1, reason: reason.into() });
        }
    }
    errors
}
