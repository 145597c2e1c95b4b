//! Quantities as people type and read them. Internal to wiretoll: this API may change at any time.
//!
//! Every value is held in SI base units, and kB is 1000 bytes.

mod basis;
mod either;
mod level;
mod parse;
mod quantity;
mod scale;
pub mod show;
mod words;

pub use basis::{Basis, BasisMap};
pub use either::{Capacity, Draw, Either};
pub use level::Dbm;
pub use parse::QuantityError;
pub use quantity::{
    Amps, BitRate, ByteRate, Bytes, Coulombs, Fraction, Hertz, Joules, Ohms, Seconds, Volts, Watts,
};
pub use words::{closest, did_you_mean, printable, shell_word, spreadsheet_safe};
