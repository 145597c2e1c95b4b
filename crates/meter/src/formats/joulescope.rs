//! Joulescope's CSV exports, whose headers name no units.

use super::binary::BinaryFormat;
use crate::table::{Head, Place, Quantity, TextFormat};

pub(super) const CSV: TextFormat =
    TextFormat { name: "joulescope", matches, quantity, ..TextFormat::ANY };

/// Known only to be refused with a remedy.
pub(super) const JLS: BinaryFormat = BinaryFormat {
    name: "jls",
    matches: |start| start.starts_with(b"jlsfmt"),
    read: |_, _, _| {
        Err("Joulescope's JLS files are not read; convert it with `python -m pyjls csv`".into())
    },
};

fn matches(head: &Head) -> bool {
    if head.has("charge") && head.has("energy") {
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
    match column.name.rsplit_once('.') {
        Some((_, "i")) => Some(Quantity::Current),
        Some((_, "v")) => Some(Quantity::Voltage),
        Some((_, "p")) => Some(Quantity::Power),
        _ => Quantity::named_in(column.name),
    }
}
