//! Quantities that people give either outright or per volt.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::parse::{Amps, Coulombs, Joules, QuantityError, Watts};

/// A quantity that may be written in either of two units.
#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
#[schemars(with = "String", rename = "Quantity")]
pub enum Either<A, B> {
    Plain(A),
    /// To be multiplied by a voltage.
    Electric(B),
}

pub type Draw = Either<Watts, Amps>;

pub type Capacity = Either<Joules, Coulombs>;

impl Capacity {
    pub fn joules(self, volts: Option<f64>) -> Option<f64> {
        match self {
            Self::Plain(joules) => Some(joules.0),
            Self::Electric(charge) => Some(charge.0 * volts?),
        }
    }
}

impl<A: FromStr<Err = QuantityError>, B: FromStr> FromStr for Either<A, B> {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        text.parse()
            .map(Self::Plain)
            .or_else(|error| text.parse().map(Self::Electric).map_err(|_| error))
    }
}

impl<'de, A: FromStr<Err = QuantityError>, B: FromStr> Deserialize<'de> for Either<A, B> {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(from)?;
        value
            .as_str()
            .map_or_else(|| value.to_string().parse(), str::parse)
            .map_err(serde::de::Error::custom)
    }
}
