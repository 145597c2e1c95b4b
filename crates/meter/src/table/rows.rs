//! Takes a table's rows in their order, and reads those that are not plain.

use wiretoll_units::show;

use super::blocks::{Fault, MAX_LINE_BYTES};
use super::cells::{Decimal, Dialect};
use super::dates::is_clock_time;
use super::decimal;
use super::layout::Layout;
use super::plain::Sorted;
use super::plan::{Plan, Roles, is_on_charger};
use super::stamps::Stamps;
use crate::channels::{Column, Unit, is_unreal};
use crate::clock::Clock;
use crate::error::Problem;
use crate::options::DIGITAL_LINES;
use crate::series::Reading;

/// Faulty rows are skipped while they are few, or rare among the good ones.
const FEW_SKIPPED: u64 = 10;
const READ_PER_SKIPPED: u64 = 10;
/// A marker is high from this level on, be it a logic value or volts.
const HIGH_LEVEL: f64 = 0.9;

pub(super) struct Rows<'a> {
    dialect: Dialect,
    plan: &'a Plan,
    stamps: Stamps,
    clock: Clock<'a>,
    /// The number of the latest line.
    line: u64,
    read: u64,
    skipped: u64,
    first_skipped_line: u64,
}

impl<'a> Rows<'a> {
    pub fn new(layout: &Layout, plan: &'a Plan, stamps: Stamps, clock: Clock<'a>) -> Self {
        Self {
            dialect: layout.dialect,
            plan,
            stamps,
            clock,
            line: layout.lines_before_data,
            read: 0,
            skipped: 0,
            first_skipped_line: 0,
        }
    }

    pub fn block(&mut self, block: Result<Sorted, Fault>) -> Result<(), Problem> {
        let mut block = block.map_err(|fault| match fault {
            Fault::Unreadable(error) => error.into(),
            Fault::LongLine => long_line(self.line + 1),
        })?;
        let mut taken = 0;
        for other in block.others {
            self.plain_rows(&mut block.readings[taken..other.readings_before])?;
            taken = other.readings_before;
            self.line += 1;
            if other.bytes.len() > MAX_LINE_BYTES {
                return Err(long_line(self.line));
            }
            self.row(block.text[other.bytes].trim_ascii_end())?;
        }
        self.plain_rows(&mut block.readings[taken..])
    }

    /// Returns a warning if rows were skipped.
    pub fn finish(self) -> Result<Option<String>, Problem> {
        self.clock.finish()?;
        let line = self.first_skipped_line;
        if self.skipped == 0 {
            return Ok(None);
        }
        if self.skipped > FEW_SKIPPED && self.skipped > self.read / READ_PER_SKIPPED {
            let message = format!(
                "this and {} more rows lack a number that the first ones have; check the \
                 separator and the decimal sign",
                show::grouped(self.skipped - 1)
            );
            return Err(Problem::at(line, message));
        }
        let rows = show::counted(self.skipped, "row");
        Ok(Some(format!("{rows} without a time or a value skipped, the first on line {line}")))
    }

    fn plain_rows(&mut self, readings: &mut [Reading]) -> Result<(), Problem> {
        self.stamps.convert(readings.iter_mut().map(|reading| &mut reading.time));
        self.clock.extend(readings, self.line + 1)?;
        self.line += readings.len() as u64;
        self.read += readings.len() as u64;
        Ok(())
    }

    #[inline]
    fn row(&mut self, line: &[u8]) -> Result<(), Problem> {
        let cells = self.plan.pick(self.dialect.cells(line));
        if self.dialect.decimal == Decimal::Open && !line.starts_with(b"#") {
            self.settle_decimal(line, &cells).map_err(|message| Problem::at(self.line, message))?;
        }
        // Read even for a faulty row, which takes up its time where rows are only counted.
        let stamp =
            self.stamps.read(&cells, self.dialect).map_err(|it| Problem::at(self.line, it))?;
        let load = &self.plan.load;
        let reading = self.reading(&load.column, cells.load, cells.load_unit)?;
        let second = match &load.second {
            Some(column) => self.reading(column, cells.second, cells.second_unit)?,
            None => None,
        };
        if let Some(stamp) = stamp
            && let Some(reading) = reading
            && let Some(mut sample) = load.sample(reading, || second)
        {
            if is_unreal(reading, sample) {
                return Err(unreal_reading(self.line, cells.load));
            }
            sample.marker = self.is_high(cells.marker);
            sample.is_charging = is_on_charger(cells.status);
            self.read += 1;
            return self.clock.push(stamp, sample, self.line);
        }
        self.skip(line);
        Ok(())
    }

    /// A cell's number, in units of its column's scale. `unit` is empty unless rows state theirs.
    #[inline]
    fn reading(&self, column: &Column, cell: &[u8], unit: &[u8]) -> Result<Option<f64>, Problem> {
        let number = self.dialect.number(cell);
        if number.is_none() || column.unit_column.is_none() {
            return Ok(number);
        }
        let text = wiretoll_files::decode_text(unit);
        match Unit::parse(&text) {
            Some(unit) if unit.quantity.usual_units() == column.usual_units() => {
                Ok(number.map(|number| number * unit.scale))
            }
            _ if unit.is_empty() => Ok(None),
            _ => {
                let message = format!(
                    "the unit changes to {text}, which is not one of what the first rows hold; \
                     keep only the rows of the device's current or power"
                );
                Err(Problem::at(self.line, message))
            }
        }
    }

    /// The first rows had no decimal sign, and this one may have.
    fn settle_decimal(&mut self, line: &[u8], cells: &Roles<&[u8]>) -> Result<(), String> {
        let with_commas = Dialect { decimal: Decimal::Comma, ..self.dialect };
        let with_points = Dialect { decimal: Decimal::Point, ..self.dialect };
        let is_number =
            |cell: &[u8]| with_points.number(cell).or(with_commas.number(cell)).is_some();
        let mut signed = Vec::new();
        for cell in [cells.time, cells.load, cells.second] {
            let has_sign = cell.contains(&b',') || cell.contains(&b'.');
            if has_sign && is_number(cell) && !is_clock_time(cell) {
                signed.extend(str::from_utf8(cell).ok());
            }
        }
        if !signed.is_empty() {
            self.dialect.decimal = decimal::shown_by(&[signed], self.dialect.separator)?;
        } else if self.plan.ends_at_width
            && self.dialect.cells(line).skip(self.plan.width).any(is_number)
        {
            return Err(format!(
                "this row has more numbers than the header has cells, {}, so it is ambiguous which \
                 is which; if that is a decimal comma, export it again with points or with \
                 semicolons; if not, add --decimal .",
                self.plan.width
            ));
        }
        Ok(())
    }

    fn skip(&mut self, line: &[u8]) {
        let is_blank = !line.iter().any(u8::is_ascii_alphanumeric);
        if is_blank || line.starts_with(b"#") {
            return;
        }
        if self.skipped == 0 {
            self.first_skipped_line = self.line;
        }
        self.skipped += 1;
    }

    /// PPK2 writes `X` for a line that was both high and low within a sample.
    #[inline]
    fn is_high(&self, marker: &[u8]) -> bool {
        if marker.is_empty() {
            return false;
        }
        if let Some(line) = self.plan.marker_line {
            // The cell ends with a character for each line.
            let at = marker.len().checked_sub(DIGITAL_LINES - line);
            return at.is_some_and(|at| matches!(marker[at], b'1' | b'X'));
        }
        match self.dialect.number(marker) {
            Some(level) => level >= HIGH_LEVEL,
            None => marker == b"X",
        }
    }
}

fn long_line(line: u64) -> Problem {
    Problem::at(line, "this line is over 64 kB long; put each sample on a line of its own")
}

fn unreal_reading(line: u64, cell: &[u8]) -> Problem {
    let message = format!(
        "{} is no real reading: the meter overflowed or gave no reading; cut the file before this \
         line, or set the right unit with --column NAME=UNIT",
        String::from_utf8_lossy(cell)
    );
    Problem::at(line, message)
}
