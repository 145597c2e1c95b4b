//! Finds the lines that name a table's columns and their units.

use super::cells::{Dialect, EVERY_SECOND_COMMA};
use super::dates::is_clock_time;
use super::separator::ColumnSet;
use crate::channels::{Name, Quantity, Unit};

/// A header is looked for this many lines above the data.
const HEADER_REACH: usize = 40;

#[derive(Default)]
pub(super) struct Header {
    pub lines_before_data: usize,
    pub names: Vec<String>,
    pub units: Vec<String>,
    /// A header is there, with this many cells, but they cannot be the rows'.
    pub unmatched_cells: Option<usize>,
}

impl Header {
    /// `lines` are those above the first complete row, which has `row_cells`.
    pub fn find(lines: &[&str], dialect: Dialect, numeric: ColumnSet, row_cells: usize) -> Self {
        let spans_table = |cells: &[String]| {
            numeric.indices().all(|index| index < cells.len())
                && cells.iter().any(|cell| !cell.is_empty())
        };
        let mut upwards = (0..lines.len())
            .rev()
            .take(HEADER_REACH)
            .map(|index| (index, header_cells(dialect, lines[index], row_cells)))
            .filter(|(_, cells)| spans_table(cells) || names_readings(cells));

        // A row that has some of its numbers is a faulty sample, and no header.
        let is_number = |cell: &[u8]| dialect.number(cell).is_some() || is_clock_time(cell);
        let has_number = |cells: &[String]| {
            numeric
                .indices()
                .filter_map(|index| cells.get(index))
                .any(|it| is_number(it.as_bytes()))
        };
        let Some((index, nearest)) = upwards.find(|(_, cells)| !has_number(cells)) else {
            return Self { lines_before_data: lines.len(), ..Self::default() };
        };
        let header = Self { lines_before_data: index + 1, ..Self::default() };
        // Between blanks, a name of two words would shift all that follow it.
        let is_shifted = dialect.separator == b' ' && nearest.len() > row_cells;
        if !spans_table(&nearest) || (is_shifted && names_readings(&nearest)) {
            return Self { unmatched_cells: Some(nearest.len()), ..header };
        }
        if has_only_units(&nearest, numeric)
            && let Some((_, names)) = upwards.find(|(_, cells)| spans_table(cells))
        {
            return Self { names, units: nearest, ..header };
        }
        Self { names: nearest, ..header }
    }
}

/// Whether it can only be a header.
fn names_readings(cells: &[String]) -> bool {
    let is_named =
        |cell: &&String| Name::parse(cell).unit.is_some() || Quantity::named_in(cell).is_some();
    cells.iter().filter(is_named).count() >= 2
}

fn has_only_units(header: &[String], numeric: ColumnSet) -> bool {
    let cells = || numeric.indices().map(|index| header[index].as_str());
    cells().any(Unit::is_any)
        && cells().all(|cell| Unit::is_any(cell) || !cell.contains(char::is_alphanumeric))
}

fn header_cells(mut dialect: Dialect, line: &str, row_cells: usize) -> Vec<String> {
    let line = without_comment_marks(line);
    if dialect.separator == EVERY_SECOND_COMMA {
        dialect.separator = b',';
    }
    // A spreadsheet may have quoted or moved the cell that has the marks.
    let words: Vec<String> =
        dialect.split(line).iter().map(|cell| without_comment_marks(cell).into()).collect();
    if dialect.separator != b' ' {
        return words;
    }
    // Between blanks, a unit in brackets belongs to the name before it, and ends that name.
    let has_unit = |name: &str| name.ends_with([')', ']']);
    let cells = joined(&words, |name, word| !has_unit(name) && word.starts_with(['(', '[']));
    let by_units = joined(&words, |name, _| !has_unit(name));
    if cells.len() > row_cells && by_units.len() == row_cells { by_units } else { cells }
}

/// Joulescope writes `#= header=` and `#= units=` before those lines.
fn without_comment_marks(text: &str) -> &str {
    let text = text.trim_start_matches(['#', '=', ' ']);
    text.trim_start_matches("header=").trim_start_matches("units=")
}

fn joined(words: &[String], goes_on: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    for word in words {
        match cells.last_mut() {
            Some(name) if goes_on(name, word) => *name += &format!(" {word}"),
            _ => cells.push(word.clone()),
        }
    }
    cells
}
