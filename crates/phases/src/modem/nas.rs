//! The few NAS messages that say how a modem registers and sleeps (3GPP TS 24.301).

use wiretoll_capture::Cursor;

use super::facts::{Grant, RadioTechnology};
use super::timers::{edrx_s, extended_timer_s, timer_s};

// Protocol discriminators.
const SESSION_MANAGEMENT: u8 = 2;
const MOBILITY_MANAGEMENT: u8 = 7;

// Message types.
const ATTACH_REQUEST: u8 = 0x41;
const ATTACH_ACCEPT: u8 = 0x42;
const DETACH_REQUEST: u8 = 0x45;
const UPDATE_ACCEPT: u8 = 0x49;
const DATA_TRANSPORT: u8 = 0xeb;

// The ids of optional elements.
const LOCATION_AREA: u8 = 0x13;
const T3402: u8 = 0x17;
const EMM_CAUSE: u8 = 0x53;
const T3423: u8 = 0x59;
const T3412: u8 = 0x5a;
const EXTENDED_T3412: u8 = 0x5e;
const T3324: u8 = 0x6a;
const EDRX: u8 = 0x6e;

const SECURITY_HEADER_BYTES: usize = 6;
const LOCATION_AREA_BYTES: usize = 5;

#[derive(Debug, PartialEq)]
pub enum Nas {
    AttachRequest,
    /// Of an attach, or of a tracking area update.
    Accept {
        grant: Grant,
        has_t3412: bool,
    },
    DetachRequest,
    /// Data, with the word that the modem expects little or nothing more.
    AsksForRelease,
}

/// `None` for any other message, and for one that is damaged.
pub fn read(message: &[u8], technology: Option<RadioTechnology>) -> Option<Nas> {
    let mut cursor = Cursor(message);
    // A modem logs the message in the clear, also behind a header that calls it ciphered.
    if let [0x17 | 0x27 | 0x37 | 0x47 | 0x57, ..] = message {
        cursor.take(SECURITY_HEADER_BYTES)?;
    }
    let first = cursor.u8()?;
    if first & 0x0f == SESSION_MANAGEMENT {
        return session_message(cursor);
    }
    if first != MOBILITY_MANAGEMENT {
        return None;
    }
    match cursor.u8()? {
        ATTACH_REQUEST => Some(Nas::AttachRequest),
        DETACH_REQUEST => Some(Nas::DetachRequest),
        ATTACH_ACCEPT => {
            let [_result, t3412] = cursor.array()?;
            let _tracking_areas = cursor.vec8()?;
            let _bearer = cursor.vec16()?;
            accept(cursor, Some(t3412), technology)
        }
        UPDATE_ACCEPT => {
            let _result = cursor.u8()?;
            accept(cursor, None, technology)
        }
        _ => None,
    }
}

/// The optional elements of 8.2.1 and 8.2.26. An id tells how long its element is (TS 24.007,
/// 11.2.4), but for a few old ones.
fn accept(
    mut cursor: Cursor,
    mut t3412: Option<u8>,
    technology: Option<RadioTechnology>,
) -> Option<Nas> {
    let mut extended_t3412 = None;
    let mut t3324 = None;
    let mut edrx = None;
    while let Some(id) = cursor.u8() {
        let value = match id {
            0x80.. => continue,
            T3412 | T3402 | T3423 | EMM_CAUSE => cursor.take(1)?,
            LOCATION_AREA => cursor.take(LOCATION_AREA_BYTES)?,
            0x70..=0x7f => cursor.vec16()?,
            _ => cursor.vec8()?,
        };
        let byte = value.first().copied();
        match id {
            T3412 => t3412 = byte,
            EXTENDED_T3412 => extended_t3412 = byte,
            T3324 => t3324 = byte,
            EDRX => edrx = byte,
            _ => {}
        }
    }
    let t3324_s = t3324.and_then(timer_s);
    let t3412_s = match extended_t3412 {
        Some(byte) => extended_timer_s(byte),
        None => t3412.and_then(timer_s),
    };
    let edrx_s = edrx.and_then(|byte| edrx_s(byte, technology));
    Some(Nas::Accept {
        grant: Grant { psm: Some(t3324_s.is_some()), t3324_s, t3412_s, edrx_s },
        has_t3412: t3412.is_some() || extended_t3412.is_some(),
    })
}

/// Only data with a release assistance indication (8.3.25 and 9.9.4.25) is of interest.
fn session_message(mut cursor: Cursor) -> Option<Nas> {
    const NOTHING_MORE: u8 = 0xf1;
    const ONLY_AN_ANSWER: u8 = 0xf2;
    let [_transaction, DATA_TRANSPORT] = cursor.array()? else { return None };
    let _data = cursor.vec16()?;
    match cursor.u8()? {
        NOTHING_MORE | ONLY_AN_ANSWER => Some(Nas::AsksForRelease),
        _ => None,
    }
}
