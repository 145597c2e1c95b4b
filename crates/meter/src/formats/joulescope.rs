//! Joulescope's CSV exports, whose headers name no units.

use crate::channels::Quantity;
use crate::series::Sampling;
use crate::table::{Head, Place, TextFormat};

/// For short pulses, on the JS110 and the JS220 alike.
pub(super) const RANGE_A: f64 = 10.0;

pub(super) const CSV: TextFormat = TextFormat {
    name: "joulescope",
    matches,
    quantity,
    sampling,
    range_a: RANGE_A,
    ..TextFormat::ANY
};

/// The logs of statistics have running totals.
fn is_log(head: &Head) -> bool {
    head.has("charge") && head.has("energy")
}

/// A log's first row counts if its own totals count it.
fn sampling(head: &Head) -> Sampling {
    if !is_log(head) {
        return Sampling::Points;
    }
    let energy = head.names.iter().position(|name| name == "energy");
    let first_j = energy.and_then(|column| head.layout.values(column).next());
    Sampling::Means { counts_first: first_j.is_some_and(|joules| joules != 0.0) }
}

fn matches(head: &Head) -> bool {
    if is_log(head) {
        return true;
    }
    let mut above_data = head.layout.preamble.iter().take(head.layout.lines_before_data as usize);
    let has_commented_header =
        above_data.any(|cells| cells[0].starts_with('#') && cells[0].contains("time"));
    let is_current =
        |name: &String| name == "current" || name.ends_with(".i") || name.ends_with(".current");
    has_commented_header && head.names.iter().any(is_current)
}

fn quantity(_: &Head, column: &Place) -> Option<Quantity> {
    // The instrument's name may stand before a dot.
    match column.name.rsplit('.').next()? {
        "time" | "timestamp" => Some(Quantity::Time),
        "current" | "i" => Some(Quantity::Current),
        "voltage" | "v" => Some(Quantity::Voltage),
        "power" | "p" => Some(Quantity::Power),
        _ => None,
    }
}
