//! What a sender decides: how much may be on its way, and what to send again, and when. Places in
//! the stream are offsets from its first byte.

mod congestion;
mod cubic;
mod flight;
mod hystart;
mod recovery;
mod round_trip;
mod sender;

pub use recovery::{Ack, Expiry};
pub use round_trip::doubled;
pub use sender::Sender;
