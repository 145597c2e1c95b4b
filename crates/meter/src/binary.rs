//! Monsoon's `.pt4`, and the zip archives of Nordic's PPK2 and ST's LPM01A.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};

use wiretoll_units::show;
use zip::ZipArchive;

use super::table::{self, LARGEST_AMPS};
use super::{NEEDS_VOLTAGE, Problem, Sample, Series, TraceOptions, WallClock};

/// Calls `each` with the number and the bytes of every whole frame.
fn frames(
    input: impl Read,
    len: usize,
    series: &mut Series,
    mut each: impl FnMut(u64, &[u8], &mut Series) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let (mut input, mut frame) = (BufReader::with_capacity(1 << 16, input), vec![0; len]);
    for index in 0.. {
        match input.read_exact(&mut frame) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            other => other?,
        }
        each(index, &frame, series)?;
    }
    Ok(())
}

fn check_rate(options: &TraceOptions, rate: f64, series: &mut Series) -> Result<(), Problem> {
    if !(1e-3..1e9).contains(&rate) {
        return Err("its header has no usable sample rate; save the trace again".into());
    }
    if options.sample_rate.is_some_and(|declared| (declared / rate - 1.0).abs() > 0.02) {
        series
            .warnings
            .push(format!("--sample-rate disagrees with the file's own {rate} Hz, which is used"));
    }
    series.step = rate.recip();
    Ok(())
}

/// The layout is that which the readers pt4utils and SmartDiet agree on.
pub(super) fn pt4(
    mut input: impl Read,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<&'static str, Problem> {
    const DAMAGED: &str = "its header is cut short or damaged; save it again in PowerTool";
    let mut header = vec![0; 212];
    input.read_exact(&mut header).map_err(|_| DAMAGED)?;
    let short =
        |header: &[u8], at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
    let (status_at, samples_at, channels) =
        (short(&header, 144), short(&header, 148), short(&header, 158));
    let rate = (short(&header, 68) | short(&header, 70) << 16) as f64;
    input
        .by_ref()
        .take(samples_at.checked_sub(212).ok_or(DAMAGED)? as u64)
        .read_to_end(&mut header)?;
    if *header.get(status_at + 44).ok_or(DAMAGED)? < 3 {
        return Err("it comes from a monitor before revision C, whose layout differs; export it as CSV in PowerTool".into());
    }
    check_rate(options, rate, series)?;
    let currents = (channels & 0x7000).count_ones() as usize;
    if currents == 0 {
        return Err(DAMAGED.into());
    }
    // The low two bits of the voltage are the two markers.
    let marker_bit = match options.marker.as_deref().map(str::to_lowercase).as_deref() {
        None => 0,
        Some("0" | "marker0") => 1,
        Some("1" | "marker1") => 2,
        Some(_) => return Err("its markers are 0 and 1; give one as --marker 0".into()),
    };
    frames(input, 2 * currents + 2, series, |index, frame, series| {
        let (current, voltage) = (short(frame, 0), short(frame, 2 * currents));
        // Readers disagree on the code for a missing current, and neither value is a likely reading.
        if voltage != 0xffff && current != 0x8001 && current != 0x7001 {
            let amps = f64::from((current & !1) as u16 as i16)
                * if current & 1 == 0 { 1e-6 } else { 250e-6 };
            series.push(
                index as f64 / rate,
                Sample {
                    watts: amps * (voltage & !3) as f64 * 125e-6,
                    amps,
                    marker: voltage & marker_bit != 0,
                },
            );
        }
        Ok(())
    })?;
    Ok("monsoon-pt4")
}

pub(super) fn archive(
    file: File,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<&'static str, Problem> {
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    if archive.index_for_name("session.raw").is_some() {
        return ppk2(&mut archive, options, series);
    }
    let number =
        |name: &str| name.strip_suffix(".csv")?.rsplit_once("rawfile_")?.1.parse::<u32>().ok();
    let mut parts: Vec<_> = (0..archive.len())
        .filter_map(|index| {
            Some((number(archive.by_index_raw(index).ok()?.name().ok()?.as_ref())?, index))
        })
        .collect();
    if parts.is_empty() {
        return Err("it is an archive, but neither a .ppk2 nor a .stpm; if it is a spreadsheet, save it as CSV".into());
    }
    parts.sort();
    let mut options = options.clone();
    options
        .columns
        .extend([("1", "ms"), ("2", "uA")].map(|(column, unit)| (column.into(), unit.into())));
    let (reader, mut writer) = std::io::pipe()?;
    std::thread::scope(|scope| {
        // The parts are one table. Each borrows the archive, so a pipe joins them.
        let joiner = std::thread::Builder::new().spawn_scoped(scope, move || {
            parts.into_iter().try_for_each(|(_, index)| {
                std::io::copy(&mut archive.by_index(index)?.chain(&b"\n"[..]), &mut writer)
                    .map(drop)
            })
        })?;
        table::read(reader, "", &options, series)?;
        joiner
            .join()
            .map_err(|_| Problem::from("its parts could not be joined"))?
            .map_err(Problem::from)
    })?;
    Ok("lpm01a-stpm")
}

fn damaged(error: impl std::fmt::Display) -> Problem {
    format!("the archive is damaged ({error}); save or copy it again").into()
}

fn ppk2(
    archive: &mut ZipArchive<BufReader<File>>,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<&'static str, Problem> {
    let metadata: serde_json::Value =
        serde_json::from_reader(archive.by_name("metadata.json").map_err(damaged)?.take(1 << 20))
            .map_err(damaged)?;
    if metadata["formatVersion"].as_u64() > Some(2) {
        return Err("it is in a newer .ppk2 format than 2; export it as CSV".into());
    }
    let volts = options.voltage.ok_or(NEEDS_VOLTAGE)?;
    let rate =
        metadata["metadata"]["samplesPerSecond"].as_f64().or(options.sample_rate).unwrap_or(0.0);
    check_rate(options, rate, series)?;
    series.wall_clock = metadata["metadata"]["startSystemTime"]
        .as_f64()
        .and_then(|millis| WallClock::plausible(millis / 1e3, false));
    let line = options
        .marker
        .as_deref()
        .map(|name| {
            table::digital_line(name)
                .ok_or("its digital lines are D0 to D7; give one as --marker D0")
        })
        .transpose()?;
    frames(archive.by_name("session.raw").map_err(damaged)?, 6, series, |index, frame, series| {
        let amps = f64::from(f32::from_le_bytes([frame[0], frame[1], frame[2], frame[3]])) * 1e-6;
        if amps.abs() > LARGEST_AMPS {
            return Err(format!(
                "the current at {} s is beyond any meter; export the part before it",
                show::significant(index as f64 / rate)
            )
            .into());
        }
        // Each line has two bits, the upper of which says that it was high.
        let marker = line
            .is_some_and(|line| u16::from_be_bytes([frame[4], frame[5]]) >> (2 * line) & 2 != 0);
        if !amps.is_nan() {
            series.push(index as f64 / rate, Sample { watts: amps * volts, amps, marker });
        }
        Ok(())
    })?;
    Ok("ppk2")
}
