//! Quantities as people type and read them. Internal to wiretoll: this API may change at any time.
//!
//! Every value is held in SI base units, and kB is 1000 bytes.

mod basis;
mod expansion;
pub mod parallel;
mod parse;
pub mod progress;
pub mod show;
mod text;

pub use basis::{Basis, BasisMap};
pub use expansion::decompressed;
pub use parse::{
    Amps, BitRate, ByteRate, Bytes, Coulombs, Fraction, Hertz, Joules, Ohms, QuantityError,
    Seconds, Volts, Watts,
};
pub use text::{
    closest, decode_text, did_you_mean, printable, read_text, shell_word, spreadsheet_safe,
};
