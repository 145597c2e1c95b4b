//! Qoitech's Otii, which exports one table, or one file for each quantity.

use crate::channels::Quantity;
use crate::table::{Head, Place, TextFormat};

/// A file of one quantity has that quantity at the start of its name, before this.
const AFTER_QUANTITY: &str = " - ";

pub(super) const CSV: TextFormat =
    TextFormat { name: "otii", matches, quantity, range_a: 5.0, ..TextFormat::ANY };

fn matches(head: &Head) -> bool {
    let is_one_quantity =
        head.has("timestamp") && head.has("value") && head.file_name.contains(AFTER_QUANTITY);
    is_one_quantity || head.has_part(" main current (")
}

fn quantity(head: &Head, column: &Place) -> Option<Quantity> {
    if column.name == "value" {
        Quantity::named_in(head.file_name.split(AFTER_QUANTITY).next()?)
    } else {
        Quantity::named_in(column.name)
    }
}
