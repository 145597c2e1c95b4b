//! From a file's stamps to the samples' real times. Meters sample evenly, but many loggers stamp
//! a sample when it reaches the computer, or only to the second.

use wiretoll_units::show::{self, Dimension};

use crate::error::Problem;
use crate::options::RATE_TOLERANCE;
use crate::series::{Reading, Sample, Series};

/// The stamps are judged by this many rows, or by more if they have not yet advanced a few times.
const JUDGED_ROWS: usize = 4096;
const FEW_ADVANCES: usize = 4;
const MAX_HELD: usize = 1 << 20;
/// Stamps are not true if more than one in this many equals the one before.
const ROWS_PER_REPEAT: usize = 10;
/// Equal stamps this far apart come from a coarse clock, not from clumps.
const COARSE_S: f64 = 0.1;
/// A tick whose samples would lie this many usual steps apart is followed by a gap.
const GAP_IN_TICK_STEPS: f64 = 1.9;

/// Clumped samples are spread evenly over blocks of about this length.
const BLOCK_S: f64 = 2.0;
/// A step this many times that within a clump is a pause between clumps.
const PAUSE_STEPS: f64 = 10.0;
/// Clumps recur. A few long steps among regular ones are gaps instead.
const FEW_PAUSES: usize = 8;
/// Samples that are further apart on average reach the computer one by one.
const SLOWEST_CLUMPED_STEP_S: f64 = 0.01;
/// A gap among clumps is this many usual pauses long, and no shorter than `SHORTEST_GAP_S`.
const GAP_PAUSES: f64 = 4.0;
const SHORTEST_GAP_S: f64 = 0.25;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Undecided,
    True,
    /// Stamped on arrival. A pause between clumps is at most this long; a longer one is a gap.
    Clumped {
        longest_pause: f64,
    },
    /// Each stamp is the start of the tick in which its sample fell.
    Coarse,
}

#[derive(Clone, Copy)]
struct Row {
    stamp: f64,
    sample: Sample,
}

/// The times between the first rows' stamps.
struct Steps {
    sorted: Vec<f64>,
    median: f64,
    mean: f64,
}

impl Steps {
    fn between(rows: &[Row]) -> Option<Self> {
        let mut sorted: Vec<f64> =
            rows.windows(2).map(|pair| pair[1].stamp - pair[0].stamp).collect();
        sorted.sort_by(f64::total_cmp);
        let median = *sorted.get(sorted.len() / 2)?;
        let mean = sorted.iter().sum::<f64>() / sorted.len() as f64;
        Some(Self { sorted, median, mean })
    }

    fn are_all_zero(&self) -> bool {
        self.sorted.last() == Some(&0.0)
    }

    fn kind(&self) -> Kind {
        let count = self.sorted.len();
        let repeats = self.sorted.partition_point(|step| *step == 0.0);
        let repeats_often = ROWS_PER_REPEAT * repeats > count;
        let shortest_advance =
            self.sorted.iter().copied().find(|step| *step > 0.0).unwrap_or(f64::INFINITY);
        // The hundredth leaves room for rounding.
        if repeats_often && shortest_advance >= 0.99 * COARSE_S {
            return Kind::Coarse;
        }

        // Where most stamps repeat, the median is zero and no measure.
        let within_clump = self.median.max(shortest_advance.min(self.mean / 100.0));
        let pauses =
            count - self.sorted.partition_point(|step| *step <= PAUSE_STEPS * within_clump);
        let is_uneven = self.median < self.mean / 3.0;
        let comes_in_bursts =
            is_uneven && pauses > FEW_PAUSES && self.mean < SLOWEST_CLUMPED_STEP_S;
        if repeats_often || comes_in_bursts {
            let usual_pause = self.sorted[count - pauses.div_ceil(2).max(1)];
            return Kind::Clumped { longest_pause: (GAP_PAUSES * usual_pause).max(SHORTEST_GAP_S) };
        }
        Kind::True
    }
}

pub(crate) struct Clock<'a> {
    series: &'a mut Series,
    /// What the user or the file's header says.
    declared_rate: Option<f64>,
    kind: Kind,
    /// The rows whose times are not yet known.
    held: Vec<Row>,
    advances: usize,
    first_stamp: f64,
    latest_stamp: f64,
    rows: u64,
    /// The time of the last sample that was passed on.
    released: Option<f64>,
}

impl<'a> Clock<'a> {
    pub fn new(series: &'a mut Series, declared_rate: Option<f64>) -> Self {
        Self {
            series,
            declared_rate,
            kind: Kind::Undecided,
            held: Vec::new(),
            advances: 0,
            first_stamp: 0.0,
            latest_stamp: f64::MIN,
            rows: 0,
            released: None,
        }
    }

    #[inline]
    pub fn push(&mut self, stamp: f64, sample: Sample, line: u64) -> Result<(), Problem> {
        let before = self.latest_stamp;
        if stamp < before {
            return Err(jump_back(line, before - stamp));
        }
        if self.rows == 0 {
            self.first_stamp = stamp;
        }
        self.latest_stamp = stamp;
        self.rows += 1;
        if self.kind == Kind::True {
            self.series.push(stamp, sample);
            return Ok(());
        }
        self.hold(Row { stamp, sample });
        self.advances += usize::from(stamp > before);
        if self.kind == Kind::Undecided && self.holds_enough_to_decide() {
            self.decide()?;
        }
        Ok(())
    }

    /// Pushes rows that stand on consecutive lines.
    pub fn extend(&mut self, readings: &[Reading], first_line: u64) -> Result<(), Problem> {
        let mut at = 0;
        while let Some(reading) = readings.get(at) {
            self.push(reading.time, reading.sample(), first_line + at as u64)?;
            at += 1;
            if self.kind == Kind::True {
                let taken = self.series.extend(&readings[at..]);
                at += taken;
                self.latest_stamp = readings[at - 1].time;
                self.rows += taken as u64;
            }
        }
        Ok(())
    }

    fn holds_enough_to_decide(&self) -> bool {
        let held = self.held.len();
        held >= MAX_HELD || (held >= JUDGED_ROWS && self.advances > FEW_ADVANCES)
    }

    fn decide(&mut self) -> Result<(), Problem> {
        let rows = std::mem::take(&mut self.held);
        let Some(steps) = Steps::between(&rows) else { return Ok(()) };
        if self.declared_rate.is_none() && steps.are_all_zero() {
            let message = "its time stamps are all equal, as when a spreadsheet has rounded them; \
                           use the original, or add --sample-rate";
            return Err(message.into());
        }
        self.kind = steps.kind();
        self.series.step = match self.kind {
            Kind::True => steps.median,
            Kind::Coarse => self.declared_rate.map_or(steps.mean, f64::recip),
            Kind::Clumped { .. } | Kind::Undecided => steps.mean,
        };
        for row in rows {
            if self.kind == Kind::True {
                self.series.push(row.stamp, row.sample);
            } else {
                self.hold(row);
            }
        }
        Ok(())
    }

    /// Keeps a row back, after passing on those whose times it settles.
    fn hold(&mut self, row: Row) {
        if let (Some(first), Some(last)) = (self.held.first(), self.held.last()) {
            let span = last.stamp - first.stamp;
            let pause = row.stamp - last.stamp;
            let is_full = self.held.len() >= MAX_HELD;
            match self.kind {
                Kind::Clumped { longest_pause } => {
                    let ends_block = span >= BLOCK_S && pause > self.series.step;
                    if pause > longest_pause {
                        self.spread_clumps();
                        self.released = None;
                    } else if is_full || ends_block {
                        self.spread_clumps();
                    }
                }
                Kind::Coarse => {
                    // The first tick is partial, and waits for the second to show the rate.
                    let is_past_first_tick = self.released.is_some() || span > 0.0;
                    if is_full || (pause > 0.0 && is_past_first_tick) {
                        self.spread_ticks(Some(row.stamp));
                    }
                }
                Kind::Undecided | Kind::True => {}
            }
        }
        self.held.push(row);
    }

    /// The last sample of a clump has the truest stamp, so blocks are tied down there.
    fn spread_clumps(&mut self) {
        let (Some(first), Some(last)) = (self.held.first(), self.held.last()) else { return };
        let count = self.held.len() as f64;
        if let Some(before) = self.released {
            let step = (last.stamp - before) / count;
            self.release(before + step, step);
        } else {
            let step = (last.stamp - first.stamp) / (count - 1.0).max(1.0);
            self.release(first.stamp, step);
        }
    }

    fn spread_ticks(&mut self, next_tick: Option<f64>) {
        let Some(&Row { stamp: tick, .. }) = self.held.last() else { return };
        let earlier_rows = self.held.partition_point(|row| row.stamp < tick);
        let rows_in_tick = (self.held.len() - earlier_rows) as f64;
        let usual_step = self.series.step.max((tick - self.held[0].stamp) / rows_in_tick);
        // A tick that is followed by a gap, or by nothing, keeps the rate so far.
        let fitting = next_tick
            .map(|next| (next - tick) / rows_in_tick)
            .filter(|step| *step > 0.0 && *step < GAP_IN_TICK_STEPS * usual_step);
        let step = match (self.declared_rate, fitting) {
            (Some(rate), Some(step)) if (step * rate - 1.0).abs() < RATE_TOLERANCE => rate.recip(),
            (_, Some(step)) => step,
            (Some(rate), None) => rate.recip(),
            (None, None) => self.series.step,
        };
        self.series.step = step;
        let earliest = self.released.map_or(f64::MIN, |before| before + step / 2.0);
        self.release((tick - earlier_rows as f64 * step).max(earliest), step);
    }

    fn release(&mut self, from: f64, step: f64) {
        for (index, row) in self.held.drain(..).enumerate() {
            let time = from + step * index as f64;
            self.released = Some(time);
            self.series.push(time, row.sample);
        }
    }

    pub fn finish(mut self) -> Result<(), Problem> {
        if self.kind == Kind::Undecided {
            self.decide()?;
        }
        let mut rate = self.series.step.recip();
        match self.kind {
            Kind::Clumped { .. } => {
                self.spread_clumps();
                rate = (self.rows - 1) as f64 / (self.latest_stamp - self.first_stamp);
                self.series.warnings.push(format!(
                    "the time stamps come in clumps, so the samples are spread evenly between \
                     them, at {}",
                    hertz(rate)
                ));
            }
            Kind::Coarse => {
                self.spread_ticks(None);
                rate = self.series.step.recip();
                self.series.warnings.push(format!(
                    "many rows share each time stamp, so their times are rebuilt from the sample \
                     rate, {}",
                    hertz(rate)
                ));
            }
            Kind::Undecided | Kind::True => {}
        }
        if let Some(declared) = self.declared_rate
            && rate > 0.0
            && (rate / declared - 1.0).abs() > RATE_TOLERANCE
        {
            self.series.warnings.push(format!(
                "the declared sample rate, {}, disagrees with the time stamps, which give {} and \
                 are used",
                hertz(declared),
                hertz(rate)
            ));
        }
        Ok(())
    }
}

#[cold]
fn jump_back(line: u64, seconds: f64) -> Problem {
    let message = format!(
        "time jumps back by {} s: the logger's counter wrapped, or two recordings were joined; \
         split the file there",
        show::significant(seconds)
    );
    Problem::at(line, message)
}

pub(crate) fn hertz(rate: f64) -> String {
    let rounded = if rate >= 100.0 { rate.round() } else { rate };
    format!("{} Hz", Dimension::Count.show(rounded))
}
