//! What a JLS file says of its signals, and when they were recorded.

use std::collections::BTreeMap;

use super::chunks::{self, Chunk, Chunks, field};
use crate::error::Problem;

const SOURCE_STRINGS_AT: usize = 64;
const SIGNAL_KIND_AT: usize = 2;
const FIXED_RATE: u8 = 0;
const DATA_TYPE_AT: usize = 4;
const RATE_AT: usize = 8;
const SAMPLES_PER_SUMMARY_AT: usize = 16;
const SIGNAL_STRINGS_AT: usize = 128;
const STRING_END: &str = "\0\x1f";
const UTC_AT: usize = 16;
/// Its clock counts in 2^-30 s from the start of 2018.
const TICKS_PER_SECOND: f64 = (1 << 30) as f64;
const EPOCH_S: f64 = 1_514_764_800.0;
const MAX_SIGNALS: u16 = 256;

/// The low byte is the kind of number, and the next its bits.
pub(super) const F32: u32 = 0x2004;
pub(super) const F64: u32 = 0x4004;
pub(super) const BIT: u32 = 0x0103;

#[derive(Clone)]
pub(super) struct Signal {
    pub id: u16,
    /// The instrument's name, a dot, and the signal's own.
    pub title: String,
    pub unit: String,
    pub data_type: u32,
    pub rate: f64,
    pub samples_per_summary: u32,
    /// The number of its first sample, if it has any.
    pub first_id: Option<i64>,
    /// One sample's number, and its time in seconds since 1970.
    pub utc: Option<(i64, f64)>,
}

pub(super) struct Contents {
    pub signals: Vec<Signal>,
    pub was_closed: bool,
}

impl Contents {
    /// A signal may be defined anywhere, so this looks at every chunk's header.
    pub fn read(mut chunks: Chunks) -> Result<Self, Problem> {
        let mut sources = BTreeMap::new();
        let mut signals: BTreeMap<u16, Signal> = BTreeMap::new();
        let mut was_closed = false;
        while let Some(chunk) = chunks.next()? {
            let too_short = || chunk.damaged("a chunk is too short");
            match (chunk.tag, signals.get_mut(&chunk.meta)) {
                (chunks::SOURCE, _) if chunk.meta < MAX_SIGNALS => {
                    let [name, _] = strings(&chunks.payload(chunk)?, SOURCE_STRINGS_AT)
                        .ok_or_else(too_short)?;
                    sources.insert(chunk.meta, name);
                }
                (chunks::SIGNAL, _) if chunk.meta < MAX_SIGNALS => {
                    let payload = chunks.payload(chunk)?;
                    if payload.get(SIGNAL_KIND_AT) == Some(&FIXED_RATE) {
                        let signal =
                            Signal::parse(chunk, &payload, &sources).ok_or_else(too_short)?;
                        signals.insert(chunk.meta, signal);
                    }
                }
                (chunks::SAMPLES, Some(signal)) if signal.first_id.is_none() => {
                    signal.first_id = field(&chunks.payload(chunk)?, 0).map(i64::from_le_bytes);
                }
                (chunks::UTC, Some(signal)) if signal.utc.is_none() => {
                    signal.utc = utc(&chunks.payload(chunk)?);
                }
                (chunks::END, _) => was_closed = true,
                _ => {}
            }
        }
        let with_samples = signals.into_values().filter(|signal| signal.first_id.is_some());
        Ok(Self { signals: with_samples.collect(), was_closed })
    }
}

impl Signal {
    fn parse(chunk: Chunk, payload: &[u8], sources: &BTreeMap<u16, String>) -> Option<Self> {
        let number = |at| field(payload, at).map(u32::from_le_bytes);
        let [name, unit] = strings(payload, SIGNAL_STRINGS_AT)?;
        let source = sources.get(&u16::from_le_bytes(field(payload, 0)?));
        Some(Self {
            id: chunk.meta,
            title: source.map_or(name.clone(), |source| format!("{source}.{name}")),
            unit,
            data_type: number(DATA_TYPE_AT)?,
            rate: number(RATE_AT)?.into(),
            samples_per_summary: number(SAMPLES_PER_SUMMARY_AT)?,
            first_id: None,
            utc: None,
        })
    }

    /// Without the instrument's.
    pub fn name(&self) -> &str {
        self.title.rsplit('.').next().unwrap_or_default()
    }
}

/// The first two of those from `at` on.
fn strings(payload: &[u8], at: usize) -> Option<[String; 2]> {
    let text = String::from_utf8_lossy(payload.get(at..)?);
    let mut strings = text.split(STRING_END).map(String::from);
    Some([strings.next()?, strings.next()?])
}

fn utc(payload: &[u8]) -> Option<(i64, f64)> {
    let ticks = i64::from_le_bytes(field(payload, UTC_AT)?);
    Some((i64::from_le_bytes(field(payload, 0)?), EPOCH_S + ticks as f64 / TICKS_PER_SECOND))
}
