//! From a file's stamps to the samples' real times. Meters sample evenly, but many loggers stamp
//! a sample when it reaches the computer, or only to the second.

use wiretoll_units::show::{self, Dimension};

use super::series::Reading;
use super::{Problem, Sample, Series};

/// The stamps are judged by this many rows, or by more if they have not yet advanced a few times.
const JUDGED_ROWS: usize = 4096;
const MAX_HELD: usize = 1 << 20;
/// Clumped samples are spread evenly over blocks of about this length.
const BLOCK_S: f64 = 2.0;
/// Equal stamps this far apart come from a coarse clock, not from clumps.
const COARSE_S: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Undecided,
    True,
    /// Stamped on arrival. A pause between clumps is at most this long; a longer one is a gap.
    Clumped(f64),
    /// Each stamp is the start of the tick in which its sample fell.
    Coarse,
}

pub(super) struct Clock<'a> {
    series: &'a mut Series,
    /// What the user or the file's header says.
    declared_rate: Option<f64>,
    kind: Kind,
    held: Vec<(f64, Sample)>,
    advances: usize,
    /// The first and the latest stamp, and the number of rows.
    seen: (f64, f64, u64),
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
            seen: (0.0, f64::MIN, 0),
            released: None,
        }
    }

    #[inline]
    pub fn push(&mut self, stamp: f64, sample: Sample, line: u64) -> Result<(), Problem> {
        let latest = self.seen.1;
        if stamp < latest {
            let remedy =
                "the logger's counter wrapped, or two recordings were joined; split the file there";
            return Err(Problem::at(
                line,
                format!("time jumps back by {} s: {remedy}", show::significant(latest - stamp)),
            ));
        }
        self.seen = (if self.seen.2 == 0 { stamp } else { self.seen.0 }, stamp, self.seen.2 + 1);
        if self.kind == Kind::True {
            self.series.push(stamp, sample);
            return Ok(());
        }
        self.hold(stamp, sample);
        self.advances += usize::from(stamp > latest);
        if self.kind == Kind::Undecided
            && (self.held.len() >= MAX_HELD
                || (self.held.len() >= JUDGED_ROWS && self.advances > 4))
        {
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
                self.seen = (self.seen.0, readings[at - 1].time, self.seen.2 + taken as u64);
            }
        }
        Ok(())
    }

    fn decide(&mut self) -> Result<(), Problem> {
        let rows = std::mem::take(&mut self.held);
        let mut steps: Vec<f64> = rows.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        steps.sort_by(f64::total_cmp);
        let (Some(&median), Some(&longest)) = (steps.get(steps.len() / 2), steps.last()) else {
            return Ok(());
        };
        let mean = steps.iter().sum::<f64>() / steps.len() as f64;
        let shortest_advance =
            steps.iter().copied().find(|step| *step > 0.0).unwrap_or(f64::INFINITY);
        let equal = steps.partition_point(|step| *step == 0.0);
        // Clumps recur. A few long steps among regular ones are gaps instead.
        let pauses = steps.len()
            - steps.partition_point(|step| {
                *step <= 10.0 * median.max(shortest_advance.min(mean / 100.0))
            });
        self.kind = match self.declared_rate {
            None if longest == 0.0 => return Err("its time stamps are all equal, as when a spreadsheet has rounded them; use the original, or add --sample-rate".into()),
            _ if 10 * equal > steps.len() && shortest_advance >= 0.99 * COARSE_S => Kind::Coarse,
            _ if 10 * equal > steps.len() || (median < mean / 3.0 && pauses > 8 && mean < 0.01) => Kind::Clumped((4.0 * steps[steps.len() - pauses.div_ceil(2).max(1)]).max(0.25)),
            _ => Kind::True,
        };
        self.series.step = match self.kind {
            Kind::True => median,
            Kind::Coarse => self.declared_rate.map_or(mean, f64::recip),
            _ => mean,
        };
        for (stamp, sample) in rows {
            if self.kind == Kind::True {
                self.series.push(stamp, sample)
            } else {
                self.hold(stamp, sample)
            }
        }
        Ok(())
    }

    fn hold(&mut self, stamp: f64, sample: Sample) {
        if let (Some(first), Some(last)) = (self.held.first(), self.held.last()) {
            let (span, pause, is_full) =
                (last.0 - first.0, stamp - last.0, self.held.len() >= MAX_HELD);
            match self.kind {
                Kind::Clumped(longest) if pause > longest => {
                    self.spread_clumps();
                    self.released = None;
                }
                Kind::Clumped(_) if is_full || (span >= BLOCK_S && pause > self.series.step) => {
                    self.spread_clumps()
                }
                // The first tick is partial, and waits for the second to show the rate.
                Kind::Coarse
                    if is_full || (pause > 0.0 && (self.released.is_some() || span > 0.0)) =>
                {
                    self.spread_ticks(Some(stamp))
                }
                _ => {}
            }
        }
        self.held.push((stamp, sample));
    }

    /// The last sample of a clump has the truest stamp, so blocks are tied down there.
    fn spread_clumps(&mut self) {
        let (Some(first), Some(last)) = (self.held.first(), self.held.last()) else { return };
        let count = self.held.len() as f64;
        let (from, step) = match self.released {
            Some(before) => (before + (last.0 - before) / count, (last.0 - before) / count),
            None => (first.0, (last.0 - first.0) / (count - 1.0).max(1.0)),
        };
        self.release(from, step);
    }

    fn spread_ticks(&mut self, next: Option<f64>) {
        let Some(&(tick, _)) = self.held.last() else { return };
        let earlier = self.held.partition_point(|row| row.0 < tick);
        let count = (self.held.len() - earlier) as f64;
        // A tick that is followed by a gap, or by nothing, keeps the rate so far.
        let fitting = next.map(|next| (next - tick) / count).filter(|step| {
            *step > 0.0 && *step < 1.9 * self.series.step.max((tick - self.held[0].0) / count)
        });
        let step = match self.declared_rate {
            Some(rate) if fitting.is_none_or(|step| (step * rate - 1.0).abs() < 0.02) => {
                rate.recip()
            }
            _ => fitting.unwrap_or(self.series.step),
        };
        self.series.step = step;
        self.release(
            (tick - earlier as f64 * step)
                .max(self.released.map_or(f64::MIN, |before| before + step / 2.0)),
            step,
        );
    }

    fn release(&mut self, from: f64, step: f64) {
        for (index, (_, sample)) in self.held.drain(..).enumerate() {
            self.series.push(*self.released.insert(from + step * index as f64), sample);
        }
    }

    pub fn finish(mut self) -> Result<(), Problem> {
        if self.kind == Kind::Undecided {
            self.decide()?;
        }
        let (first, last, rows) = self.seen;
        let rate = match self.kind {
            Kind::Clumped(_) => {
                self.spread_clumps();
                (rows - 1) as f64 / (last - first)
            }
            _ => {
                self.spread_ticks(None);
                self.series.step.recip()
            }
        };
        let shown = |rate: f64| {
            format!("{} Hz", Dimension::Count.show(if rate >= 100.0 { rate.round() } else { rate }))
        };
        let warnings = &mut self.series.warnings;
        match self.kind {
            Kind::Clumped(_) => warnings.push(format!("the time stamps come in clumps, so the samples are spread evenly between them, at {}", shown(rate))),
            Kind::Coarse => warnings.push(format!("many rows share each time stamp, so their times are rebuilt from the sample rate, {}", shown(rate))),
            _ => {}
        }
        if let Some(declared) =
            self.declared_rate.filter(|declared| (rate / declared - 1.0).abs() > 0.02 && rate > 0.0)
        {
            warnings.push(format!("the declared sample rate, {}, disagrees with the time stamps, which give {} and are used", shown(declared), shown(rate)));
        }
        Ok(())
    }
}
