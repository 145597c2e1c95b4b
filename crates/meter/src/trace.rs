//! A power meter's trace, read in one pass and in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::series::{Bin, Series};
use crate::{binary, table};

/// What the user says about a trace.
#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    pub voltage: Option<f64>,
    pub shunt: Option<f64>,
    pub sample_rate: Option<f64>,
    /// Each `NAME=UNIT` of `--column`.
    pub columns: Vec<(String, String)>,
    /// Whether a comma is the decimal sign, where the numbers do not show it.
    pub decimal_comma: Option<bool>,
    /// The digital line or column that marks activity.
    pub marker: Option<String>,
    /// Every core, unless this says otherwise.
    pub threads: Option<std::num::NonZeroUsize>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {}", file.display(), problem.line.map(|line| format!(", line {line}")).unwrap_or_default(), problem.message)]
pub struct TraceError {
    file: PathBuf,
    problem: Problem,
}

#[derive(Debug)]
pub(crate) struct Problem {
    line: Option<u64>,
    message: String,
}

impl Problem {
    pub fn at(line: u64, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { line: None, message }
    }
}

impl From<&str> for Problem {
    fn from(message: &str) -> Self {
        message.to_string().into()
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        format!("it cannot be read ({error}); check the path, or copy the file again").into()
    }
}

pub(crate) const NEEDS_VOLTAGE: &str =
    "it holds current but no voltage; add the supply's, like --voltage 3.3";

/// When a trace's time 0 was, in seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WallClock {
    pub epoch_s: f64,
    /// The file names no zone, so that `epoch_s` is off by some quarter hours.
    pub is_local: bool,
}

impl WallClock {
    /// A meter with no clock starts at its firmware's epoch: 1970, 2000, or for Joulescope 2018.
    pub(crate) fn plausible(epoch_s: f64, is_local: bool) -> Option<Self> {
        const YEAR_2001: f64 = 978_307_200.0;
        const YEAR_2018: f64 = 1_514_764_800.0;
        (epoch_s > YEAR_2001 && !(-43_200.0..2.0 * 86_400.0).contains(&(epoch_s - YEAR_2018)))
            .then_some(Self { epoch_s, is_local })
    }
}

pub struct Trace {
    pub format: &'static str,
    pub samples: u64,
    /// How the file was read, and what is doubtful in it.
    pub warnings: Vec<String>,
    /// Its first entry only marks the start.
    pub bins: Vec<Bin>,
    pub has_current: bool,
    pub wall_clock: Option<WallClock>,
    /// The times during which the marker was high, if one was asked for.
    pub marks: Option<Vec<(f64, f64)>>,
    /// How many threads may work on it.
    pub threads: usize,
}

impl Trace {
    /// Enough for wake-ups: 32 MB.
    pub const COARSE: usize = 1 << 20;
    /// Enough to time an hour's phases to a millisecond or two: 128 MB.
    pub const FINE: usize = 4 << 20;

    /// Neighbouring samples are summed as soon as there are more than `resolution`, which loses no
    /// energy and no peak. The path `-` is standard input.
    pub fn read(
        path: &Path,
        options: &TraceOptions,
        resolution: usize,
    ) -> Result<Self, TraceError> {
        let read = || -> Result<Self, Problem> {
            let mut series = Series::new(resolution, options.marker.is_some());
            let input: Box<dyn Read> = if path == Path::new("-") {
                Box::new(io::stdin())
            } else {
                Box::new(File::open(path)?)
            };
            let mut input =
                BufReader::with_capacity(1 << 16, wiretoll_files::progress::Counted(input));
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let start = input.fill_buf()?;
            let format = match start {
                [] => return Err("it is empty; export the trace again".into()),
                [b'P', b'K', 3, 4, ..] if path == Path::new("-") => {
                    return Err("an archive cannot be read from a pipe; give its path".into());
                }
                [b'P', b'K', 3, 4, ..] => binary::archive(File::open(path)?, options, &mut series)?,
                [0x1f, 0x8b, ..] => table::read(
                    wiretoll_files::decompressed(input, |packed| {
                        Ok(flate2::read::MultiGzDecoder::new(packed))
                    })?,
                    &name,
                    options,
                    &mut series,
                )?,
                [_, _, _, _, 0x13, rest @ ..] if rest.starts_with(b"Power Tool") => {
                    binary::pt4(input, options, &mut series)?
                }
                _ if start.starts_with(b"jlsfmt") => return Err(
                    "Joulescope's JLS files are not read; convert it with `python -m pyjls csv`"
                        .into(),
                ),
                _ => table::read(input, &name, options, &mut series)?,
            };
            series.finish(format, wiretoll_files::parallel::threads(options.threads))
        };
        read().map_err(|problem| TraceError { file: path.into(), problem })
    }

    #[inline]
    pub fn start(&self) -> f64 {
        self.bins[0].end
    }

    #[inline]
    pub fn end(&self) -> f64 {
        self.bins[self.bins.len() - 1].end
    }

    /// The mean length of a bin.
    #[inline]
    pub fn step(&self) -> f64 {
        (self.end() - self.start()) / (self.bins.len() - 1) as f64
    }

    #[inline]
    pub fn joules(&self, from: f64, to: f64) -> f64 {
        self.running(to, |bin| bin.joules) - self.running(from, |bin| bin.joules)
    }

    pub fn coulombs(&self, from: f64, to: f64) -> Option<f64> {
        self.has_current
            .then(|| self.running(to, |bin| bin.coulombs) - self.running(from, |bin| bin.coulombs))
    }

    pub fn mean_volts(&self) -> Option<f64> {
        Some(self.joules(self.start(), self.end()) / self.coulombs(self.start(), self.end())?)
            .filter(|volts| *volts > 0.0)
    }

    /// The bins that overlap this time.
    pub fn between(&self, from: f64, to: f64) -> &[Bin] {
        let first = self.bins.partition_point(|bin| bin.end <= from).max(1);
        let last = self.bins.partition_point(|bin| bin.end < to).min(self.bins.len() - 1);
        self.bins.get(first..=last).unwrap_or_default()
    }

    #[inline]
    fn running(&self, time: f64, total: fn(&Bin) -> f64) -> f64 {
        // Most traces are evenly spaced, which saves the search.
        let last = self.bins.len() - 1;
        let guess = (((time - self.start()) / self.step()).ceil() as usize).clamp(1, last);
        let index = if self.bins[guess - 1].end < time && time <= self.bins[guess].end {
            guess
        } else {
            self.bins.partition_point(|bin| bin.end < time).clamp(1, last)
        };
        let (before, bin) = (&self.bins[index - 1], &self.bins[index]);
        let share = if bin.end > before.end {
            ((time - before.end) / (bin.end - before.end)).clamp(0.0, 1.0)
        } else {
            1.0
        };
        total(before) + (total(bin) - total(before)) * share
    }

    /// The running energy at `count + 1` evenly spaced times from the start to the end.
    pub fn resampled(&self, count: usize) -> Vec<f64> {
        let (step, mut index) = ((self.end() - self.start()) / count as f64, 1);
        let at = |point: usize| {
            let time = self.start() + step * point as f64;
            while index + 1 < self.bins.len() && self.bins[index].end < time {
                index += 1;
            }
            let (before, bin) = (&self.bins[index - 1], &self.bins[index]);
            bin.joules
                - (bin.joules - before.joules)
                    * ((bin.end - time) / (bin.end - before.end).max(f64::MIN_POSITIVE))
                        .clamp(0.0, 1.0)
        };
        (0..=count).map(at).collect()
    }
}
