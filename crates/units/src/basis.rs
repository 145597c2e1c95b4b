//! Where a figure came from, when it was not simply measured.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Worked out from a device profile.
    Modelled,
    /// Deduced from what encryption leaves visible.
    Inferred,
    /// Measured on an emulated CPU.
    Emulated,
}

/// From a field's dotted path to its basis. A field without an entry is measured.
pub type BasisMap = BTreeMap<std::borrow::Cow<'static, str>, Basis>;

impl Basis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Modelled => "modelled",
            Self::Inferred => "inferred",
            Self::Emulated => "emulated",
        }
    }

    /// The sign that tables and plots put beside such a figure.
    pub fn mark(self) -> char {
        match self {
            Self::Modelled => '*',
            Self::Inferred => '~',
            Self::Emulated => '^',
        }
    }
}
