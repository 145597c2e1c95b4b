//! In `--set`, commas make a list. Some people also write them within a number.

/// The warning for a value that can be read as one number too, such as `0,5%` or `1,500`.
pub(super) fn doubt(value: &str) -> Option<String> {
    const GROUP_DIGITS: usize = 3;
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let parts: Vec<&str> = value.trim().split(',').collect();
    for pair in parts.windows(2) {
        let (whole, rest) = (pair[0].trim_start(), pair[1]);
        let unit = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &rest[..rest.len() - unit.len()];
        if !is_digits(whole) || digits.is_empty() || unit.starts_with(['.', ']']) {
            continue;
        }
        let could_group =
            whole != "0" && whole.len() <= GROUP_DIGITS && digits.len() == GROUP_DIGITS;
        let is_padded = digits.len() > 1 && digits.starts_with('0');
        let number = if could_group && (parts.len() == 2 || is_padded) {
            format!("{whole}{rest}")
        } else if !unit.is_empty() || is_padded {
            format!("{whole}.{rest}")
        } else {
            continue;
        };
        return Some(format!(
            "\"{whole},{rest}\" is read as two values, {whole} and {rest}; for one value write \
             {number}, and for two put a space after the comma"
        ));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::doubt;

    #[test]
    fn only_a_comma_that_could_stand_within_a_number_is_questioned() {
        for (value, one) in [("0,5%", "0.5%"), ("1,500", "1500"), ("2ms,0,25 s", "0.25 s")] {
            assert!(doubt(value).unwrap().contains(&format!("write {one},")), "{value}");
        }
        for value in
            ["0%,5%", "0, 5%", "1,10,100", "1,2", "576,1500", "1kB,2kB", "0,0.5%", "1.2,1.3"]
        {
            assert_eq!(doubt(value), None, "{value}");
        }
    }
}
