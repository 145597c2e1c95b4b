//! The quantity and the unit that a column's name gives away.

use wiretoll_units::{Amps, Seconds, Volts, Watts};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quantity {
    Time,
    Current,
    Power,
    Voltage,
    /// The voltage across a shunt.
    Drop,
    Ignored,
}

impl Quantity {
    pub fn named_in(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if name == "t" || has_any(&["time", "date", "stamp", "zeit"]) {
            Some(Self::Time)
        } else if has_any(&["curr", "strom"]) {
            Some(Self::Current)
        } else if has_any(&["power"]) {
            Some(Self::Power)
        } else if has_any(&["volt"]) {
            Some(Self::Voltage)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Unit {
    pub quantity: Quantity,
    /// In base units. A negative one flips the readings' sign.
    pub scale: f64,
}

/// Each word comes before those that it contains.
const SPELLED_OUT: [(&str, &str); 12] = [
    ("milli", "m"),
    ("micro", "u"),
    ("nano", "n"),
    ("amperes", "a"),
    ("ampere", "a"),
    ("amps", "a"),
    ("watts", "w"),
    ("watt", "w"),
    ("volts", "v"),
    ("volt", "v"),
    ("seconds", "s"),
    ("second", "s"),
];

impl Unit {
    /// Reads `mA`, `[milliamps]` or `-uW`.
    pub fn parse(text: &str) -> Option<Self> {
        let text =
            text.trim().trim_matches(['(', ')', '[', ']']).to_lowercase().replace([' ', '_'], "");
        let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
        // A tool that took UTF-8 for Latin-1 leaves `Âµ` for `µ`.
        let mut symbol = text.strip_prefix('-').unwrap_or(&text).replace('â', "");
        for (long, short) in SPELLED_OUT {
            symbol = symbol.replace(long, short);
        }
        let one = format!("1 {symbol}");
        let of = |quantity, size: f64| Some(Self { quantity, scale: sign * size });
        if let Ok(Amps(size)) = one.parse() {
            of(Quantity::Current, size)
        } else if let Ok(Watts(size)) = one.parse() {
            of(Quantity::Power, size)
        } else if let Ok(Volts(size)) = one.parse() {
            of(Quantity::Voltage, size)
        } else if let Ok(Seconds(size)) = one.parse() {
            of(Quantity::Time, size)
        } else {
            None
        }
    }

    /// The unit in `Current (mA)`, `I[A]`, `current_uA` or `P/W`.
    pub fn named_in(name: &str) -> Option<Self> {
        let name = with_prefixes_joined(name.to_lowercase().replace('（', "(").replace('）', ")"));
        if let Some((_, opened)) = name.rsplit_once(['(', '['])
            && let Some(unit) = opened.split([')', ']']).next().and_then(Self::parse)
        {
            return Some(unit);
        }
        // In `Channel A` the letter is no unit, nor is a letter on its own.
        if name.starts_with("ch") || name.chars().count() == 1 {
            return None;
        }
        Self::parse(name.rsplit(['_', ' ', '/']).next()?)
    }
}

/// A tool that splits camel case leaves `power_m_w`, whose last word alone would be watts.
fn with_prefixes_joined(mut name: String) -> String {
    for prefix in ["m", "u", "µ", "n"] {
        for gap in ["_", " "] {
            name = name.replace(&format!("{gap}{prefix}{gap}"), &format!("{gap}{prefix}"));
        }
    }
    name
}

/// Whether a cell could stand in a header line of units.
pub(super) fn is_unit(cell: &str) -> bool {
    Unit::parse(cell).is_some() || cell.eq_ignore_ascii_case("sequence")
}
