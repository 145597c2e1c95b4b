//! Where decoded frames go.

use crate::{Envelope, Hosts, Other, Packet};

pub trait Sink {
    fn packet(&mut self, packet: &Packet);
    fn other(&mut self, envelope: Envelope, what: Other);

    /// The same for a frame that names two hosts, as ICMP and ARP do.
    fn other_between(&mut self, envelope: Envelope, what: Other, _hosts: Hosts) {
        self.other(envelope, what);
    }
}
