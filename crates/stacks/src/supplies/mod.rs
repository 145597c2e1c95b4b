//! What a lab hands to an end: sockets, a clock and randomness.

mod clock;
mod network;
mod processor;
mod random;

use std::rc::Rc;
use std::sync::Arc;

pub use clock::{Clock, Timer};
pub use network::{Accepted, Binding, Connected, Datagrams, Network, QuicSocket};
pub use processor::Processor;
pub use random::Random;

#[derive(Clone)]
pub struct Supplies {
    pub network: Rc<dyn Network>,
    pub clock: Arc<dyn Clock>,
    pub random: Rc<dyn Random>,
    /// Only for a client whose computing is to take a device's time.
    pub processor: Option<Arc<dyn Processor>>,
}
