//! Finds a table in the first lines of a file: its dialect, its header, and where its data starts.

use super::cells::{Decimal, Dialect, EVERY_SECOND_COMMA};
use super::dates::is_clock_time;
use super::decimal;
use super::header::Header;
use super::separator::{ColumnSet, Split};
use crate::error::Problem;
use crate::options::TraceOptions;

/// Tektronix keeps its settings beside the first rows of data.
const ROWS_WITH_SETTINGS: usize = 20;

pub(crate) struct Layout {
    pub dialect: Dialect,
    pub lines_before_data: u64,
    /// Those lines, and the first few of the data.
    pub preamble: Vec<Vec<String>>,
    /// For each column; empty where there is no header.
    pub names: Vec<String>,
    /// A second header line that gives only units.
    pub units: Vec<String>,
    /// The columns that hold numbers or times.
    pub(super) numeric: ColumnSet,
    /// The first rows that have all of those.
    pub rows: Vec<Vec<String>>,
}

impl Layout {
    pub(super) fn find(head: &str, options: &TraceOptions) -> Result<Self, Problem> {
        let lines: Vec<&str> = head.lines().collect();
        let split = Split::best(&lines).ok_or(
            "it has no rows of numbers; export the samples as CSV, with a time and a current or a \
             power",
        )?;
        let (layout, unmatched_cells) = Self::at(&lines, &split, options)?;
        let Some(header_cells) = unmatched_cells else { return Ok(layout) };
        let has_pairs = split.separator == b','
            && layout.rows.iter().all(|row| row.len() == 2 * header_cells && has_no_point(row));
        if has_pairs && options.decimal_comma == Some(true) {
            let (paired, _) = Self::at(&lines, &Split::at(EVERY_SECOND_COMMA, &lines), options)?;
            return Ok(paired);
        }
        if options.columns.is_empty() || layout.may_have_decimal_commas(options) {
            return Err(layout.unmatched(header_cells, has_pairs, options));
        }
        Ok(layout)
    }

    /// Also returns the cells of a header that does not match the rows.
    fn at(
        lines: &[&str],
        split: &Split,
        options: &TraceOptions,
    ) -> Result<(Self, Option<usize>), Problem> {
        let Split { separator, numeric, .. } = *split;
        let first_row = first_row(lines, separator, numeric)
            .ok_or("it has no row with all of its numbers; export it again")?;
        let mut dialect = Dialect { separator, decimal: Decimal::Point };
        let rows: Vec<Vec<String>> = lines[first_row..]
            .iter()
            .filter(|line| is_data(line, separator, numeric))
            .map(|line| dialect.split(line))
            .collect();
        dialect.decimal = match options.decimal_comma {
            Some(true) => Decimal::Comma,
            Some(false) => Decimal::Point,
            None => decimal::shown_by(&numbers(&rows, numeric), separator)
                .map_err(|message| Problem::at(first_row as u64 + 1, message))?,
        };

        let Header { lines_before_data, names, units, unmatched_cells } =
            Header::find(&lines[..first_row], dialect, numeric, rows[0].len());
        let preamble = lines.iter().take(lines_before_data + ROWS_WITH_SETTINGS);
        let layout = Self {
            dialect,
            lines_before_data: lines_before_data as u64,
            preamble: preamble.map(|line| dialect.split(line)).collect(),
            names,
            units,
            numeric,
            rows,
        };
        Ok((layout, unmatched_cells))
    }

    fn may_have_decimal_commas(&self, options: &TraceOptions) -> bool {
        self.dialect.separator == b','
            && options.decimal_comma != Some(false)
            && self.rows.iter().all(|row| has_no_point(row))
    }

    fn unmatched(&self, header_cells: usize, has_pairs: bool, options: &TraceOptions) -> Problem {
        let by_number = "name each column by its number with --column NUMBER=UNIT";
        let remedy = if has_pairs {
            "if every number has a decimal comma, add --decimal ,".into()
        } else if self.may_have_decimal_commas(options) {
            format!(
                "if its numbers have decimal commas, export it again with points or with \
                 semicolons; if not, add --decimal . and {by_number}"
            )
        } else {
            format!("mend the header, or {by_number}")
        };
        let message = format!(
            "its header has {header_cells} cells and its rows have {}, so it is ambiguous which \
             column is which; {remedy}",
            self.rows[0].len()
        );
        Problem::at(self.lines_before_data, message)
    }

    /// How many cells the header has, without empty ones at its end.
    pub fn named_cells(&self) -> usize {
        self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    /// A column's cells in the first rows.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| Some(row.get(column)?.as_str()))
    }

    /// The cell after a preamble's key.
    pub fn setting(&self, key: &str) -> Option<&str> {
        let cells = self.preamble.iter().find(|cells| cells[0].eq_ignore_ascii_case(key))?;
        cells.get(1).map(String::as_str)
    }

    pub fn declared_rate(&self) -> Option<f64> {
        let positive = |key| {
            // Some put the channel first, as in `CH1:0.001`.
            let text = self.setting(key)?.rsplit(':').next()?;
            self.dialect.number(text.as_bytes()).filter(|value| *value > 0.0)
        };
        positive("Sample Interval").map(f64::recip).or(positive("Sample Rate"))
    }

    pub fn values(&self, column: usize) -> impl Iterator<Item = f64> {
        self.cells(column).filter_map(|cell| self.dialect.number(cell.as_bytes()))
    }
}

fn has_no_point(row: &[String]) -> bool {
    !row.iter().any(|cell| cell.contains('.'))
}

/// The cells of each column of numbers.
fn numbers(rows: &[Vec<String>], numeric: ColumnSet) -> Vec<Vec<&str>> {
    let of_column = |index: usize| {
        let cells = rows.iter().filter_map(|row| Some(row.get(index)?.as_str()));
        cells.filter(|cell| !is_clock_time(cell.as_bytes())).collect()
    };
    numeric.indices().map(of_column).collect()
}

fn is_data(line: &str, separator: u8, numeric: ColumnSet) -> bool {
    !line.starts_with('#') && ColumnSet::numeric_in(line, separator).contains_all(numeric)
}

fn first_row(lines: &[&str], separator: u8, numeric: ColumnSet) -> Option<usize> {
    // A lone numeric line in a preamble, such as a date, is followed by the header.
    let is_lone = |index: usize| {
        let next = lines[index + 1..].iter().find(|line| line.contains(char::is_alphanumeric));
        next.is_some_and(|next| !ColumnSet::numeric_in(next, separator).contains_any(numeric))
    };
    (0..lines.len()).find(|&index| is_data(lines[index], separator, numeric) && !is_lone(index))
}
