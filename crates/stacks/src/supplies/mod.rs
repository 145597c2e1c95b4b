//! What a lab hands to an end: sockets, a clock and randomness.

mod clock;
mod hardware;
mod network;
mod random;

use std::rc::Rc;
use std::sync::Arc;

pub use clock::{Clock, Timer};
pub use hardware::{Hardware, Processor, Radio};
pub use network::{Accepted, Binding, Connected, Datagrams, Network, QuicSocket};
pub use random::Random;

#[derive(Clone)]
pub struct Supplies {
    pub network: Rc<dyn Network>,
    pub clock: Arc<dyn Clock>,
    pub random: Rc<dyn Random>,
    pub hardware: Hardware,
}
