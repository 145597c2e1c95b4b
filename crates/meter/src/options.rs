//! What the user says about a trace.

use std::num::NonZeroUsize;

#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    pub voltage: Option<f64>,
    pub shunt: Option<f64>,
    pub sample_rate: Option<f64>,
    /// Each `NAME=UNIT` of `--column`.
    pub columns: Vec<(String, String)>,
    /// Whether a comma is the decimal sign, where the numbers do not show it.
    pub decimal_comma: Option<bool>,
    /// Each row is the mean over the interval that ends at its time.
    pub means: bool,
    /// The digital line or column that marks activity.
    pub marker: Option<String>,
    /// Every core, unless this says otherwise.
    pub threads: Option<NonZeroUsize>,
}

/// Sample rates that differ by no more than this share are taken to agree.
pub(crate) const RATE_TOLERANCE: f64 = 0.02;

/// The number of the line that a marker such as `D3` names.
pub(crate) fn digital_line(name: &str) -> Option<usize> {
    name.strip_prefix(['D', 'd'])?.parse().ok().filter(|line| *line < DIGITAL_LINES)
}

pub(crate) const DIGITAL_LINES: usize = 8;
