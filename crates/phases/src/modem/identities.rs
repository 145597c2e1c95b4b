//! Keeps a device's numbers out of the names that its traffic carries.

/// An IMEI without its check digit, or a short IMSI. An ICCID is longer.
const FEWEST_DIGITS: usize = 14;

/// Some services give each device a host name of its own, made of its IMEI or ICCID.
pub(crate) fn without_identities(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut masked = String::new();
    for run in letters.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
        if run.len() >= FEWEST_DIGITS {
            masked += &"x".repeat(run.len());
        } else {
            masked.extend(run);
        }
    }
    masked
}
