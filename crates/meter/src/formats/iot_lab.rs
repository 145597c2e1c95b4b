//! FIT IoT-LAB's `.oml`, whose columns have fixed places and no names.

use crate::channels::Quantity;
use crate::table::{Head, Place, TextFormat};

const SECONDS: usize = 3;
const MICROSECONDS: usize = 4;
const VOLTS: usize = 6;
const AMPS: usize = 7;

pub(super) const OML: TextFormat = TextFormat {
    name: "iot-lab",
    matches: |head| head.layout.preamble[0][0].starts_with("protocol:"),
    has_names: |_| false,
    quantity,
    microseconds_column: Some(MICROSECONDS),
    ..TextFormat::ANY
};

fn quantity(_: &Head, column: &Place) -> Option<Quantity> {
    match column.index {
        SECONDS => Some(Quantity::Time),
        VOLTS => Some(Quantity::Voltage),
        AMPS => Some(Quantity::Current),
        _ => None,
    }
}
