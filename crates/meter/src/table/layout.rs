//! Finds a table in the first lines of a file: its dialect, its header, and where its data starts.

use super::cells::{DIGITS_IN_GROUP, Dialect};
use super::dates::is_clock_time;
use super::names::is_unit;
use super::separator::{ColumnSet, MAX_COLUMNS, Split};
use crate::error::Problem;

/// A header is looked for this many lines above the data.
const HEADER_REACH: usize = 40;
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
    pub(super) fn find(head: &str, decimal_comma: Option<bool>) -> Result<Self, Problem> {
        let lines: Vec<&str> = head.lines().collect();
        let Split { separator, numeric, .. } = Split::best(&lines).ok_or(
            "it has no rows of numbers; export the samples as CSV, with a time and a current or a \
             power",
        )?;
        let first_row = first_row(&lines, separator, numeric)
            .ok_or("it has no row with all of its numbers; export it again")?;

        let mut dialect = Dialect { separator, decimal_comma: false };
        let rows: Vec<Vec<String>> = lines[first_row..]
            .iter()
            .filter(|line| is_data(line, separator, numeric))
            .map(|line| split(dialect, line))
            .collect();
        dialect.decimal_comma = match decimal_comma {
            Some(given) => given,
            None => uses_decimal_comma(&rows, numeric, first_row as u64 + 1)?,
        };

        let Header { lines_before_data, names, units } =
            Header::find(&lines[..first_row], dialect, numeric);
        let preamble = lines.iter().take(lines_before_data + ROWS_WITH_SETTINGS);
        Ok(Self {
            dialect,
            lines_before_data: lines_before_data as u64,
            preamble: preamble.map(|line| split(dialect, line)).collect(),
            names,
            units,
            numeric,
            rows,
        })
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
        self.rows.iter().filter_map(move |row| self.dialect.number(row.get(column)?.as_bytes()))
    }
}

fn split(dialect: Dialect, line: &str) -> Vec<String> {
    dialect
        .cells(line.trim_end().as_bytes())
        .take(MAX_COLUMNS)
        .map(|cell| String::from_utf8_lossy(cell).into_owned())
        .collect()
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

struct Header {
    lines_before_data: usize,
    names: Vec<String>,
    units: Vec<String>,
}

impl Header {
    /// `lines` are those above the first complete row.
    fn find(lines: &[&str], dialect: Dialect, numeric: ColumnSet) -> Self {
        let spans_table = |cells: &[String]| {
            numeric.indices().all(|index| index < cells.len())
                && cells.iter().any(|cell| !cell.is_empty())
        };
        let mut upwards = (0..lines.len())
            .rev()
            .take(HEADER_REACH)
            .map(|index| (index, header_cells(dialect, lines[index])))
            .filter(|(_, cells)| spans_table(cells));

        // A row that has some of its numbers is a faulty sample, and no header.
        let is_number = |cell: &[u8]| dialect.number(cell).is_some() || is_clock_time(cell);
        let has_number =
            |cells: &[String]| numeric.indices().any(|index| is_number(cells[index].as_bytes()));
        let Some((index, nearest)) = upwards.find(|(_, cells)| !has_number(cells)) else {
            return Self { lines_before_data: lines.len(), names: Vec::new(), units: Vec::new() };
        };
        let lines_before_data = index + 1;
        if has_only_units(&nearest, numeric)
            && let Some((_, names)) = upwards.next()
        {
            return Self { lines_before_data, names, units: nearest };
        }
        Self { lines_before_data, names: nearest, units: Vec::new() }
    }
}

fn has_only_units(header: &[String], numeric: ColumnSet) -> bool {
    let cells = || numeric.indices().map(|index| header[index].as_str());
    cells().any(is_unit)
        && cells().all(|cell| is_unit(cell) || !cell.contains(char::is_alphanumeric))
}

fn header_cells(dialect: Dialect, line: &str) -> Vec<String> {
    let line = line
        .trim_start_matches(['#', '=', ' '])
        .trim_start_matches("header=")
        .trim_start_matches("units=");
    let mut cells: Vec<String> = Vec::new();
    for cell in split(dialect, line) {
        // Between blanks, a unit in brackets belongs to the name before it.
        if dialect.separator == b' '
            && cell.starts_with(['(', '['])
            && let Some(name) = cells.last_mut()
            && !name.ends_with([')', ']'])
        {
            name.push(' ');
            name.push_str(&cell);
        } else {
            cells.push(cell);
        }
    }
    cells
}

fn uses_decimal_comma(
    rows: &[Vec<String>],
    numeric: ColumnSet,
    line: u64,
) -> Result<bool, Problem> {
    let numbers = || {
        rows.iter()
            .flat_map(|row| row.iter().enumerate())
            .filter(|(index, cell)| numeric.contains(*index) && !is_clock_time(cell.as_bytes()))
            .map(|(_, cell)| cell)
    };
    let Some(with_comma) = numbers().find(|number| number.contains(',')) else { return Ok(false) };
    if numbers().any(|number| is_surely_decimal(number, ',')) {
        return Ok(true);
    }
    if numbers().any(|number| is_surely_decimal(number, '.') || number.matches(',').count() > 1) {
        return Ok(false);
    }
    let message = format!(
        "the comma in {with_comma} could be a decimal sign or group thousands; say which sign is \
         the decimal one with --decimal , or --decimal ."
    );
    Err(Problem::at(line, message))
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
