//! Oscilloscopes' CSV: a column of seconds, and one of volts for each channel.

use crate::error::Problem;
use crate::table::{Head, Layout, Place, Quantity, TextFormat, TimeAxis};

const SCOPE: TextFormat = TextFormat { quantity, ..TextFormat::ANY };

pub(super) const RIGOL: TextFormat = TextFormat {
    name: "rigol",
    matches: |head| head.has("start") && head.has("increment"),
    time_axis: rigol_time_axis,
    ..SCOPE
};

pub(super) const KEYSIGHT: TextFormat =
    TextFormat { name: "keysight", matches: |head| head.has("x-axis"), ..SCOPE };

pub(super) const SIGLENT: TextFormat = TextFormat {
    name: "siglent",
    matches: |head| head.has("second") && head.layout.setting("Source").is_some(),
    ..SCOPE
};

pub(super) const TEKTRONIX: TextFormat = TextFormat {
    name: "tektronix",
    matches: |head| head.layout.setting("Record Length").is_some(),
    // Some models write their settings beside the first samples, and no header.
    has_names: |layout| layout.lines_before_data > 0,
    ..SCOPE
};

fn quantity(_: &Head, column: &Place) -> Option<Quantity> {
    Some(if column.is_first { Quantity::Time } else { Quantity::Voltage })
}

/// Rigol numbers its samples, and gives their times in the second header line.
fn rigol_time_axis(layout: &Layout) -> Result<Option<TimeAxis>, Problem> {
    let below = |key: &str| {
        let column = layout.names.iter().position(|name| name.eq_ignore_ascii_case(key))?;
        layout.dialect.number(layout.units.get(column)?.as_bytes())
    };
    match (below("Start"), below("Increment")) {
        (Some(start), Some(step)) => Ok(Some(TimeAxis { start, step })),
        _ => Err("its second line lacks the Start and Increment values; export it again".into()),
    }
}
