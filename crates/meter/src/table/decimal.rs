//! Which sign is the decimal one, as far as the numbers show it.

use super::cells::{DIGITS_IN_GROUP, Decimal};

/// What some numbers prove. `columns` has each column's. An error names one that could be read in
/// two ways.
pub(super) fn shown_by(columns: &[Vec<&str>], separator: u8) -> Result<Decimal, String> {
    let numbers = || columns.iter().flatten();
    if numbers().any(|number| is_surely_decimal(number, ',')) {
        return Ok(Decimal::Comma);
    }
    if numbers().any(|number| is_surely_decimal(number, '.') || number.matches(',').count() > 1) {
        return Ok(Decimal::Point);
    }
    if numbers().any(|number| number.matches('.').count() > 1) {
        return Ok(Decimal::Comma);
    }
    if let Some(number) = numbers().find(|number| number.contains(',')) {
        return Err(ambiguous("comma", number));
    }
    let Some(number) = numbers().find(|number| number.contains('.')) else {
        return Ok(Decimal::Open);
    };
    // Spreadsheets write semicolons where a point groups digits. With tabs, such a spreadsheet
    // shows only in that its small numbers have no point.
    let is_mixed = |column: &Vec<&str>| {
        column.iter().any(|it| it.contains('.')) && column.iter().any(|it| !it.contains('.'))
    };
    if separator == b';' || (separator == b'\t' && columns.iter().any(is_mixed)) {
        return Err(ambiguous("point", number));
    }
    Ok(Decimal::Point)
}

fn ambiguous(sign: &str, number: &str) -> String {
    format!(
        "the {sign} in {number} is ambiguous: it could be a decimal sign or group thousands; say \
         which sign is the decimal one with --decimal , or --decimal ."
    )
}

/// Whether `sign` is the number's last, and could not be grouping its digits.
fn is_surely_decimal(number: &str, sign: char) -> bool {
    let Some((before, after)) = number.split_once(sign) else { return false };
    let whole = before.trim_start_matches(['-', '+']);
    let could_group = after.len() == DIGITS_IN_GROUP
        && (1..=DIGITS_IN_GROUP).contains(&whole.len())
        && !whole.starts_with('0');
    !after.contains([',', '.']) && !could_group
}
