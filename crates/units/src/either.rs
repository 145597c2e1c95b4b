//! Quantities that people give either outright or per volt.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::parse::QuantityError;
use crate::quantity::{Amps, Coulombs, Joules, Watts};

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
            Self::Plain(Joules(joules)) => Some(joules),
            Self::Electric(Coulombs(charge)) => Some(charge * volts?),
        }
    }
}

impl<A: FromStr<Err = QuantityError>, B: FromStr> FromStr for Either<A, B> {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        match (text.parse(), text.parse()) {
            (Ok(plain), _) => Ok(Self::Plain(plain)),
            (Err(_), Ok(electric)) => Ok(Self::Electric(electric)),
            (Err(error), Err(_)) => Err(error),
        }
    }
}

impl<'de, A: FromStr<Err = QuantityError>, B: FromStr> Deserialize<'de> for Either<A, B> {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        // Any other value is read as its text, so that a bare number gets its remedy.
        let text = match toml::Value::deserialize(from)? {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        text.parse().map_err(serde::de::Error::custom)
    }
}
