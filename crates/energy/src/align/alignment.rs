//! Where a capture lies in a trace, and how that is known.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fit::Clock;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Alignment {
    /// `given`, `marker`, `correlation`, or `wall_clock` where that chose among equal fits.
    pub method: String,
    #[serde(skip)]
    pub offset_s: f64,
    pub uncertainty_s: Option<f64>,
    /// How much faster the meter's clock runs than the capture's.
    pub drift_ppm: Option<f64>,
    /// The correlation between the power and the fitted activity.
    pub score: Option<f64>,
    /// Why it may be wrong, or of another run. It is told among the warnings.
    #[serde(skip)]
    pub doubt: Option<String>,
}

impl Alignment {
    pub(crate) fn at(offset_s: f64, method: &str) -> Self {
        Self { method: method.into(), offset_s, ..Self::default() }
    }

    pub(crate) fn clock(&self) -> Clock {
        Clock { offset: self.offset_s, drift: self.drift_ppm.unwrap_or(0.0) * 1e-6 }
    }
}
