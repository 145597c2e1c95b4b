//! What a column can hold, and in which unit.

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

    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Current => "current",
            Self::Power => "power",
            Self::Voltage => "voltage",
            Self::Drop => "shunt",
            Self::Ignored => "ignored",
        }
    }

    /// The units that a message offers, with the base unit first.
    pub fn usual_units(self) -> &'static [&'static str] {
        match self {
            Self::Time => &["s", "ms", "us"],
            Self::Current => &["A", "mA", "uA"],
            Self::Power => &["W", "mW", "uW"],
            Self::Voltage | Self::Drop => &["V", "mV", "uV"],
            Self::Ignored => &["ignore"],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit {
    pub quantity: Quantity,
    /// In base units. A negative one flips the readings' sign.
    pub scale: f64,
}

/// Each word comes before those that it contains.
const SPELLED_OUT: [(&str, &str); 13] = [
    ("milli", "m"),
    ("micro", "u"),
    ("nano", "n"),
    ("amperes", "a"),
    ("ampere", "a"),
    ("amps", "a"),
    ("amp", "a"),
    ("watts", "w"),
    ("watt", "w"),
    ("volts", "v"),
    ("volt", "v"),
    ("seconds", "s"),
    ("second", "s"),
];

const PREFIXES: [(f64, &str); 5] = [(1e3, "k"), (1.0, ""), (1e-3, "m"), (1e-6, "u"), (1e-9, "n")];
const LONG_TIMES: [(f64, &str); 3] = [(60.0, "min"), (3600.0, "h"), (86_400.0, "d")];

/// What else meters list in a row of units.
const OTHER_UNITS: [&str; 17] = [
    "sequence", "c", "mc", "uc", "j", "mj", "uj", "ah", "mah", "uah", "wh", "mwh", "°c", "degc",
    "hz", "ohm", "dbm",
];

impl Unit {
    /// Reads `mA`, `[milliamps]`, `Amp DC` or `-uW`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = without_brackets(text).to_lowercase().replace([' ', '_'], "");
        let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
        let unsigned = text.strip_prefix('-').unwrap_or(&text);
        // A tool that took UTF-8 for Latin-1 leaves `Âµ` for `µ`.
        let mut symbol = unsigned.strip_suffix("dc").unwrap_or(unsigned).replace('â', "");
        if !symbol.starts_with(char::is_alphabetic) {
            return None;
        }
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

    /// Whether a cell could stand in a header line of units.
    pub fn is_any(cell: &str) -> bool {
        let lower = without_brackets(cell).to_lowercase();
        Self::parse(cell).is_some() || OTHER_UNITS.contains(&lower.as_str())
    }

    /// As `--column` takes it.
    pub fn symbol(self) -> String {
        const ROUNDING: f64 = 1e-9;
        let sign = if self.scale < 0.0 { "-" } else { "" };
        let has_size = |(size, _): &(f64, &str)| (self.scale.abs() / size - 1.0).abs() < ROUNDING;
        let base = self.quantity.usual_units()[0];
        if let Some((_, prefix)) = PREFIXES.into_iter().find(has_size) {
            format!("{sign}{prefix}{base}")
        } else if let Some((_, name)) = LONG_TIMES.into_iter().find(has_size) {
            format!("{sign}{name}")
        } else {
            format!("{:e} {base}", self.scale)
        }
    }
}

fn without_brackets(text: &str) -> &str {
    text.trim().trim_matches(['(', ')', '[', ']'])
}
