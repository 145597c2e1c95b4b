//! What a device runs under: what the operator or the access point decides, and how the firmware
//! sleeps. What the user leaves open is taken from the field.

pub(crate) mod field;
mod keys;
mod settled;
mod stated;

pub use field::Technology;
pub use keys::{KEYS, Key, Setting};
pub use settled::{CellularNetwork, Conditions, Skew, WifiNetwork};
pub use stated::{Coverage, DrxCycle, Join, Sleep, Stated};
