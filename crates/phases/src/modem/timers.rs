//! How 3GPP TS 24.008 packs a timer into one byte, for NAS and for AT lines alike.

use super::facts::RadioTechnology;

const MINUTE: u32 = 60;
const HOUR: u32 = 60 * MINUTE;
const COUNT_BITS: u8 = 5;

/// T3324 and the plain T3412 (10.5.7.3 and 10.5.7.4). `None` if it is deactivated.
pub fn timer_s(byte: u8) -> Option<u32> {
    in_units(byte, [2, MINUTE, 6 * MINUTE, MINUTE, MINUTE, MINUTE, MINUTE])
}

/// The extended T3412 (10.5.7.4a). `None` if it is deactivated.
pub fn extended_timer_s(byte: u8) -> Option<u32> {
    in_units(byte, [10 * MINUTE, HOUR, 10 * HOUR, 2, 30, MINUTE, 320 * HOUR])
}

/// The top three bits pick a unit, and the eighth unit means "deactivated".
fn in_units(byte: u8, units_s: [u32; 7]) -> Option<u32> {
    let unit_s = units_s.get(usize::from(byte >> COUNT_BITS))?;
    Some(unit_s * u32::from(byte % (1 << COUNT_BITS)))
}

/// The eDRX cycle in the low four bits (10.5.5.32). Each technology lacks some of the values.
pub fn edrx_s(byte: u8, technology: Option<RadioTechnology>) -> Option<f64> {
    const CYCLES_S: [f64; 16] = [
        5.12, 10.24, 20.48, 40.96, 61.44, 81.92, 102.4, 122.88, 143.36, 163.84, 327.68, 655.36,
        1310.72, 2621.44, 5242.88, 10_485.76,
    ];
    let index = match (technology, usize::from(byte & 0x0f)) {
        (Some(RadioTechnology::NbIot), 0 | 1) => return None,
        (Some(RadioTechnology::NbIot), 4 | 6 | 7 | 8) => 2,
        (Some(RadioTechnology::LteM), 14 | 15) => 13,
        (_, index) => index,
    };
    Some(CYCLES_S[index])
}
