//! Monsoon's Power Monitor: the CSV of PyMonsoon and of PowerTool, and PowerTool's `.pt4` and
//! `.pt5`.
//!
//! The layout of a `.pt4` is that which the readers pt4utils and SmartDiet agree on, and that of a
//! `.pt5` is Pt5Viewer's. They differ only in their samples.

use std::io::Read;

use wiretoll_units::show;

use super::binary::{BinaryFormat, frames, push, set_rate};
use crate::channels::{Column, Load, Quantity, Unit, follow_user};
use crate::error::Problem;
use crate::options::TraceOptions;
use crate::series::{Sampling, Series};
use crate::table::TextFormat;

/// That of the high-voltage monitor, the larger of the two.
const RANGE_A: f64 = 6.0;

pub(super) const PYMONSOON: TextFormat = TextFormat {
    name: "pymonsoon",
    matches: |head| head.has("main(ma)") || head.has("usb(ma)") || head.has("aux(ma)"),
    misstates_time: |title| title == "time(ms)",
    range_a: RANGE_A,
    ..TextFormat::ANY
};

pub(super) const POWERTOOL: TextFormat = TextFormat {
    name: "monsoon-powertool",
    matches: |head| head.has_part("main avg "),
    // Its first row is a single sample.
    sampling: |_| Sampling::Means { counts_first: false },
    range_a: RANGE_A,
    ..TextFormat::ANY
};

pub(super) const PT4: BinaryFormat = BinaryFormat {
    name: "monsoon-pt4",
    matches: |start| Version::of(start) == Some(Version::Pt4),
    read,
};

pub(super) const PT5: BinaryFormat = BinaryFormat {
    name: "monsoon-pt5",
    matches: |start| Version::of(start) == Some(Version::Pt5),
    read,
};

/// The start of the program's name, after its length.
const NAME: &[u8] = b"\x13Power Tool";
const NAME_AT: usize = 4;
const SET_VOLTAGE_AT: usize = 64;
const RATE_AT: usize = 68;
const STATUS_OFFSET_AT: usize = 144;
const SAMPLES_OFFSET_AT: usize = 148;
const FRAME_BYTES_AT: usize = 150;
const CHANNELS_AT: usize = 158;
const COUNT_AT: usize = 160;
const FIXED_HEADER_BYTES: usize = 212;

const FLAGS_IN_STATUS: usize = 24;
/// With this flag, the samples have the auxiliary input's voltage, and otherwise the main one's.
const VOLTAGE_IS_AUX: u8 = 0x08;
const USB_VOLTAGE_IN_STATUS: usize = 40;
const AUX_VOLTAGE_IN_STATUS: usize = 42;
const REVISION_IN_STATUS: usize = 44;
const REVISION_C: u8 = 3;

/// Each with its bit in the header, in the order of their currents in a frame.
const CHANNELS: [(&str, u16); 3] = [("Main", 0x1000), ("USB", 0x2000), ("Aux", 0x4000)];
const MAIN: usize = 0;
const AUX: usize = 2;
/// Each channel's current, and then each one's voltage.
type Values = [f64; 2 * CHANNELS.len()];
/// The channels are compared by so many frames.
const FIRST_FRAMES: usize = 5000;

const VOLTAGE_BYTES: usize = 2;
const MISSING_VOLTAGE: u16 = 0xffff;
/// Readers disagree on the code for a missing current, and neither value is a likely reading.
const MISSING_CURRENTS: [u16; 2] = [0x8001, 0x7001];
/// In a `.pt4`, the low bit of a current says which of two units it is in.
const IS_COARSE: u16 = 1;
const COARSE_MICROAMPS: f64 = 250.0;
/// The low two bits of the voltage are the two markers.
const MARKER_0: u16 = 1;
const MARKER_1: u16 = 2;
const VOLTS_PER_TICK: f64 = 125e-6;
const PT5_VOLTS_PER_TICK: f64 = 500e-6;

const DAMAGED: &str = "its header is cut short or damaged; save it again in PowerTool";

fn word(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes(field(bytes, at))
}

fn field<const LEN: usize>(bytes: &[u8], at: usize) -> [u8; LEN] {
    std::array::from_fn(|byte| bytes[at + byte])
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    Pt4,
    Pt5,
}

impl Version {
    /// Only the size of a frame tells them apart.
    fn of(start: &[u8]) -> Option<Self> {
        if !start.get(NAME_AT..)?.starts_with(NAME) {
            return None;
        }
        let is_pt5 = start.len() >= FIXED_HEADER_BYTES
            && usize::from(word(start, FRAME_BYTES_AT))
                == Self::Pt5.frame_bytes(channels(start).len());
        Some(if is_pt5 { Self::Pt5 } else { Self::Pt4 })
    }

    fn current_bytes(self) -> usize {
        match self {
            Self::Pt4 => 2,
            Self::Pt5 => 4,
        }
    }

    fn frame_bytes(self, currents: usize) -> usize {
        currents * self.current_bytes() + VOLTAGE_BYTES
    }

    /// Not a number for a missing sample.
    fn microamps(self, bytes: &[u8]) -> f64 {
        match self {
            Self::Pt4 => {
                let current = word(bytes, 0);
                let unit = if current & IS_COARSE == 0 { 1.0 } else { COARSE_MICROAMPS };
                let microamps = f64::from((current & !IS_COARSE).cast_signed()) * unit;
                if MISSING_CURRENTS.contains(&current) { f64::NAN } else { microamps }
            }
            Self::Pt5 => {
                let current = i32::from_le_bytes(field(bytes, 0));
                let is_missing = current == i32::from(MISSING_CURRENTS[0].cast_signed());
                if is_missing { f64::NAN } else { current.into() }
            }
        }
    }

    fn volts(self, voltage: u16) -> f64 {
        let tick = if self == Self::Pt4 { VOLTS_PER_TICK } else { PT5_VOLTS_PER_TICK };
        let volts = f64::from(voltage & !(MARKER_0 | MARKER_1)) * tick;
        if voltage == MISSING_VOLTAGE { f64::NAN } else { volts }
    }
}

/// The places in [`CHANNELS`] of those that were recorded.
fn channels(header: &[u8]) -> Vec<usize> {
    let is_recorded = |channel: &usize| word(header, CHANNELS_AT) & CHANNELS[*channel].1 != 0;
    (0..CHANNELS.len()).filter(is_recorded).collect()
}

struct Header {
    version: Version,
    rate: f64,
    frames: u64,
    channels: Vec<usize>,
    /// The channel whose voltage is in the frames.
    sampled_voltage: usize,
    /// Each channel's, as the recording began.
    volts: [f64; CHANNELS.len()],
}

impl Header {
    /// Reads everything before the samples.
    fn read(input: &mut dyn Read) -> Result<Self, Problem> {
        let mut bytes = vec![0; FIXED_HEADER_BYTES];
        input.read_exact(&mut bytes).map_err(|_| DAMAGED)?;
        let samples_at = usize::from(word(&bytes, SAMPLES_OFFSET_AT));
        let rest = samples_at.checked_sub(FIXED_HEADER_BYTES).ok_or(DAMAGED)?;
        input.take(rest as u64).read_to_end(&mut bytes)?;

        let status_at = usize::from(word(&bytes, STATUS_OFFSET_AT));
        let status = bytes.get(status_at..=status_at + REVISION_IN_STATUS).ok_or(DAMAGED)?;
        if status[REVISION_IN_STATUS] < REVISION_C {
            let message = "it comes from a monitor before revision C, whose layout differs; export \
                           it as CSV in PowerTool";
            return Err(message.into());
        }
        let channels = channels(&bytes);
        if channels.is_empty() {
            return Err(DAMAGED.into());
        }
        let in_status = |at| f64::from(word(status, at)) * VOLTS_PER_TICK;
        let set_volts = f32::from_le_bytes(field(&bytes, SET_VOLTAGE_AT)).into();
        Ok(Self {
            version: Version::of(&bytes).ok_or(DAMAGED)?,
            rate: u32::from_le_bytes(field(&bytes, RATE_AT)).into(),
            frames: u64::from_le_bytes(field(&bytes, COUNT_AT)),
            channels,
            sampled_voltage: if status[FLAGS_IN_STATUS] & VOLTAGE_IS_AUX == 0 { MAIN } else { AUX },
            volts: [set_volts, in_status(USB_VOLTAGE_IN_STATUS), in_status(AUX_VOLTAGE_IN_STATUS)],
        })
    }

    fn frame_bytes(&self) -> usize {
        self.version.frame_bytes(self.channels.len())
    }

    fn voltage_word(&self, frame: &[u8]) -> u16 {
        word(frame, self.frame_bytes() - VOLTAGE_BYTES)
    }

    /// All are no number in a frame that is missing.
    fn values(&self, frame: &[u8]) -> Values {
        let mut values = Values::default();
        let (currents, voltages) = values.split_at_mut(CHANNELS.len());
        for (channel, bytes) in self.channels.iter().zip(frame.chunks(self.version.current_bytes()))
        {
            currents[*channel] = self.version.microamps(bytes);
        }
        voltages.copy_from_slice(&self.volts);
        voltages[self.sampled_voltage] = self.version.volts(self.voltage_word(frame));
        let is_missing =
            voltages[self.sampled_voltage].is_nan() || currents.iter().any(|it| it.is_nan());
        if is_missing { [f64::NAN; _] } else { values }
    }

    /// `first` are the first frames.
    fn columns(&self, first: &[u8]) -> Vec<Column> {
        let mut first: Vec<Values> =
            first.chunks_exact(self.frame_bytes()).map(|frame| self.values(frame)).collect();
        first.retain(|values| !values[0].is_nan());
        let column = |index: usize, title: String, quantity, scale| {
            let readings = first.iter().map(|values| values[index]).collect();
            Column::signal(index, &title, Unit { quantity, scale }, readings)
        };
        let mut columns = Vec::new();
        for &channel in &self.channels {
            let title = format!("{} Current", CHANNELS[channel].0);
            columns.push(column(channel, title, Quantity::Current, 1e-6));
        }
        for &channel in &self.channels {
            if channel == self.sampled_voltage || self.volts[channel] > 0.0 {
                let title = format!("{} Voltage", CHANNELS[channel].0);
                columns.push(column(CHANNELS.len() + channel, title, Quantity::Voltage, 1.0));
            }
        }
        columns
    }
}

fn marker_bit(options: &TraceOptions) -> Result<u16, Problem> {
    let Some(marker) = &options.marker else { return Ok(0) };
    match marker.to_lowercase().as_str() {
        "0" | "marker0" => Ok(MARKER_0),
        "1" | "marker1" => Ok(MARKER_1),
        _ => Err("its markers are 0 and 1; give one as --marker 0".into()),
    }
}

fn read(input: &mut dyn Read, options: &TraceOptions, series: &mut Series) -> Result<(), Problem> {
    let header = Header::read(input)?;
    set_rate(header.rate, options, series)?;
    let marker_bit = marker_bit(options)?;
    let mut first = Vec::new();
    input.take((FIRST_FRAMES * header.frame_bytes()) as u64).read_to_end(&mut first)?;
    let mut columns = header.columns(&first);
    follow_user(&mut columns, options)?;
    let load = Load::choose(&columns, options, series)?;
    series.doubts.range_a = RANGE_A;

    let mut count = 0;
    frames(first.chain(input), header.frame_bytes(), |index, frame| {
        count += 1;
        let values = header.values(frame);
        let second = || Some(values[load.second.as_ref()?.index]);
        let marker = header.voltage_word(frame) & marker_bit != 0;
        push(
            series,
            index as f64 / header.rate,
            load.sample(values[load.column.index], second),
            marker,
        )
    })?;
    check_count(count, header.frames, series)
}

/// Frames that are taken for smaller than they are give half as many again, or more.
fn check_count(count: u64, stated: u64, series: &mut Series) -> Result<(), Problem> {
    let counts = format!(
        "{} where its header says {}",
        show::counted(count, "sample"),
        show::grouped(stated)
    );
    if stated > 0 && count > stated.saturating_add(stated / 4) {
        return Err(format!(
            "it has {counts}, so its layout is unknown; export it as CSV in PowerTool"
        )
        .into());
    }
    if count < stated {
        series.warnings.push(format!("it is cut short, with {counts}"));
    }
    Ok(())
}
