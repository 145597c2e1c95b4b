//! What describes one meter's kind of table.

use super::layout::Layout;
use crate::channels::Quantity;
use crate::doubts::ANY_RANGE_A;
use crate::error::Problem;
use crate::series::Sampling;

/// A format gives only the fields in which it differs from [`TextFormat::ANY`].
pub(crate) struct TextFormat {
    pub name: &'static str,
    pub matches: fn(&Head) -> bool,
    /// Whether the line above the data names the columns.
    pub has_names: fn(&Layout) -> bool,
    /// What a column holds, in its base unit, where the header gives no unit.
    pub quantity: fn(&Head, &Place) -> Option<Quantity>,
    /// Where the time column has only whole seconds, the column with the rest.
    pub microseconds_column: Option<usize>,
    /// Where the time column only numbers the samples, what their times are.
    pub time_axis: fn(&Layout) -> Result<Option<TimeAxis>, Problem>,
    /// Whether the program is known to write another unit than this title, in lower case, states.
    pub misstates_time: fn(&str) -> bool,
    pub sampling: fn(&Head) -> Sampling,
    /// The most that the meter measures.
    pub range_a: f64,
}

impl TextFormat {
    /// A table whose header says all that is known.
    pub const ANY: Self = Self {
        name: "table",
        matches: |_| true,
        has_names: |_| true,
        quantity: |_, _| None,
        microseconds_column: None,
        time_axis: |_| Ok(None),
        misstates_time: |_| false,
        sampling: |_| Sampling::Points,
        range_a: ANY_RANGE_A,
    };
}

/// What a format is recognised by.
pub(crate) struct Head<'a> {
    pub layout: &'a Layout,
    pub file_name: &'a str,
    /// The columns' names in lower case.
    pub names: Vec<String>,
}

impl<'a> Head<'a> {
    pub fn new(layout: &'a Layout, file_name: &'a str) -> Self {
        let names = layout.names.iter().map(|name| name.to_lowercase()).collect();
        Self { layout, file_name, names }
    }

    /// Whether a column has this name.
    pub fn has(&self, wanted: &str) -> bool {
        self.names.iter().any(|name| name == wanted)
    }

    /// Whether a column's name contains this.
    pub fn has_part(&self, part: &str) -> bool {
        self.names.iter().any(|name| name.contains(part))
    }
}

/// A column of numbers.
pub(crate) struct Place<'a> {
    /// Among all columns, from 0.
    pub index: usize,
    /// No column before it holds numbers.
    pub is_first: bool,
    /// In lower case.
    pub name: &'a str,
}

/// The time of sample 0, and from each sample to the next, in seconds.
pub(crate) struct TimeAxis {
    pub start: f64,
    pub step: f64,
}
