//! The frames' way between the ends: one hop, or two with a phone between, and perhaps a NAT.

use std::net::Ipv4Addr;
use std::ops::Range;

use crate::clock::Nanos;
use crate::link::{Link, Shape};
use crate::nat::{Direction, ETHERNET_LEN, Nat};

/// Where an Ethernet frame has its IPv4 destination.
const DESTINATION: Range<usize> = ETHERNET_LEN + 16..ETHERNET_LEN + 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Client,
    Server,
    Phone,
}

/// What lies between the client and the server. A NAT or a phone needs frames of Ethernet and
/// IPv4; without them any bytes will do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// The client's own.
    pub hop: Hop,
    pub relay: Option<Relay>,
    /// For how long a NAT on the server's hop remembers a silent flow.
    pub nat_timeout: Option<Nanos>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Hop {
    /// Toward the server.
    pub up: Shape,
    pub down: Shape,
}

/// A phone that stands between the client and the server.
#[derive(Clone, Copy, Debug)]
pub struct Relay {
    /// Between the phone and the server.
    pub hop: Hop,
    /// The phone's frames for this address go to the client, and all others to the server.
    pub client_address: Ipv4Addr,
}

/// One direction of one hop.
struct Leg {
    from: Node,
    to: Node,
    link: Link,
    /// Its receiver could take no more, and wants the frame again at this time.
    retry_at: Nanos,
}

pub struct Path {
    legs: Vec<Leg>,
    relay: Option<Relay>,
    nat: Option<Nat>,
}

impl Path {
    /// The seed decides which frames are lost, and how late each is.
    pub fn new(layout: Layout, seed: u64) -> Self {
        let hops = match layout.relay {
            None => vec![(Node::Client, Node::Server, layout.hop)],
            Some(relay) => vec![
                (Node::Client, Node::Phone, layout.hop),
                (Node::Phone, Node::Server, relay.hop),
            ],
        };
        let mut legs = Vec::new();
        for (near, far, hop) in hops {
            for (from, to, shape) in [(near, far, hop.up), (far, near, hop.down)] {
                // Doubled, so that the first hop's two directions share no seed with the next's.
                let leg_seed = seed.wrapping_mul(2).wrapping_add(legs.len() as u64);
                legs.push(Leg { from, to, link: Link::new(shape, leg_seed), retry_at: 0 });
            }
        }
        Self { legs, relay: layout.relay, nat: layout.nat_timeout.map(Nat::new) }
    }

    /// Takes a frame that `from` sent at `now`.
    pub fn offer(&mut self, now: Nanos, from: Node, frame: &[u8]) {
        let to = self.next_node(from, frame);
        let Some(leg) = self.legs.iter_mut().find(|leg| leg.from == from && leg.to == to) else {
            return;
        };
        let (nat, direction) = match (&mut self.nat, from, to) {
            (Some(nat), _, Node::Server) => (nat, Direction::Outward),
            (Some(nat), Node::Server, _) => (nat, Direction::Inward),
            _ => return leg.link.offer(now, frame),
        };
        if let Some(translated) = nat.pass(now, direction, frame) {
            leg.link.offer(now, &translated);
        }
    }

    /// When there is next something to deliver. `None` if no frame is under way.
    pub fn next_due(&self) -> Option<Nanos> {
        self.legs.iter().filter_map(|leg| Some(leg.link.next_due()?.max(leg.retry_at))).min()
    }

    /// The next frame that has reached `to` by `now`. It stays in the path.
    pub fn peek(&self, now: Nanos, to: Node) -> Option<&[u8]> {
        self.legs.iter().filter(|leg| leg.to == to).find_map(|leg| leg.link.peek(now))
    }

    /// Removes the frame that [`Self::peek`] shows.
    pub fn take(&mut self, now: Nanos, to: Node) -> Option<Vec<u8>> {
        self.leg_with_arrival(now, to)?.link.take(now)
    }

    /// Has [`Self::next_due`] pass over the frame that [`Self::peek`] shows until `retry_at`, since
    /// its receiver has no room for it yet.
    pub fn postpone(&mut self, now: Nanos, to: Node, retry_at: Nanos) {
        if let Some(leg) = self.leg_with_arrival(now, to) {
            leg.retry_at = retry_at;
        }
    }

    /// Has the client's hop stand still for `time`, in both directions.
    pub fn stall(&mut self, now: Nanos, time: Nanos) {
        for leg in self.legs.iter_mut().filter(|leg| [leg.from, leg.to].contains(&Node::Client)) {
            leg.link.stall(now, time);
        }
    }

    fn leg_with_arrival(&mut self, now: Nanos, to: Node) -> Option<&mut Leg> {
        self.legs.iter_mut().find(|leg| leg.to == to && leg.link.peek(now).is_some())
    }

    fn next_node(&self, from: Node, frame: &[u8]) -> Node {
        let Some(relay) = &self.relay else {
            return if from == Node::Client { Node::Server } else { Node::Client };
        };
        if from != Node::Phone {
            Node::Phone
        } else if frame.get(DESTINATION) == Some(&relay.client_address.octets()) {
            Node::Client
        } else {
            Node::Server
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLIENT: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 2);
    const SERVER: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);

    fn delayed(delay: Nanos) -> Hop {
        let shape = Shape { delay, ..Shape::default() };
        Hop { up: shape, down: shape }
    }

    fn frame_for(address: Ipv4Addr) -> Vec<u8> {
        [&[0; 30][..], &address.octets()].concat()
    }

    #[test]
    fn a_frame_reaches_only_the_other_end_and_only_after_the_delay() {
        let mut path = Path::new(Layout { hop: delayed(10), ..Layout::default() }, 1);
        path.offer(5, Node::Client, b"ping");
        assert_eq!(path.next_due(), Some(15));
        assert_eq!(path.take(14, Node::Server), None);
        assert_eq!(path.take(15, Node::Client), None);
        assert_eq!(path.take(15, Node::Server).unwrap(), b"ping");
        assert_eq!(path.next_due(), None);
    }

    #[test]
    fn each_direction_has_its_own_rate() {
        let at = |rate| Shape { rate: Some(rate), ..Shape::default() };
        let hop = Hop { up: at(8e9), down: at(1e9) };
        let mut path = Path::new(Layout { hop, ..Layout::default() }, 1);
        path.offer(0, Node::Client, &[0; 100]);
        path.offer(0, Node::Server, &[0; 100]);
        assert_eq!(path.next_due(), Some(100));
        assert!(path.take(100, Node::Server).is_some());
        assert_eq!(path.next_due(), Some(800));
    }

    #[test]
    fn a_postponed_frame_waits_in_the_path() {
        let mut path = Path::new(Layout::default(), 1);
        path.offer(5, Node::Server, b"pong");
        path.postpone(5, Node::Client, 55);
        assert_eq!(path.next_due(), Some(55));
        assert_eq!(path.peek(55, Node::Client).unwrap(), b"pong");
    }

    #[test]
    fn the_phones_frames_take_the_hop_that_their_address_names() {
        let relay = Some(Relay { hop: delayed(100), client_address: CLIENT });
        let mut path = Path::new(Layout { hop: delayed(10), relay, nat_timeout: None }, 1);
        path.offer(0, Node::Phone, &frame_for(SERVER));
        path.offer(0, Node::Phone, &frame_for(CLIENT));
        assert_eq!(path.take(10, Node::Client), Some(frame_for(CLIENT)));
        assert_eq!(path.take(99, Node::Server), None);
        assert_eq!(path.take(100, Node::Server), Some(frame_for(SERVER)));
    }

    #[test]
    fn a_nat_stands_only_on_the_servers_hop() {
        let relay = Some(Relay { hop: delayed(0), client_address: CLIENT });
        let mut path = Path::new(Layout { hop: delayed(0), relay, nat_timeout: Some(1) }, 1);
        path.offer(0, Node::Server, b"not IP, which a NAT drops");
        assert_eq!(path.next_due(), None);
        path.offer(0, Node::Client, b"not IP either");
        assert_eq!(path.take(0, Node::Phone).unwrap(), b"not IP either");
    }
}
