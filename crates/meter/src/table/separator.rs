//! Finds what separates a table's cells, and which of its columns hold numbers.

use super::cells::{Decimal, Dialect};
use super::dates::is_clock_time;

pub(super) const MAX_COLUMNS: usize = 64;
/// A table is judged by at most this many of the last lines, which are past any preamble.
const JUDGED_LINES: usize = 400;
/// A comma may be a decimal sign, and a space part of a date, so that both come last.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];
/// Stands for the separator of a table with one column. No text has it.
const NO_SEPARATOR: u8 = 0;
/// An earlier separator wins if it explains this share of what the best one does.
const GOOD_ENOUGH: f64 = 0.8;

/// Some of a table's columns.
#[derive(Clone, Copy, Default)]
pub(super) struct ColumnSet {
    bits: u64,
}

impl ColumnSet {
    /// The cells that are a number under either decimal sign, or a time.
    pub fn numeric_in(line: &str, separator: u8) -> Self {
        let point = Dialect { separator, decimal: Decimal::Point };
        let comma = Dialect { separator, decimal: Decimal::Comma };
        let mut numeric = Self::default();
        for (index, cell) in point.cells(line.as_bytes()).take(MAX_COLUMNS).enumerate() {
            if point.number(cell).is_some() || comma.number(cell).is_some() || is_clock_time(cell) {
                numeric.insert(index);
            }
        }
        numeric
    }

    fn insert(&mut self, index: usize) {
        self.bits |= 1 << index;
    }

    fn is_empty(self) -> bool {
        self.bits == 0
    }

    pub fn contains(self, index: usize) -> bool {
        index < MAX_COLUMNS && self.bits & (1 << index) != 0
    }

    pub fn contains_all(self, other: Self) -> bool {
        self.bits & other.bits == other.bits
    }

    pub fn contains_any(self, other: Self) -> bool {
        self.bits & other.bits != 0
    }

    pub fn indices(self) -> impl Iterator<Item = usize> {
        (0..MAX_COLUMNS).filter(move |index| self.contains(*index))
    }
}

/// How lines fall apart at one separator.
pub(super) struct Split {
    pub separator: u8,
    /// The columns that are numeric in most lines.
    pub numeric: ColumnSet,
    /// The share of lines in which all of those are.
    share: f64,
}

impl Split {
    /// `None` if no separator gives a column of numbers.
    pub fn best(lines: &[&str]) -> Option<Self> {
        let has_digits =
            |line: &&str| line.contains(|c: char| c.is_ascii_digit()) && !line.starts_with('#');
        let judged: Vec<&str> =
            lines.iter().rev().copied().filter(has_digits).take(JUDGED_LINES).collect();
        let splits: Vec<Self> = SEPARATORS
            .into_iter()
            .filter(|separator| could_separate(*separator, lines, &judged))
            .chain([NO_SEPARATOR])
            .map(|separator| Self::at(separator, &judged))
            .filter(|split| !split.numeric.is_empty())
            .collect();
        let best_share = splits.iter().map(|split| split.share).fold(0.0, f64::max);
        splits.into_iter().find(|split| split.share >= GOOD_ENOUGH * best_share)
    }

    pub fn at(separator: u8, lines: &[&str]) -> Self {
        let rows: Vec<ColumnSet> = lines
            .iter()
            .map(|line| ColumnSet::numeric_in(line, separator))
            .filter(|row| !row.is_empty())
            .collect();
        let mut numeric = ColumnSet::default();
        for index in 0..MAX_COLUMNS {
            if 2 * rows.iter().filter(|row| row.contains(index)).count() > rows.len() {
                numeric.insert(index);
            }
        }
        let complete = rows.iter().filter(|row| row.contains_all(numeric)).count();
        Self { separator, numeric, share: complete as f64 / lines.len() as f64 }
    }
}

fn could_separate(separator: u8, lines: &[&str], judged: &[&str]) -> bool {
    if separator == b',' && is_comma_decimal(lines, judged) {
        return false;
    }
    let with_it = judged.iter().filter(|line| line.trim().contains(char::from(separator))).count();
    2 * with_it > judged.len()
}

/// Whether the header has no comma and the numbers have no point.
fn is_comma_decimal(lines: &[&str], judged: &[&str]) -> bool {
    // Exponents and dates have these letters.
    let is_of_word = |c: char| c.is_alphabetic() && !"eETZ".contains(c);
    let header = lines.iter().rfind(|line| line.contains(is_of_word));
    header.is_some_and(|header| !header.contains(','))
        && !judged.iter().any(|line| line.contains('.'))
}
