//! Old patches of tcpdump gave each record a longer header, and did not always change the file's
//! magic number to say so. Only the records themselves tell which kind a file is.

use super::pcap_layout::{
    CAPTURED_LEN_AT, FRACTION_AT, FileHeader, Kind, ORIGINAL_LEN_AT, SECONDS_AT,
};
use super::window::field;

/// Enough for several records of any usual size.
pub(super) const LOOK_AHEAD_BYTES: usize = 192 << 10;
const CHECKED_RECORDS: usize = 16;
/// This many headers in a row are no accident.
const CONVINCING_RECORDS: usize = 3;
/// Offloading makes no larger frame.
const LARGEST_FRAME: u32 = 512 << 10;

const STANDARD: usize = 16;
const NOKIA: usize = 20;
/// Alexey Kuznetzov's, which Red Hat 6.1 wrote under the standard magic number.
const MODIFIED: usize = 24;
const SUSE: usize = 28;

/// How the start of a file reads with one length of header.
struct Reading {
    sound_headers: usize,
    end: End,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Nonsense,
    /// The bytes end within a record.
    Open,
    /// They end after a record.
    Clean,
}

/// The length of each record's header. `records` is what follows the file's own.
pub(super) fn record_header_len(file: &FileHeader, records: &[u8]) -> usize {
    let (usual, others): (_, &[usize]) = match file.kind {
        Kind::Microsecond => (STANDARD, &[MODIFIED, NOKIA]),
        Kind::Nanosecond => (STANDARD, &[]),
        Kind::Modified => (MODIFIED, &[SUSE]),
    };
    let mut best_len = usual;
    let mut best = read(records, usual, file.big_endian);
    for &len in others {
        let reading = read(records, len, file.big_endian);
        let is_sound = reading.end != End::Nonsense || reading.sound_headers >= CONVINCING_RECORDS;
        let is_better = reading.sound_headers > best.sound_headers
            || (reading.sound_headers == best.sound_headers
                && reading.end == End::Clean
                && best.end != End::Clean
                && !ends_in_stamp(records, usual, file.big_endian));
        if is_sound && is_better {
            best_len = len;
            best = reading;
        }
    }
    best_len
}

fn read(mut records: &[u8], header_len: usize, big_endian: bool) -> Reading {
    const MICROS_PER_SECOND: u32 = 1_000_000;
    let mut sound_headers = 0;
    let end = loop {
        if records.is_empty() {
            break End::Clean;
        }
        if records.len() < STANDARD || sound_headers == CHECKED_RECORDS {
            break End::Open;
        }
        let [fraction, captured, original] = [FRACTION_AT, CAPTURED_LEN_AT, ORIGINAL_LEN_AT]
            .map(|at| field(records, at, big_endian));
        let has_sound_lengths = (1..=original).contains(&captured) && original <= LARGEST_FRAME;
        if fraction >= MICROS_PER_SECOND || !has_sound_lengths {
            break End::Nonsense;
        }
        sound_headers += 1;
        match records.get(header_len + captured as usize..) {
            Some(later) => records = later,
            None => break End::Open,
        }
    };
    Reading { sound_headers, end }
}

/// A usual file that is cut off in its second header can be exactly as long as one record of
/// another kind. What is left of that header is then a stamp near the first.
fn ends_in_stamp(records: &[u8], header_len: usize, big_endian: bool) -> bool {
    const DAY_S: u32 = 86_400;
    let first_len = header_len.saturating_add(field(records, CAPTURED_LEN_AT, big_endian) as usize);
    let [first, second] = [SECONDS_AT, first_len].map(|at| field(records, at, big_endian));
    second.checked_sub(first).is_some_and(|pause| pause < DAY_S)
}
