//! The quick way through rows of plain decimals, which is what long traces hold. Any other row
//! goes the general way, and both give the same numbers.

use std::ops::Range;

use super::blocks::line_len;
use super::cells::{Dialect, EVERY_SECOND_COMMA};
use super::plan::{ABSENT, Plan};
use super::shapes::Shapes;
use crate::channels::is_unreal;
use crate::series::Reading;

/// For the room that a block's rows are given at first.
const USUAL_ROW_BYTES: usize = 16;

/// A block of lines, with the plain ones read.
pub(super) struct Sorted {
    pub text: Vec<u8>,
    /// Their times are still in the column's own unit.
    pub readings: Vec<Reading>,
    pub others: Vec<OtherLine>,
}

pub(super) struct OtherLine {
    pub readings_before: usize,
    /// Its place in the block's text.
    pub bytes: Range<usize>,
}

/// Whether a table has only columns that the quick way reads.
pub(super) fn suits(plan: &Plan, dialect: Dialect) -> bool {
    plan.places.rare().iter().all(|place| *place == ABSENT)
        && ![b' ', EVERY_SECOND_COMMA].contains(&dialect.separator)
}

/// Without a plan, no line is taken as plain.
pub(super) fn sort(text: Vec<u8>, plan: Option<&Plan>, dialect: Dialect) -> Sorted {
    let mut shapes = plan.map(|plan| {
        let columns = [plan.places.time, plan.places.load, plan.places.second];
        Shapes::new(columns, plan.width, plan.ends_at_width, dialect)
    });
    let mut rows = Vec::with_capacity(text.len() / USUAL_ROW_BYTES);
    let mut others = Vec::new();
    let mut at = 0;
    while at < text.len() {
        if let Some(shapes) = &mut shapes {
            at = shapes.read(&text, at, &mut rows);
        }
        let end = at + line_len(&text[at..]);
        if end > at {
            others.push(OtherLine { readings_before: rows.len(), bytes: at..end });
        }
        at = end;
    }
    let Some(plan) = plan else { return Sorted { text, readings: Vec::new(), others } };

    // Collecting reuses the rows' memory, and the check rides along to save a second pass.
    let mut are_real = true;
    let reading = |[time, load, second]: [f64; 3]| {
        let sample = plan.load.sample(load, || Some(second)).unwrap_or_default();
        are_real &= !is_unreal(load, sample);
        Reading { time, watts: sample.watts, amps: sample.amps }
    };
    let readings = rows.into_iter().map(reading).collect();
    // The general way names the line of a reading that cannot be.
    if are_real { Sorted { text, readings, others } } else { sort(text, None, dialect) }
}
