//! Handling of words that come from outside: typing mistakes and names from the wire.

/// The distance is quadratic, and no name is longer than this.
const LONGEST_NAME: usize = 100;
/// Words that are less alike are not offered for each other.
const LEAST_LIKENESS: f64 = 0.55;
/// The likeness that two words have just because one begins with the other.
const SHARED_START_LIKENESS: f64 = 0.6;
const SHORTEST_SHARED_START: usize = 3;

/// The candidate that `typed` most likely misspells.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(LONGEST_NAME).collect();
    let mut best = None;
    let mut to_match = LEAST_LIKENESS;
    for candidate in candidates {
        let likeness = likeness(&typed, &candidate.to_lowercase());
        if likeness >= to_match {
            best = Some(candidate);
            to_match = likeness;
        }
    }
    best
}

/// From 0 for nothing in common to 1 for the same word.
fn likeness(typed: &str, candidate: &str) -> f64 {
    let by_edits = strsim::normalized_damerau_levenshtein(typed, candidate);
    let shares_start = candidate.starts_with(typed) || typed.starts_with(candidate);
    if shares_start && typed.len() >= SHORTEST_SHARED_START {
        SHARED_START_LIKENESS + (1.0 - SHARED_START_LIKENESS) * by_edits
    } else {
        by_edits
    }
}

/// The remedy for a word that is not among `known`: the likely one, or else all of them.
pub fn did_you_mean(typed: &str, known: &[&str]) -> String {
    match closest(typed, known.iter().copied()) {
        Some(likely) => format!("did you mean \"{likely}\"?"),
        None => format!("use one of: {}", known.join(", ")),
    }
}

/// `text` with everything that could steer a terminal written as an escape.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || moves_text(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// Unicode's marks of direction, and its line and paragraph separators.
fn moves_text(c: char) -> bool {
    matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` as one word of a suggested command, which a shell will not run or expand.
pub fn shell_word(text: &str) -> String {
    // Only a NUL cannot be quoted, and a printable text has none.
    shlex::try_quote(&printable(text)).unwrap_or_default().into()
}

/// `text` as a CSV cell that a spreadsheet will not run as a formula.
pub fn spreadsheet_safe(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_words() {
        let known = ["cipher_suite", "size", "repeats"];
        assert_eq!(closest("cipher", known), Some("cipher_suite"));
        assert_eq!(closest("szie", known), Some("size"));
        assert_eq!(closest("colour", known), None);
    }

    #[test]
    fn hostile_names_are_defused() {
        assert_eq!(printable("a\u{1b}[2Jb\u{202e}"), "a\\u{1b}[2Jb\\u{202e}");
        assert_eq!(spreadsheet_safe("=1+1"), "'=1+1");
        assert_eq!(spreadsheet_safe("example.test"), "example.test");
    }
}
