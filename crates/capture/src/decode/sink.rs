//! Where decoded frames go.

use crate::{Envelope, Other, Packet};

pub trait Sink {
    fn packet(&mut self, packet: &Packet);
    fn other(&mut self, envelope: Envelope, what: Other);
}
