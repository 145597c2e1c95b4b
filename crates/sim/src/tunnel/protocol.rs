//! What WireGuard and ESP have in common.

use wiretoll_link::Nanos;

use super::worker::Worker;
use crate::ip::Packet;

/// One end of a tunnel. It reads the time from the worker, and leaves its output there. What is
/// not authentic is dropped without a word.
pub trait Protocol {
    /// Takes an IPv4 packet of its own host's.
    fn send(&mut self, worker: &mut Worker, packet: Vec<u8>);

    /// Takes a packet from the link.
    fn receive(&mut self, worker: &mut Worker, packet: Packet);

    /// Sends the keep-alive that holds a NAT's mapping open.
    fn keep_alive(&mut self, worker: &mut Worker);

    /// When its latest packet passed that puts such a keep-alive off.
    fn last_active(&self) -> Option<Nanos>;

    /// When it next has something to send of its own accord.
    fn next_timer(&self) -> Option<Nanos> {
        None
    }

    /// Fires that timer.
    fn fire_timer(&mut self, _worker: &mut Worker) {}

    /// Whether packets of its host's wait for a handshake that is still being tried.
    fn holds_packets(&self) -> bool {
        false
    }

    /// For Wireshark, if the standing keys are not enough to open its packets.
    fn key_log(&self) -> Option<&str> {
        None
    }
}
