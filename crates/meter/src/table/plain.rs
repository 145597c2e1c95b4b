//! The quick way through rows of plain decimals, which is what long traces hold. Any other row
//! goes the general way, and both give the same numbers.

use std::ops::Range;

use super::blocks::line_len;
use super::cells::Dialect;
use super::columns::Plan;
use super::shapes::Shapes;
use crate::series::Reading;

/// A block of lines, with the plain ones read.
pub(super) struct Sorted {
    pub text: Vec<u8>,
    /// Their times are still in the column's own unit.
    pub readings: Vec<Reading>,
    /// Each other line, after how many readings it stands.
    pub others: Vec<(usize, Range<usize>)>,
}

/// Whether a table has only columns that the quick way reads.
pub(super) fn suits(plan: &Plan, dialect: Dialect) -> bool {
    let [_, fraction, _, _, marker] = plan.indices;
    fraction.min(marker) >= plan.width && dialect.separator != b' '
}

/// Without a plan, no line is taken as plain.
pub(super) fn sort(text: Vec<u8>, plan: Option<&Plan>, dialect: Dialect) -> Sorted {
    let (mut rows, mut others, mut at) = (Vec::with_capacity(text.len() / 16), Vec::new(), 0);
    let mut shapes = plan.map(|plan| {
        let [time, _, load, second, _] = plan.indices;
        Shapes::new([time, load, second], plan.width, dialect)
    });
    while at < text.len() {
        at = shapes.as_mut().map_or(at, |shapes| shapes.read(&text, at, &mut rows));
        let end = at + line_len(&text[at..]);
        others.extend((end > at).then_some((rows.len(), at..end)));
        at = end;
    }
    let Some(plan) = plan else { return Sorted { text, readings: Vec::new(), others } };
    let mut are_real = true;
    let reading = |[time, load, second]: [f64; 3]| {
        let (watts, amps) = plan.sample(load, || Some(second)).unwrap_or_default();
        are_real &= !super::is_unreal(load, watts, amps);
        Reading { time, watts, amps }
    };
    let readings = rows.into_iter().map(reading).collect();
    // The general way names the line of a reading that cannot be.
    if are_real { Sorted { text, readings, others } } else { sort(text, None, dialect) }
}
