//! Handling of words that come from outside: typing mistakes and names from the wire.

/// The candidate that `typed` most likely misspells.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance is quadratic, and no name is longer than this.
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    candidates
        .into_iter()
        .map(|candidate| {
            let lower = candidate.to_lowercase();
            let likeness = strsim::normalized_damerau_levenshtein(&typed, &lower);
            let shares_start =
                typed.len() > 2 && (lower.starts_with(&typed) || typed.starts_with(&lower));
            (if shares_start { 0.6 + 0.4 * likeness } else { likeness }, candidate)
        })
        .filter(|(likeness, _)| *likeness >= 0.55)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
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
        let reorders = matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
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
