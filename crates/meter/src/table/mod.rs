//! Traces that are text tables. The first lines decide the layout, and the rest streams through it.

mod blocks;
mod cells;
mod columns;
mod layout;
mod plain;
mod shapes;
mod stamps;

use std::io::Read;

use blocks::{BLOCK_BYTES, Fault, MAX_LINE_BYTES, blocks, line_len};
use cells::Dialect;
use columns::{Load, Plan};
use layout::Layout;
use stamps::Stamps;
use wiretoll_files::{decode_text, parallel};
use wiretoll_units::show;

use super::clock::Clock;
use super::series::Reading;
use super::{Problem, Sample, Series, TraceOptions};

/// One thread adds the samples up, and cannot keep pace with more readers than this.
const MAX_THREADS: usize = 4;
/// No device that wiretoll is for draws this much, while an overflowed reading does.
pub(super) const LARGEST_AMPS: f64 = 1000.0;

/// `D3` is line 3.
pub(super) fn digital_line(name: &str) -> Option<usize> {
    name.strip_prefix(['D', 'd'])?.parse().ok().filter(|line| *line < 8)
}

pub(super) fn read(
    input: impl Read,
    file_name: &str,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<&'static str, Problem> {
    let mut input = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let mut buffer = Vec::new();
    input.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut buffer)?;
    if buffer.contains(&0) {
        return Err("it is not a text table, a .pt4, a .ppk2 or a .stpm; export it as CSV from the meter's software".into());
    }
    let whole = if buffer.len() < BLOCK_BYTES {
        buffer.len()
    } else {
        memchr::memrchr2(b'\n', b'\r', &buffer).unwrap_or(0)
    };
    let layout = Layout::find(&decode_text(&buffer[..whole]), options.decimal_comma)?;
    let plan = Plan::new(&layout, file_name, options, &mut series.warnings)?;
    let stamps = Stamps::new(&layout, &plan, options, series)?;
    series.has_current = !matches!(plan.load, Load::Power { volts: None, amps: None, .. });
    let declared_rate = options.sample_rate.or(layout.declared_rate());
    let mut rows = Rows {
        dialect: layout.dialect,
        plan: &plan,
        stamps,
        clock: Clock::new(series, declared_rate),
        line: layout.lines_before_data,
        read: 0,
        skipped: (0, 0),
    };

    let head = (0..layout.lines_before_data).fold(0, |at, _| at + line_len(&buffer[at..]));
    let is_plain = rows.stamps.are_numbers() && plain::suits(&plan, layout.dialect);
    parallel::in_order(
        blocks(buffer.split_off(head), input),
        parallel::threads(options.threads).min(MAX_THREADS),
        |block| Ok(plain::sort(block?, is_plain.then_some(&plan), layout.dialect)),
        |block| rows.block(block),
    )?;
    let Rows { clock, read, skipped: (skipped, first_skipped), .. } = rows;
    clock.finish()?;
    if skipped > 10 && skipped > read / 10 {
        let message = format!(
            "this and {} more rows lack a number that the first ones have; check the separator and the decimal sign",
            show::grouped(skipped - 1)
        );
        return Err(Problem::at(first_skipped, message));
    } else if skipped > 0 {
        series.warnings.push(format!(
            "{} without a time or a value skipped, the first on line {first_skipped}",
            show::counted(skipped, "row")
        ));
    }
    Ok(plan.format)
}

struct Rows<'a> {
    dialect: Dialect,
    plan: &'a Plan,
    stamps: Stamps,
    clock: Clock<'a>,
    /// The number of the latest line.
    line: u64,
    read: u64,
    /// How many rows were skipped, and the first one's line.
    skipped: (u64, u64),
}

#[inline]
fn is_unreal(reading: f64, watts: f64, amps: f64) -> bool {
    let is_saturated = reading.abs() > 2e9
        && [2_147_483_648.0, 2_147_483_647.0, 4_294_967_295.0].contains(&reading.abs());
    is_saturated || amps.abs() > LARGEST_AMPS || watts.abs() > 100.0 * LARGEST_AMPS
}

fn long_line(number: u64) -> Problem {
    Problem::at(number, "this line is over 64 kB long; put each sample on a line of its own")
}

impl Rows<'_> {
    fn block(&mut self, block: Result<plain::Sorted, Fault>) -> Result<(), Problem> {
        let mut block = block.map_err(|fault| match fault {
            Fault::Unreadable(error) => error.into(),
            Fault::LongLine => long_line(self.line + 1),
        })?;
        let mut taken = 0;
        for (before, line) in block.others {
            self.plain_rows(&mut block.readings[taken..before])?;
            (taken, self.line) = (before, self.line + 1);
            if line.len() > MAX_LINE_BYTES {
                return Err(long_line(self.line));
            }
            self.row(block.text[line].trim_ascii_end(), self.line)?;
        }
        self.plain_rows(&mut block.readings[taken..])
    }

    fn plain_rows(&mut self, readings: &mut [Reading]) -> Result<(), Problem> {
        self.stamps.convert(readings.iter_mut().map(|reading| &mut reading.time));
        self.clock.extend(readings, self.line + 1)?;
        self.line += readings.len() as u64;
        self.read += readings.len() as u64;
        Ok(())
    }

    #[inline]
    fn row(&mut self, line: &[u8], number: u64) -> Result<(), Problem> {
        let mut cells = [&[][..]; columns::ROLES];
        for (index, cell) in self.dialect.cells(line).take(self.plan.width).enumerate() {
            cells
                .iter_mut()
                .zip(self.plan.indices)
                .filter(|(_, wanted)| *wanted == index)
                .for_each(|(slot, _)| *slot = cell);
        }
        let [time, fraction, load, second, marker] = cells;
        let reading = self.dialect.number(load);
        let sample =
            reading.and_then(|reading| self.plan.sample(reading, || self.dialect.number(second)));
        let Some((stamp, (watts, amps))) =
            self.stamps.read(time, fraction, self.dialect).zip(sample)
        else {
            let is_blank =
                line.iter().all(|byte| !byte.is_ascii_alphanumeric()) || line.starts_with(b"#");
            if !is_blank {
                self.skipped =
                    (self.skipped.0 + 1, if self.skipped.0 == 0 { number } else { self.skipped.1 });
            }
            return Ok(());
        };
        if reading.is_some_and(|reading| is_unreal(reading, watts, amps)) {
            let reading = String::from_utf8_lossy(load);
            let remedy = "the meter overflowed or gave no reading; cut the file before this line, or set the right unit with --column NAME=UNIT";
            return Err(Problem::at(number, format!("{reading} is no real reading: {remedy}")));
        }
        let marker = match self.plan.marker_character {
            Some(line) => matches!(
                marker.len().checked_sub(8 - line).and_then(|at| marker.get(at)),
                Some(b'1' | b'X')
            ),
            None => {
                !marker.is_empty()
                    && self.dialect.number(marker).map_or(marker == b"X", |level| level >= 0.9)
            }
        };
        self.read += 1;
        self.clock.push(stamp, Sample { watts, amps, marker }, number)
    }
}
