//! A live power meter. Its samples are stamped with this machine's clock, as the capture's frames
//! are, and written as a table that `wiretoll power` reads.

mod line;
mod recording;
mod sample;
mod source;

pub use recording::Recording;
pub use sample::{Sample, write_trace};
pub use source::{Meter, SENSORS, is_sensor};
