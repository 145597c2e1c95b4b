//! The typed quantities. Each is read from text, and stored as a number.

use std::marker::PhantomData;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::parse::{Kind, QuantityError};
use crate::scale;

/// Takes the type, what a message calls it, an example, the units to offer, and their reader.
macro_rules! quantity {
    (
        $(#[$doc:meta])*
        $name:ident, $kind:literal, $example:literal, $known:literal, $scale:path
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, JsonSchema)]
        #[schemars(with = "String")]
        #[schemars(extend("type" = ["string", "integer"], "maximum" = 0))]
        #[schemars(extend("pattern" = "^[0-9.]", "examples" = [$example]))]
        pub struct $name(pub f64);

        impl FromStr for $name {
            type Err = QuantityError;

            fn from_str(text: &str) -> Result<Self, QuantityError> {
                let kind = Kind { name: $kind, example: $example, known: $known, scale: $scale };
                kind.parse(text).map(Self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_any(TextVisitor(PhantomData))
            }
        }
    };
}

quantity!(Seconds, "a time", "20 ms", "us, ms, s, min, h, d", scale::time);
quantity!(
    /// Bits a second.
    BitRate, "a rate", "2.6 Mbit/s", "bit/s, kbit/s, Mbit/s, Gbit/s, kB/s, MB/s", scale::bit_rate
);
quantity!(
    /// Bytes a second.
    ByteRate, "a rate", "1.4 MB/s", "kB/s, MB/s, kbit/s, Mbit/s", scale::byte_rate
);
quantity!(
    /// A share, where 1.0 is 100%.
    Fraction, "a percentage", "1%", "%", scale::percentage
);
quantity!(Watts, "a power", "200 mW", "uW, mW, W", scale::power);
quantity!(Amps, "a current", "5 mA", "nA, uA, mA, A", scale::current);
quantity!(Volts, "a voltage", "3.7 V", "mV, V", scale::voltage);
quantity!(Ohms, "a resistance", "0.1 ohm", "mohm, ohm", scale::resistance);
quantity!(Hertz, "a frequency", "5 kHz", "Hz, kHz, MHz, GHz", scale::frequency);
quantity!(Joules, "an energy", "60 mJ", "uJ, mJ, J, kJ, mWh, Wh", scale::energy);
quantity!(Coulombs, "a charge", "410 mAh", "mAh, Ah, C", scale::charge);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(with = "String")]
#[schemars(extend("type" = ["string", "integer"], "maximum" = 0))]
#[schemars(extend("pattern" = "^[0-9.]", "examples" = ["100 kB"]))]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        /// By how much floating point may miss a whole number.
        const ROUNDING: f64 = 1e-3;
        let known = "B, kB, MB, GB, KiB, MiB, GiB";
        let kind = Kind { name: "a size", example: "100 kB", known, scale: scale::size };
        let value = kind.parse(text)?;
        if (value - value.round()).abs() > ROUNDING {
            let remedy = "give a whole number of bytes";
            return Err(QuantityError::OutOfRange { text: text.trim().into(), remedy });
        }
        Ok(Self(value.round() as u64))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(TextVisitor(PhantomData))
    }
}

/// Reads numbers as text too, so that a bare one gets the "has no unit" remedy.
struct TextVisitor<T>(PhantomData<T>);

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
