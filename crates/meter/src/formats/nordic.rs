//! Nordic's Power Profiler Kit II: its CSV, and its own `.ppk2`.

use std::io::Read;

use super::binary::{Archive, ArchiveFormat, damaged_archive, frames, push, set_rate};
use crate::channels::{Column, Load, Quantity, Unit, follow_user};
use crate::error::Problem;
use crate::options::{TraceOptions, digital_line};
use crate::series::Series;
use crate::table::TextFormat;
use crate::trace::WallClock;

const RANGE_A: f64 = 1.0;

pub(super) const CSV: TextFormat = TextFormat {
    name: "ppk2-csv",
    matches: |head| head.has("current(ua)"),
    range_a: RANGE_A,
    ..TextFormat::ANY
};

pub(super) const PPK2: ArchiveFormat = ArchiveFormat {
    name: "ppk2",
    matches: |archive| archive.index_for_name(SAMPLES_FILE).is_some(),
    read,
};

const SAMPLES_FILE: &str = "session.raw";
const MAX_METADATA_BYTES: u64 = 1 << 20;
const NEWEST_VERSION: u64 = 2;
/// Microamps as a little-endian float, and the digital lines as a big-endian word.
const FRAME_BYTES: usize = 6;

fn read(mut archive: Archive, options: &TraceOptions, series: &mut Series) -> Result<(), Problem> {
    let metadata = read_metadata(&mut archive)?;
    let microamps = Unit { quantity: Quantity::Current, scale: 1e-6 };
    let mut columns = [Column::signal(0, "current", microamps, Vec::new())];
    follow_user(&mut columns, options)?;
    let load = Load::choose(&columns, options, series)?;
    series.doubts.range_a = RANGE_A;
    let rate = metadata["samplesPerSecond"].as_f64().or(options.sample_rate).unwrap_or(0.0);
    set_rate(rate, options, series)?;
    if let Some(millis) = metadata["startSystemTime"].as_f64() {
        series.wall_clock = WallClock::plausible(millis / 1e3, false);
    }
    let marker_bit = marker_bit(options)?;
    let samples = archive.by_name(SAMPLES_FILE).map_err(damaged_archive)?;
    frames(samples, FRAME_BYTES, |index, frame| {
        let reading = f32::from_le_bytes([frame[0], frame[1], frame[2], frame[3]]);
        let marker = u16::from_be_bytes([frame[4], frame[5]]) & marker_bit != 0;
        push(series, index as f64 / rate, load.sample(reading.into(), || None), marker)
    })
}

fn read_metadata(archive: &mut Archive) -> Result<serde_json::Value, Problem> {
    let file = archive.by_name("metadata.json").map_err(damaged_archive)?;
    let json: serde_json::Value =
        serde_json::from_reader(file.take(MAX_METADATA_BYTES)).map_err(damaged_archive)?;
    if json["formatVersion"].as_u64().is_some_and(|version| version > NEWEST_VERSION) {
        let message =
            format!("it is in a newer .ppk2 format than {NEWEST_VERSION}; export it as CSV");
        return Err(message.into());
    }
    Ok(json["metadata"].clone())
}

/// Each line has two bits, the upper of which says that it was high.
fn marker_bit(options: &TraceOptions) -> Result<u16, Problem> {
    let Some(name) = &options.marker else { return Ok(0) };
    let line =
        digital_line(name).ok_or("its digital lines are D0 to D7; give one as --marker D0")?;
    Ok(0b10 << (2 * line))
}
