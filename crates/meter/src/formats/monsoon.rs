//! Monsoon's Power Monitor: the CSV of PyMonsoon and of PowerTool, and PowerTool's `.pt4`.
//!
//! The layout of a `.pt4` is that which the readers pt4utils and SmartDiet agree on.

use std::io::Read;

use super::binary::{BinaryFormat, frames, set_rate};
use crate::error::Problem;
use crate::options::TraceOptions;
use crate::series::{Sample, Series};
use crate::table::TextFormat;

pub(super) const PYMONSOON: TextFormat = TextFormat {
    name: "pymonsoon",
    matches: |head| head.has("main(ma)") || head.has("usb(ma)") || head.has("aux(ma)"),
    fastest_hz: 50e3,
    ..TextFormat::ANY
};

pub(super) const POWERTOOL: TextFormat = TextFormat {
    name: "monsoon-powertool",
    matches: |head| head.has_part("main avg "),
    ..TextFormat::ANY
};

pub(super) const PT4: BinaryFormat = BinaryFormat {
    name: "monsoon-pt4",
    matches: |start| start.get(NAME_AT..).is_some_and(|name| name.starts_with(NAME)),
    read: read_pt4,
};

/// The start of the program's name, after its length.
const NAME: &[u8] = b"\x13Power Tool";
const NAME_AT: usize = 4;
const RATE_AT: usize = 68;
const STATUS_OFFSET_AT: usize = 144;
const SAMPLES_OFFSET_AT: usize = 148;
const CHANNELS_AT: usize = 158;
const FIXED_HEADER_BYTES: usize = 212;
const REVISION_IN_STATUS: usize = 44;
const REVISION_C: u8 = 3;
/// A bit for each of the main, USB and auxiliary currents.
const CURRENT_CHANNELS: u16 = 0x7000;

const WORD_BYTES: usize = 2;
const MISSING_VOLTAGE: u16 = 0xffff;
/// Readers disagree on the code for a missing current, and neither value is a likely reading.
const MISSING_CURRENTS: [u16; 2] = [0x8001, 0x7001];
/// The low bit of a current says which of two units it is in.
const IS_COARSE: u16 = 1;
const FINE_AMPS: f64 = 1e-6;
const COARSE_AMPS: f64 = 250e-6;
/// The low two bits of the voltage are the two markers.
const MARKER_0: u16 = 1;
const MARKER_1: u16 = 2;
const VOLTS_PER_TICK: f64 = 125e-6;

const DAMAGED: &str = "its header is cut short or damaged; save it again in PowerTool";

fn word(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

/// Everything before the samples.
fn read_header(input: &mut dyn Read) -> Result<Vec<u8>, Problem> {
    let mut header = vec![0; FIXED_HEADER_BYTES];
    input.read_exact(&mut header).map_err(|_| DAMAGED)?;
    let samples_at = usize::from(word(&header, SAMPLES_OFFSET_AT));
    let rest = samples_at.checked_sub(FIXED_HEADER_BYTES).ok_or(DAMAGED)?;
    input.take(rest as u64).read_to_end(&mut header)?;

    let status_at = usize::from(word(&header, STATUS_OFFSET_AT));
    let revision = *header.get(status_at + REVISION_IN_STATUS).ok_or(DAMAGED)?;
    if revision < REVISION_C {
        let message = "it comes from a monitor before revision C, whose layout differs; export it \
                       as CSV in PowerTool";
        return Err(message.into());
    }
    Ok(header)
}

fn marker_bit(options: &TraceOptions) -> Result<u16, Problem> {
    let Some(marker) = &options.marker else { return Ok(0) };
    match marker.to_lowercase().as_str() {
        "0" | "marker0" => Ok(MARKER_0),
        "1" | "marker1" => Ok(MARKER_1),
        _ => Err("its markers are 0 and 1; give one as --marker 0".into()),
    }
}

fn read_pt4(
    input: &mut dyn Read,
    options: &TraceOptions,
    series: &mut Series,
) -> Result<(), Problem> {
    let header = read_header(input)?;
    let rate = f64::from(u32::from_le_bytes(std::array::from_fn(|byte| header[RATE_AT + byte])));
    set_rate(rate, options, series)?;
    let currents = (word(&header, CHANNELS_AT) & CURRENT_CHANNELS).count_ones() as usize;
    if currents == 0 {
        return Err(DAMAGED.into());
    }
    let marker_bit = marker_bit(options)?;
    // A frame has a word for each current, of which the first is read, and one for the voltage.
    let voltage_at = WORD_BYTES * currents;
    frames(input, voltage_at + WORD_BYTES, |index, frame| {
        let current = word(frame, 0);
        let voltage = word(frame, voltage_at);
        if voltage == MISSING_VOLTAGE || MISSING_CURRENTS.contains(&current) {
            return Ok(());
        }
        let unit = if current & IS_COARSE == 0 { FINE_AMPS } else { COARSE_AMPS };
        let amps = f64::from((current & !IS_COARSE).cast_signed()) * unit;
        let watts = amps * f64::from(voltage & !(MARKER_0 | MARKER_1)) * VOLTS_PER_TICK;
        let marker = voltage & marker_bit != 0;
        series.push(index as f64 / rate, Sample { watts, amps, marker });
        Ok(())
    })
}
