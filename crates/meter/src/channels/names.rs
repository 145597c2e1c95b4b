//! What a column's name gives away: its unit, its channel, and whether it is a reading at all.

use super::unit::{Quantity, Unit};

/// A column with one of these is about the readings, and holds none.
const ABOUT_READINGS: [&str; 20] = [
    "max",
    "maximum",
    "min",
    "minimum",
    "peak",
    "p2p",
    "std",
    "stdev",
    "stddev",
    "sigma",
    "range",
    "limit",
    "set",
    "setpoint",
    "offset",
    "gain",
    "lsb",
    "threshold",
    "factor",
    "error",
];
const MEANS: [&str; 3] = ["avg", "average", "mean"];
/// These say what is measured, and not where.
const QUANTITIES: [&str; 12] = [
    "current", "curr", "strom", "i", "voltage", "volt", "spannung", "v", "u", "power", "leistung",
    "p",
];
/// After one of these, a lone `A` is a unit.
const CURRENTS: [&str; 12] = [
    "i", "ibat", "ibus", "icc", "idd", "iin", "iout", "iload", "load", "draw", "battery", "supply",
];
const PREFIXES: [&str; 7] = ["m", "u", "µ", "n", "milli", "micro", "nano"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Name {
    pub unit: Option<Unit>,
    /// Without the unit, and in lower case.
    words: Vec<String>,
}

impl Name {
    /// Finds the unit in `Current (mA)`, `I[A]`, `current_uA` or `P/W`.
    pub fn parse(name: &str) -> Self {
        let name = name.replace('（', "(").replace('）', ")");
        if let Some((before, opened)) = name.rsplit_once(['(', '['])
            && let Some((inside, after)) = opened.split_once([')', ']']).or(Some((opened, "")))
            && let Some(unit) = Unit::parse(inside)
        {
            return Self { unit: Some(unit), words: words(&format!("{before} {after}")) };
        }
        let joined = with_prefixes_joined(&name);
        let (before, last) = joined.rsplit_once(['_', ' ', '/']).unwrap_or(("", &joined));
        let words_before = words(before);
        if let Some(unit) = Unit::parse(last) {
            let follows_slash = joined[before.len()..].starts_with('/');
            if follows_slash || is_meant_as_unit(last, unit, &words_before) {
                return Self { unit: Some(unit), words: words_before };
            }
        }
        Self { unit: None, words: words(&name) }
    }

    pub fn has_any(&self, wanted: &[&str]) -> bool {
        self.words.iter().any(|word| wanted.contains(&word.as_str()))
    }

    /// As `current_range` and `Max Current` are.
    pub fn is_about_readings(&self) -> bool {
        self.has_any(&ABOUT_READINGS)
    }

    pub fn is_of_means(&self) -> bool {
        self.has_any(&MEANS)
    }

    /// The words that a channel's current and its voltage have in common, such as `usb` or `2`.
    pub fn channel(&self) -> Vec<&str> {
        let words = self.words.iter().map(String::as_str);
        words.filter(|word| !QUANTITIES.contains(word) && !MEANS.contains(word)).collect()
    }
}

/// Whether the last word of a name, which could be a unit, is one.
fn is_meant_as_unit(last: &str, unit: Unit, before: &[String]) -> bool {
    let named = Quantity::named_in(&before.join(" "));
    let is_letter = last.chars().count() == 1;
    let is_channel = before.first().is_some_and(|word| word == "ch" || word == "channel");
    if is_letter && (before.is_empty() || is_channel) {
        return false;
    }
    match unit.quantity {
        // `Sensor A` is one of several sensors, and `ADC` a converter.
        Quantity::Current if is_letter || last.eq_ignore_ascii_case("adc") => {
            let has_current = before.iter().any(|word| CURRENTS.contains(&word.as_str()));
            is_letter && (named == Some(Quantity::Current) || (named.is_none() && has_current))
        }
        // `current_min` is not in minutes.
        Quantity::Time => named.is_none_or(|named| named == Quantity::Time),
        _ => true,
    }
}

/// In `power_m_w` or `current_milli_amps`, the last word alone would be the base unit.
fn with_prefixes_joined(name: &str) -> String {
    let gaps = ['_', ' '];
    if let Some((before, last)) = name.rsplit_once(gaps)
        && let Some(prefix) = before.rsplit(gaps).next()
        && PREFIXES.contains(&prefix.to_lowercase().as_str())
        && (prefix.len() < before.len() || prefix.chars().count() > 1)
    {
        return format!("{before}{last}");
    }
    name.into()
}

/// Splits at signs, before a number, and within `busVoltage`.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let before = letters[..index].last().copied().unwrap_or(' ');
        let after = letters.get(index + 1).copied().unwrap_or(' ');
        let starts_word = before.is_lowercase() && letter.is_uppercase() && after.is_lowercase();
        let starts_number = before.is_alphabetic() && letter.is_numeric() && !after.is_alphabetic();
        if starts_word || starts_number {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { *letter } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_found_only_where_one_is_meant() {
        for (name, symbol) in [
            ("Current (mA)", Some("mA")),
            ("I[A]", Some("A")),
            ("I_A", Some("A")),
            ("P/W", Some("W")),
            ("U_V", Some("V")),
            ("current_milli_amps", Some("mA")),
            ("Milli Amps", Some("mA")),
            ("power_m_w", Some("mW")),
            ("ch1_mA", Some("mA")),
            ("elapsed_min", Some("min")),
            ("Sensor A", None),
            ("Channel A", None),
            ("Voltage A", None),
            ("Current ADC", None),
            ("current_min", None),
        ] {
            assert_eq!(Name::parse(name).unit.map(Unit::symbol).as_deref(), symbol, "{name}");
        }
    }

    #[test]
    fn a_channel_is_what_remains_of_a_name() {
        assert_eq!(Name::parse("USB(mA)").channel(), Name::parse("USB Voltage(V)").channel());
        assert_eq!(Name::parse("I2 [A]").channel(), ["2"]);
        assert_eq!(Name::parse("busVoltage_V").channel(), ["bus"]);
    }
}
