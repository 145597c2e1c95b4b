//! Finds a table in the first lines of a file: its dialect, its header, and where its data starts.

use super::cells::Dialect;
use super::stamps::is_clock_time;
use crate::Problem;

const MAX_COLUMNS: usize = 64;
/// The layout is judged by at most this many of the last lines, which are past any preamble.
const JUDGED_LINES: usize = 400;

pub(super) struct Layout {
    pub dialect: Dialect,
    pub lines_before_data: u64,
    /// Those lines, and the first few of the data, where Tektronix keeps its settings.
    pub preamble: Vec<Vec<String>>,
    /// For each column; empty where there is no header.
    pub names: Vec<String>,
    /// A second header line that gives only units.
    pub units: Vec<String>,
    /// A bit for each column that holds numbers or times.
    pub numeric: u64,
    pub rows: Vec<Vec<String>>,
}

fn split(dialect: Dialect, line: &str) -> Vec<String> {
    dialect
        .cells(line.trim_end().as_bytes())
        .take(MAX_COLUMNS)
        .map(|cell| String::from_utf8_lossy(cell).into_owned())
        .collect()
}

/// A bit for each cell that is a number under either decimal sign, or a time.
fn numeric(separator: u8, line: &str) -> u64 {
    let dialects = [false, true].map(|decimal_comma| Dialect { separator, decimal_comma });
    let is_numeric = |cell: &[u8]| {
        dialects.iter().any(|dialect| dialect.number(cell).is_some()) || is_clock_time(cell)
    };
    dialects[0]
        .cells(line.as_bytes())
        .take(MAX_COLUMNS)
        .enumerate()
        .filter(|(_, cell)| is_numeric(cell))
        .map(|(index, _)| 1 << index)
        .sum()
}

/// The columns that are numeric in most lines, and the share of lines in which all of those are.
fn usual(separator: u8, lines: &[&str]) -> (u64, f64) {
    let masks: Vec<u64> =
        lines.iter().map(|line| numeric(separator, line)).filter(|mask| *mask != 0).collect();
    let usual = (0..MAX_COLUMNS)
        .map(|index| 1 << index)
        .filter(|bit| 2 * masks.iter().filter(|mask| *mask & bit != 0).count() > masks.len())
        .sum();
    (usual, masks.iter().filter(|mask| *mask & usual == usual).count() as f64 / lines.len() as f64)
}

impl Layout {
    pub fn find(head: &str, decimal_comma: Option<bool>) -> Result<Self, Problem> {
        let lines: Vec<&str> = head.lines().collect();
        let judged: Vec<&str> = lines
            .iter()
            .rev()
            .copied()
            .filter(|line| line.contains(|c: char| c.is_ascii_digit()) && !line.starts_with('#'))
            .take(JUDGED_LINES)
            .collect();
        let has_header_comma = lines
            .iter()
            .rev()
            .find(|line| line.contains(|c: char| c.is_alphabetic() && !"eETZ".contains(c)))
            .is_none_or(|header| header.contains(','));
        // A comma may be a decimal sign, and a space part of a date, so that both come last.
        let candidates = [b'\t', b';', b'|', b',', b' '].into_iter().filter(|separator| {
            *separator != b',' || has_header_comma || judged.iter().any(|line| line.contains('.'))
        });
        let splits = |separator: &u8| {
            2 * judged.iter().filter(|line| line.trim().contains(char::from(*separator))).count()
                > judged.len()
        };
        let scored: Vec<_> = candidates
            .filter(splits)
            .chain([0])
            .map(|separator| (separator, usual(separator, &judged)))
            .filter(|(_, (mask, _))| *mask != 0)
            .collect();
        let best = scored.iter().map(|(_, (_, share))| *share).fold(0.0, f64::max);
        let Some(&(separator, (mask, _))) =
            scored.iter().find(|(_, (_, share))| *share >= 0.8 * best)
        else {
            return Err("it has no rows of numbers; export the samples as CSV, with a time and a current or a power".into());
        };

        let mut dialect = Dialect { separator, decimal_comma: false };
        let is_data =
            |line: &&str| numeric(separator, line) & mask == mask && !line.starts_with('#');
        let has_words = |line: &&&str| line.contains(char::is_alphanumeric);
        // A lone numeric line in a preamble, such as a date, is followed by the header.
        let is_start = |index: &usize| {
            is_data(&lines[*index])
                && lines[index + 1..]
                    .iter()
                    .find(has_words)
                    .is_none_or(|next| numeric(separator, next) & mask != 0)
        };
        let start = (0..lines.len())
            .find(is_start)
            .ok_or("it has no row with all of its numbers; export it again")?;
        let rows: Vec<_> = lines[start..]
            .iter()
            .copied()
            .filter(is_data)
            .map(|line| split(dialect, line))
            .collect();
        dialect.decimal_comma =
            decimal_comma.map_or_else(|| uses_decimal_comma(&rows, mask, start as u64 + 1), Ok)?;

        let cleaned = |line: &str| {
            line.trim_start_matches(['#', '=', ' '])
                .trim_start_matches("header=")
                .trim_start_matches("units=")
                .to_string()
        };
        let (first, last) = (mask.trailing_zeros() as usize, mask.ilog2() as usize);
        let columns = || (first..=last).filter(|index| mask >> index & 1 == 1);
        let is_number = |cell: &String| {
            dialect.number(cell.as_bytes()).is_some() || is_clock_time(cell.as_bytes())
        };
        let is_wide = |(_, cells): &(usize, Vec<String>)| {
            cells.len() > last && cells.iter().any(|cell| !cell.is_empty())
        };
        let mut above = lines[..start]
            .iter()
            .enumerate()
            .rev()
            .take(40)
            .map(|(index, line)| (index, header_cells(dialect, &cleaned(line))))
            .filter(is_wide);
        // A row that has some of its numbers is a faulty sample, and no header.
        let (start, nearest) = above
            .find(|(_, cells)| !columns().any(|index| is_number(&cells[index])))
            .map_or((start, Vec::new()), |(index, cells)| (index + 1, cells));
        let is_unit = |index: usize| super::columns::is_unit(&nearest[index]);
        let is_units = !nearest.is_empty()
            && columns().any(is_unit)
            && columns()
                .all(|index| is_unit(index) || !nearest[index].contains(char::is_alphanumeric));
        let (names, units) = match above.next().filter(|_| is_units) {
            Some((_, names)) => (names, nearest),
            None => (nearest, Vec::new()),
        };
        let preamble = lines.iter().take(start + 20).map(|line| split(dialect, line)).collect();
        Ok(Self {
            dialect,
            lines_before_data: start as u64,
            preamble,
            names,
            units,
            numeric: mask,
            rows,
        })
    }

    /// The cell after a preamble's key.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.preamble
            .iter()
            .find(|cells| cells[0].eq_ignore_ascii_case(key))?
            .get(1)
            .map(String::as_str)
    }

    pub fn declared_rate(&self) -> Option<f64> {
        let value = |key| {
            self.dialect
                .number(self.setting(key)?.rsplit(':').next()?.as_bytes())
                .filter(|value| *value > 0.0)
        };
        value("Sample Interval").map(f64::recip).or(value("Sample Rate"))
    }

    pub fn values(&self, column: usize) -> impl Iterator<Item = f64> {
        self.rows.iter().filter_map(move |row| self.dialect.number(row.get(column)?.as_bytes()))
    }
}

/// Between blanks, a unit in brackets belongs to the name before it.
fn header_cells(dialect: Dialect, line: &str) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    for cell in split(dialect, line) {
        match cells.last_mut() {
            Some(name)
                if dialect.separator == b' '
                    && cell.starts_with(['(', '['])
                    && !name.ends_with([')', ']']) =>
            {
                name.extend([" ", &cell])
            }
            _ => cells.push(cell),
        }
    }
    cells
}

fn uses_decimal_comma(rows: &[Vec<String>], mask: u64, line: u64) -> Result<bool, Problem> {
    let cells = || {
        rows.iter()
            .flat_map(|row| row.iter().enumerate())
            .filter(|(index, cell)| mask >> index & 1 == 1 && !is_clock_time(cell.as_bytes()))
            .map(|(_, cell)| cell)
    };
    // A sign is surely the decimal one if it is the last of two kinds, or could not be grouping digits.
    let is_decimal = |sign: char, other: char| {
        cells().filter_map(|cell| cell.split_once(sign)).any(|(before, after)| {
            let whole = before.trim_start_matches(['-', '+']);
            !after.contains([sign, other])
                && (after.len() != 3
                    || whole.len() > 3
                    || whole.starts_with('0')
                    || whole.is_empty())
        })
    };
    match cells().find(|cell| cell.contains(',')) {
        None => Ok(false),
        Some(_) if is_decimal(',', '.') => Ok(true),
        Some(_) if is_decimal('.', ',') || cells().any(|cell| cell.matches(',').count() > 1) => {
            Ok(false)
        }
        Some(cell) => Err(Problem::at(
            line,
            format!(
                "the comma in {cell} could be a decimal sign or group thousands; say which sign is the decimal one with --decimal , or --decimal ."
            ),
        )),
    }
}
