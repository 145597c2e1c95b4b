//! Oscilloscopes' CSV: a column of seconds, and one of volts for each channel.

use crate::channels::{Name, Quantity};
use crate::error::Problem;
use crate::table::{Head, Layout, Place, TextFormat, TimeAxis};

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

/// Any scope's `TIME,CH1,CH2`, without the settings above it.
pub(super) const ANY: TextFormat =
    TextFormat { name: "oscilloscope", matches: has_channels, ..SCOPE };

fn has_channels(head: &Head) -> bool {
    let [time, channels @ ..] = &head.names[..head.layout.named_cells()] else { return false };
    let is_channel = |name: &String| {
        let label = ["channel", "ch", "c"].iter().find_map(|word| name.strip_prefix(word));
        name == "ampl" || label.is_some_and(|label| label.trim_start_matches([' ', '_']).len() == 1)
    };
    // Whole numbers would be a logger's milliseconds, or the samples' numbers.
    let has_seconds = head.layout.values(0).any(|time| time.fract() != 0.0);
    let has_unit = Name::parse(time).unit.is_some() || !head.layout.units.is_empty();
    Quantity::named_in(time) == Some(Quantity::Time)
        && (has_seconds || has_unit)
        && !channels.is_empty()
        && channels.iter().all(is_channel)
}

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
