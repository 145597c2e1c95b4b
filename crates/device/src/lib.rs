//! A device: its profile, and its radio and CPU as state machines. Internal to wiretoll: this API
//! may change at any time.
//!
//! [`RadioMachine`] and [`CpuMachine`] are told of one frame or job at a time, with the time on
//! the caller's clock. They know nothing of captures, and only [`Profile::find`] reads a file.

mod built_in;
mod cpu;
mod load;
mod parse;
mod profile;
mod radio;
mod reference;
mod software;

pub use built_in::BUILT_IN;
pub use cpu::{Cipher, CpuMachine, Job};
pub use parse::ProfileError;
pub use profile::Profile;
pub use radio::{Frame, RadioMachine, RadioState, Stretch};
pub use software::{Library, Tcp, TcpKind};
