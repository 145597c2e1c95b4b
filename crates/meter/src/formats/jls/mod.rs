//! Joulescope's JLS, as `format.h` of the maker's library `jls` 0.17 lays it out.
//!
//! That library is C, is in no registry that Cargo can build from, and writes to a file that was
//! not closed in order to repair it. This reader never writes.

mod chunks;
mod signals;
mod track;

use std::fs::File;

use chunks::Chunks;
use signals::{Contents, Signal};
use track::Track;
use wiretoll_units::did_you_mean;

use super::binary::{BinaryFormat, SeekingFormat, push, set_rate};
use super::joulescope::RANGE_A;
use crate::channels::{Column, Load, Unit, follow_user};
use crate::error::Problem;
use crate::options::TraceOptions;
use crate::series::Series;
use crate::trace::WallClock;

pub(super) const JLS: SeekingFormat =
    SeekingFormat { name: "jls", matches: |start| start.starts_with(b"jlsfmt\r\n"), read };

/// Known only to be refused with a remedy.
pub(super) const FIRST_VERSION: BinaryFormat = BinaryFormat {
    name: "jls-1",
    matches: |start| start.starts_with(b"\xd3tagfmt"),
    read: |_, _, _| {
        Err("it is in the first JLS format; open it in Joulescope's UI 1.0 or later, and export it \
             from there"
            .into())
    },
};

/// A marker is high from this level on.
const HIGH_LEVEL: f64 = 0.5;

fn read(file: &File, options: &TraceOptions, series: &mut Series) -> Result<(), Problem> {
    let chunks = Chunks::of(file)?;
    let Contents { signals, was_closed } = Contents::read(chunks.clone())?;
    let mut columns = columns(&chunks, &signals)?;
    follow_user(&mut columns, options)?;
    let load = Load::choose(&columns, options, series)?;
    let main = &signals[load.column.index];
    set_rate(main.rate, options, series)?;
    series.doubts.range_a = RANGE_A;
    let start_id = main.first_id.unwrap_or(0);
    if let Some((id, epoch_s)) = main.utc {
        let since_s = (id as f64 - start_id as f64) / main.rate;
        series.wall_clock = WallClock::plausible(epoch_s - since_s, false);
    }
    if !was_closed {
        series.warnings.push("the recording was not closed, and is read as far as it goes".into());
    }

    let beside = |signal: &Signal| Beside::new(&chunks, signal, main);
    let mut second = load.second.as_ref().map(|column| beside(&signals[column.index]));
    let mut marker = find_marker(&signals, options)?.map(beside);
    let mut latest_second = load.second.as_ref().and_then(|column| column.first.first().copied());
    let mut track = Track::of_samples(&chunks, main);
    let mut next_id = start_id;
    while track.advance()? {
        // A sample that the instrument lost is stored as no number, and leaves no hole.
        if track.first_id != next_id {
            return Err(only_summaries(main));
        }
        next_id = track.end_id();
        for (id, reading) in (track.first_id..).zip(&track.entries) {
            if let Some(second) = &mut second {
                latest_second = second.value_at(id)?.or(latest_second);
            }
            let level = match &mut marker {
                Some(marker) => marker.value_at(id)?,
                None => None,
            };
            let is_high = level.is_some_and(|level| level >= HIGH_LEVEL);
            let time = (id - start_id) as f64 / main.rate;
            push(series, time, load.sample(*reading, || latest_second), is_high)?;
        }
    }
    Ok(())
}

/// The signals that are in a unit of current, voltage or power.
fn columns(chunks: &Chunks, signals: &[Signal]) -> Result<Vec<Column>, Problem> {
    /// The signals are compared by so many samples.
    const FIRST_SAMPLES: usize = 8192;
    let mut columns = Vec::new();
    for (index, signal) in signals.iter().enumerate() {
        let is_float = [signals::F32, signals::F64].contains(&signal.data_type);
        if is_float && let Some(unit) = Unit::parse(&signal.unit) {
            let mut track = Track::of_samples(chunks, signal);
            let mut first = Vec::new();
            while first.is_empty() && track.advance()? {
                let readings = track.entries.iter().filter(|reading| reading.is_finite());
                first.extend(readings.take(FIRST_SAMPLES));
            }
            columns.push(Column::signal(index, &signal.title, unit, first));
        }
    }
    if columns.is_empty() {
        return Err(
            "it has no samples of a current or a power; record or export it with those".into()
        );
    }
    Ok(columns)
}

/// `gpi0` finds `JS220-001234.gpi[0]`.
fn find_marker<'a>(
    signals: &'a [Signal],
    options: &TraceOptions,
) -> Result<Option<&'a Signal>, Problem> {
    let Some(wanted) = &options.marker else { return Ok(None) };
    let plain = |name: &str| name.to_lowercase().replace(['[', ']'], "");
    let lines = || signals.iter().filter(|signal| signal.data_type == signals::BIT);
    let is_wanted =
        |signal: &&Signal| [&signal.title, signal.name()].map(plain).contains(&plain(wanted));
    if let Some(found) = lines().find(is_wanted) {
        return Ok(Some(found));
    }
    let names: Vec<&str> = lines().map(Signal::name).collect();
    if names.is_empty() {
        return Err(format!(
            "--marker {wanted}: it has no digital line; record one, or leave the flag out"
        )
        .into());
    }
    Err(format!("--marker {wanted}: it has no such digital line; {}", did_you_mean(wanted, &names))
        .into())
}

fn only_summaries(signal: &Signal) -> Problem {
    format!(
        "part of {} was saved as summaries only; export it as CSV from Joulescope's UI",
        signal.title
    )
    .into()
}

/// A signal that is read at the moments of another's samples.
struct Beside<'a> {
    samples: Track<'a>,
    /// A digital line's samples are left out where it does not change.
    means: Option<Track<'a>>,
    /// Where the rates differ, both are taken to start together.
    retiming: Option<Retiming>,
}

struct Retiming {
    own_first_id: f64,
    main_first_id: f64,
    own_per_main: f64,
}

impl<'a> Beside<'a> {
    fn new(chunks: &Chunks<'a>, signal: &Signal, main: &Signal) -> Self {
        let retiming = Retiming {
            own_first_id: signal.first_id.unwrap_or(0) as f64,
            main_first_id: main.first_id.unwrap_or(0) as f64,
            own_per_main: signal.rate / main.rate,
        };
        let is_digital = signal.data_type == signals::BIT;
        Self {
            samples: Track::of_samples(chunks, signal),
            means: if is_digital { Some(Track::of_means(chunks, signal)) } else { None },
            retiming: if signal.rate == main.rate { None } else { Some(retiming) },
        }
    }

    #[inline]
    fn value_at(&mut self, main_id: i64) -> Result<Option<f64>, Problem> {
        let id = match &self.retiming {
            Some(it) => {
                (it.own_first_id + (main_id as f64 - it.main_first_id) * it.own_per_main) as i64
            }
            None => main_id,
        };
        match (self.samples.value_at(id)?, &mut self.means) {
            (None, Some(means)) => means.value_at(id),
            (value, _) => Ok(value),
        }
    }
}
