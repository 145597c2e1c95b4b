//! What describes a format that is no text, and what the readers of such formats share.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::ops::Range;

use wiretoll_units::show;

use crate::channels::is_unreal;
use crate::error::Problem;
use crate::options::{RATE_TOLERANCE, TraceOptions};
use crate::series::{Sample, Series};

pub(crate) const BUFFER_BYTES: usize = 64 << 10;
const USABLE_RATES_HZ: Range<f64> = 1e-3..1e9;

pub(crate) struct BinaryFormat {
    pub name: &'static str,
    /// Judges the file's first bytes.
    pub matches: fn(&[u8]) -> bool,
    /// Gets the file from its first byte.
    pub read: fn(&mut dyn Read, &TraceOptions, &mut Series) -> Result<(), Problem>,
}

/// A format whose parts are read side by side, which no pipe allows.
pub(crate) struct SeekingFormat {
    pub name: &'static str,
    /// Judges the file's first bytes.
    pub matches: fn(&[u8]) -> bool,
    pub read: fn(&File, &TraceOptions, &mut Series) -> Result<(), Problem>,
}

pub(crate) type Archive = zip::ZipArchive<BufReader<File>>;

/// A format that is a zip archive.
pub(crate) struct ArchiveFormat {
    pub name: &'static str,
    pub matches: fn(&mut Archive) -> bool,
    pub read: fn(Archive, &TraceOptions, &mut Series) -> Result<(), Problem>,
}

pub(crate) fn open_archive(file: File) -> Result<Archive, Problem> {
    Archive::new(BufReader::new(file)).map_err(damaged_archive)
}

pub(super) fn damaged_archive(error: impl Display) -> Problem {
    format!("the archive is damaged ({error}); save or copy it again").into()
}

/// Calls `each` with the number and the bytes of every whole frame.
pub(super) fn frames(
    input: impl Read,
    frame_bytes: usize,
    mut each: impl FnMut(u64, &[u8]) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let mut frame = vec![0; frame_bytes];
    for index in 0.. {
        match input.read_exact(&mut frame) {
            Ok(()) => each(index, &frame)?,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Leaves a gap for a sample that is no number.
#[inline]
pub(super) fn push(
    series: &mut Series,
    time: f64,
    sample: Option<Sample>,
    marker: bool,
) -> Result<(), Problem> {
    let Some(sample) = sample else { return Ok(()) };
    if is_unreal(0.0, sample) {
        let time = show::significant(time);
        return Err(format!(
            "the current at {time} s is beyond any meter; export the part before it"
        )
        .into());
    }
    if !sample.watts.is_nan() && !sample.amps.is_nan() {
        series.push(time, Sample { marker, ..sample });
    }
    Ok(())
}

/// Checks the sample rate from a file's header, and tells the series.
pub(super) fn set_rate(
    rate: f64,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<(), Problem> {
    if !USABLE_RATES_HZ.contains(&rate) {
        return Err("its header has no usable sample rate; save the trace again".into());
    }
    if let Some(declared) = options.sample_rate
        && (declared / rate - 1.0).abs() > RATE_TOLERANCE
    {
        let warning =
            format!("--sample-rate disagrees with the file's own {rate} Hz, which is used");
        series.warnings.push(warning);
    }
    series.step = rate.recip();
    Ok(())
}
