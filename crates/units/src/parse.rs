//! Typed quantities and how they are read from text such as `500 kB` or `2.6Mbps`.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum QuantityError {
    #[error("\"{text}\" is not {kind}; write it like \"{example}\"")]
    NotANumber { text: String, kind: &'static str, example: &'static str },
    #[error("{number} has no unit; write it like \"{number} {unit}\"")]
    MissingUnit { number: String, unit: &'static str },
    #[error("\"{unit}\" is not a unit for {kind}; use one of {known}")]
    UnknownUnit { unit: String, kind: &'static str, known: &'static str },
    #[error("\"{text}\" could mean two things; {remedy}")]
    Ambiguous { text: String, remedy: &'static str },
    #[error("\"{text}\" is out of range; {remedy}")]
    OutOfRange { text: String, remedy: &'static str },
}

struct Kind {
    name: &'static str,
    example: &'static str,
    known: &'static str,
    /// A unit's size in base units. `Err` holds the remedy for a unit with two readings.
    scale: fn(&str) -> Option<Result<f64, &'static str>>,
}

impl Kind {
    fn parse(&self, text: &str) -> Result<f64, QuantityError> {
        let text = text.trim();
        let (number, unit) = split_number(text);
        if number.contains(',') {
            let remedy = "use a point for decimals and no thousands separator";
            return Err(QuantityError::Ambiguous { text: text.into(), remedy });
        }
        let value: f64 = number.replace('_', "").parse().map_err(|_| {
            QuantityError::NotANumber { text: text.into(), kind: self.name, example: self.example }
        })?;
        let scale = match (self.scale)(unit) {
            Some(Ok(scale)) => scale,
            Some(Err(remedy)) => {
                return Err(QuantityError::Ambiguous { text: text.into(), remedy });
            }
            // Zero is the same in every unit.
            None if unit.is_empty() && value == 0.0 => 1.0,
            None if unit.is_empty() => {
                let unit = split_number(self.example).1;
                return Err(QuantityError::MissingUnit { number: number.into(), unit });
            }
            None => {
                let (kind, known) = (self.name, self.known);
                return Err(QuantityError::UnknownUnit { unit: unit.into(), kind, known });
            }
        };
        // Dividing by the whole number keeps "9 ms" equal to 0.009.
        let inverse = (1.0 / scale).round();
        let scaled =
            if scale < 1.0 && 1.0 / inverse == scale { value / inverse } else { value * scale };
        if !(0.0..1e18).contains(&scaled) {
            let remedy = "give a value that is neither negative nor astronomical";
            return Err(QuantityError::OutOfRange { text: text.into(), remedy });
        }
        Ok(scaled)
    }
}

fn split_number(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let is_numeric = |at: usize| match bytes[at] {
        b'0'..=b'9' | b'.' | b',' | b'_' | b'+' | b'-' => true,
        b'e' | b'E' => at > 0 && matches!(bytes.get(at + 1), Some(b'0'..=b'9' | b'+' | b'-')),
        _ => false,
    };
    let end = (0..bytes.len()).find(|&at| !is_numeric(at)).unwrap_or(bytes.len());
    (&text[..end], text[end..].trim())
}

/// Prefixes of sizes and rates, where nobody means milli by `m`.
fn large_prefix(prefix: &str) -> Option<f64> {
    Some(match prefix.to_lowercase().as_str() {
        "" => 1.0,
        "k" | "kilo" => 1e3,
        "m" | "mega" => 1e6,
        "g" | "giga" => 1e9,
        "ki" => 1024.0,
        "mi" => 1024.0 * 1024.0,
        "gi" => 1024.0 * 1024.0 * 1024.0,
        _ => return None,
    })
}

/// Prefixes of electrical units, where nobody means mega by `M`.
fn small_prefix(prefix: &str) -> Option<f64> {
    Some(match prefix {
        "" => 1.0,
        "k" => 1e3,
        "m" => 1e-3,
        "u" | "µ" | "μ" => 1e-6,
        "n" => 1e-9,
        _ => return None,
    })
}

fn prefixed(unit: &str, bases: &[(&str, f64)], prefix: fn(&str) -> Option<f64>) -> Option<f64> {
    let unit = unit.to_lowercase();
    bases.iter().find_map(|(base, size)| Some(prefix(unit.strip_suffix(base)?)? * size))
}

fn size_scale(unit: &str) -> Option<Result<f64, &'static str>> {
    if matches!(unit, "Kb" | "Mb" | "Gb") {
        return Some(Err("write kB, MB or GB for bytes"));
    }
    prefixed(unit, &[("b", 1.0), ("byte", 1.0), ("bytes", 1.0)], large_prefix).map(Ok)
}

fn rate_scale(unit: &str) -> Option<Result<f64, &'static str>> {
    if unit.ends_with("B/s") || unit.ends_with("Bps") {
        return prefixed(unit, &[("b/s", 8.0), ("bps", 8.0)], large_prefix).map(Ok);
    }
    let bases = [("bit/s", 1.0), ("bits/s", 1.0), ("bps", 1.0), ("b/s", 1.0), ("bit", 1.0)];
    prefixed(unit, &bases, large_prefix).map(Ok)
}

fn time_scale(unit: &str) -> Option<Result<f64, &'static str>> {
    Some(Ok(match unit.to_lowercase().as_str() {
        "ns" => 1e-9,
        "us" | "µs" | "μs" => 1e-6,
        "ms" | "msec" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hour" | "hours" => 3600.0,
        "d" | "day" | "days" => 86_400.0,
        "m" => return Some(Err("write ms or min")),
        _ => return None,
    }))
}

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $example:literal, $known:literal, $scale:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, JsonSchema)]
#[schemars(with = "String", extend("type" = ["string", "integer"], "maximum" = 0, "pattern" = "^[0-9.]", "examples" = [$example]))]
pub struct $name(pub f64);

        impl FromStr for $name {
            type Err = QuantityError;

            fn from_str(text: &str) -> Result<Self, QuantityError> {
                Kind { name: $kind, example: $example, known: $known, scale: $scale }
                    .parse(text)
                    .map(Self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_any(TextVisitor(std::marker::PhantomData))
            }
        }
    };
}

/// Reads numbers as text too, so that a bare one gets the "has no unit" remedy.
struct TextVisitor<T>(std::marker::PhantomData<T>);

impl<T: FromStr<Err = QuantityError>> serde::de::Visitor<'_> for TextVisitor<T> {
    type Value = T;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a number with its unit, in quotes")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: serde::de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

fn electrical(unit: &str, bases: &[(&str, f64)]) -> Option<Result<f64, &'static str>> {
    prefixed(unit, bases, small_prefix).map(Ok)
}

quantity!(Seconds, "a time", "20 ms", "us, ms, s, min, h, d", time_scale);
quantity!(
    /// Bits a second.
    BitRate, "a rate", "2.6 Mbit/s", "bit/s, kbit/s, Mbit/s, Gbit/s, kB/s, MB/s", rate_scale
);
quantity!(
    /// Bytes a second.
    ByteRate, "a rate", "1.4 MB/s", "kB/s, MB/s, kbit/s, Mbit/s",
    |unit| Some(rate_scale(unit)?.map(|bits| bits / 8.0))
);
quantity!(
    /// A share, where 1.0 is 100%.
    Fraction, "a percentage", "1%", "%", |unit| (unit == "%").then_some(Ok(0.01))
);
quantity!(Watts, "a power", "200 mW", "uW, mW, W", |unit| electrical(unit, &[("w", 1.0)]));
quantity!(Amps, "a current", "5 mA", "nA, uA, mA, A", |unit| electrical(unit, &[("a", 1.0)]));
quantity!(Volts, "a voltage", "3.7 V", "mV, V", |unit| electrical(unit, &[("v", 1.0)]));
quantity!(Ohms, "a resistance", "0.1 ohm", "mohm, ohm", |unit| {
    electrical(unit, &[("ohm", 1.0), ("ohms", 1.0), ("ω", 1.0)])
});
quantity!(Hertz, "a frequency", "5 kHz", "Hz, kHz, MHz, GHz", |unit| {
    prefixed(unit, &[("hz", 1.0), ("s/s", 1.0), ("sps", 1.0)], large_prefix).map(Ok)
});
quantity!(Joules, "an energy", "60 mJ", "uJ, mJ, J, kJ, mWh, Wh", |unit| {
    electrical(unit, &[("j", 1.0), ("wh", 3600.0)])
});
quantity!(Coulombs, "a charge", "410 mAh", "mAh, Ah, C", |unit| {
    electrical(unit, &[("ah", 3600.0), ("c", 1.0)])
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(with = "String", extend("type" = ["string", "integer"], "maximum" = 0, "pattern" = "^[0-9.]", "examples" = ["100 kB"]))]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let known = "B, kB, MB, GB, KiB, MiB, GiB";
        let value =
            Kind { name: "a size", example: "100 kB", known, scale: size_scale }.parse(text)?;
        if (value - value.round()).abs() > 1e-3 {
            let remedy = "give a whole number of bytes";
            return Err(QuantityError::OutOfRange { text: text.trim().into(), remedy });
        }
        Ok(Self(value.round() as u64))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(TextVisitor(std::marker::PhantomData))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_decimal_however_they_are_spelled() {
        for text in ["500 kB", "500KB", "500kb", " 0.5 MB ", "5e5 B", "500_000 bytes"] {
            assert_eq!(text.parse(), Ok(Bytes(500_000)), "{text}");
        }
        assert_eq!("2 KiB".parse(), Ok(Bytes(2048)));
    }

    #[test]
    fn rates_tell_bits_from_bytes() {
        for text in ["2.6 Mbit/s", "2.6Mbps", "2600 kbps", "2.6 MBIT/S", "325 kB/s"] {
            assert_eq!(text.parse(), Ok(BitRate(2_600_000.0)), "{text}");
        }
    }

    #[test]
    fn other_units_reach_their_base() {
        assert_eq!("9 ms".parse(), Ok(Seconds(0.009)));
        assert_eq!("15min".parse(), Ok(Seconds(900.0)));
        assert_eq!("0".parse(), Ok(Seconds(0.0)));
        assert_eq!("2.5%".parse(), Ok(Fraction(0.025)));
        assert_eq!("1000 mAh".parse(), Ok(Coulombs(3600.0)));
        assert_eq!("200 µW".parse(), Ok(Watts(0.0002)));
    }

    #[test]
    fn mistakes_come_with_their_remedy() {
        let message = |text: &str| text.parse::<Bytes>().unwrap_err().to_string();
        assert_eq!(message("500"), "500 has no unit; write it like \"500 kB\"");
        assert!(message("1,500 kB").contains("use a point"));
        assert!(message("5 Mb").contains("write kB, MB or GB"));
        assert!(message("5 ms").contains("not a unit for a size"));
        assert!(message("-5 kB").contains("negative"));
        assert!(message("1.5 B").contains("whole number"));
        assert!(message("big").contains("like \"100 kB\""));
    }
}
