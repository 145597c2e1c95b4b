//! Which of a capture's connections and other frames are the device's own. A capture from a
//! server's network or from the air holds other hosts' too.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use wiretoll_capture::{Address, Crossing, Envelope, Hosts};

use crate::addresses::Addresses;
use crate::{Connection, OtherFrame, Side};

/// How a connection's client reached the place where the capture was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Attachment {
    #[default]
    Unknown,
    /// On the same link, with this link address.
    Direct(u64),
    Routed,
}

impl Attachment {
    #[inline]
    pub fn of(envelope: &Envelope) -> Self {
        if envelope.is_routed {
            Self::Routed
        } else if envelope.link_source != 0 {
            Self::Direct(envelope.link_source)
        } else {
            Self::Unknown
        }
    }
}

/// A host has one address of each of these at a time, as a rule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    V4,
    V6OnLink,
    V6,
}

/// The device, as the capture shows it.
#[derive(Default)]
pub struct Owner {
    addresses: Addresses,
    scopes: BTreeSet<Scope>,
    link_addresses: BTreeSet<u64>,
    has_routed_packets: bool,
}

/// Those who may be the device, gathered as the connections go by.
#[derive(Default)]
pub struct Owners {
    stated: Addresses,
    /// The clients of an application's connections.
    working: Addresses,
    /// Those of the other connections that have a single receiver.
    direct: Addresses,
    clients: BTreeMap<Attachment, Addresses>,
}

impl Owners {
    pub fn new(stated: &[IpAddr]) -> Self {
        let mut owners = Self::default();
        for ip in stated {
            owners.stated.insert((*ip).into());
        }
        owners
    }

    pub fn add(&mut self, connection: &Connection) {
        let client = connection.client.address;
        if !connection.is_for_many && !is_group(connection.server.address) {
            let set = if connection.is_chatter() { &mut self.direct } else { &mut self.working };
            set.insert(client);
        }
        if connection.attachment != Attachment::Unknown {
            self.clients.entry(connection.attachment).or_default().insert(client);
        }
    }

    /// The device's addresses are those that were stated. Without any, it is the client of every
    /// connection that is an application's, or failing that of every one with a single receiver.
    pub fn finish(self) -> Owner {
        let mut choices = [self.stated, self.working, self.direct].into_iter();
        let addresses = choices.find(|addresses| !addresses.is_empty()).unwrap_or_default();
        let mut owner = Owner { addresses, ..Owner::default() };
        owner.scopes.extend(owner.addresses.iter().filter_map(scope));
        for (attachment, clients) in self.clients {
            match attachment {
                _ if !clients.iter().any(|client| owner.addresses.contains(&client)) => {}
                Attachment::Direct(address) => {
                    owner.link_addresses.insert(address);
                }
                Attachment::Routed => owner.has_routed_packets = true,
                Attachment::Unknown => {}
            }
        }
        owner
    }
}

impl Owner {
    pub fn of(connections: &[Connection], stated: &[IpAddr]) -> Self {
        let mut owners = Owners::new(stated);
        for connection in connections {
            owners.add(connection);
        }
        owners.finish()
    }

    /// Whether it has several addresses of one kind, and so may be several hosts.
    pub fn is_in_doubt(&self) -> bool {
        let with_scope = self.addresses.iter().filter(|address| scope(*address).is_some());
        with_scope.count() > self.scopes.len()
    }

    pub fn has(&self, connection: &Connection) -> bool {
        let source = connection.client.address;
        let hosts = Hosts { source, destination: connection.server.address };
        if self.addresses.is_empty() || self.sender_by_hosts(hosts).is_some() {
            return true;
        }
        match connection.attachment {
            _ if self.is_anothers(source) || self.is_far_away() => false,
            Attachment::Direct(address) => self.link_addresses.contains(&address),
            Attachment::Routed | Attachment::Unknown => true,
        }
    }

    /// The frame with its direction, if the device sent it, or it was sent to the device alone.
    pub fn frame(&self, frame: OtherFrame) -> Option<OtherFrame> {
        Some(OtherFrame { from: self.sender(&frame)?, ..frame })
    }

    fn sender(&self, frame: &OtherFrame) -> Option<Side> {
        let Envelope { link_source, link_destination, crossing, .. } = frame.envelope;
        match crossing {
            Some(Crossing::Up) => return Some(Side::Client),
            Some(Crossing::Down) => return Some(Side::Server),
            Some(Crossing::Unstated) | None => {}
        }
        let mut is_for_many = frame.envelope.is_for_many();
        if let Some(hosts) = frame.hosts {
            is_for_many |= is_group(hosts.destination);
            match self.sender_by_hosts(hosts) {
                Some(Side::Server) if is_for_many => return None,
                Some(side) => return Some(side),
                None if self.is_anothers(hosts.source) => return None,
                None => {}
            }
        }
        if self.link_addresses.contains(&link_source) {
            return Some(Side::Client);
        }
        if is_for_many || self.is_far_away() {
            return None;
        }
        // Where no address speaks against it, a frame is taken to be for the device.
        let is_for_another = link_destination != 0
            && !self.link_addresses.is_empty()
            && !self.link_addresses.contains(&link_destination);
        if is_for_another { None } else { Some(Side::Server) }
    }

    fn sender_by_hosts(&self, hosts: Hosts) -> Option<Side> {
        if self.addresses.contains(&hosts.source) {
            Some(Side::Client)
        } else if self.addresses.contains(&hosts.destination) {
            Some(Side::Server)
        } else {
            None
        }
    }

    /// For an address that is not among its own.
    fn is_anothers(&self, address: Address) -> bool {
        scope(address).is_some_and(|scope| self.scopes.contains(&scope))
    }

    /// None of the capture's link is the device's, as at a server.
    fn is_far_away(&self) -> bool {
        self.has_routed_packets && self.link_addresses.is_empty()
    }
}

/// `None` for a host that has no address yet, or none of IP.
fn scope(address: Address) -> Option<Scope> {
    match address.ip()? {
        ip if ip.is_unspecified() => None,
        IpAddr::V4(_) => Some(Scope::V4),
        IpAddr::V6(ip) if ip.is_unicast_link_local() => Some(Scope::V6OnLink),
        IpAddr::V6(_) => Some(Scope::V6),
    }
}

/// A subnet's own broadcast address cannot be told without its mask.
fn is_group(address: Address) -> bool {
    match address.ip() {
        Some(IpAddr::V4(ip)) => ip.is_multicast() || ip.is_broadcast(),
        Some(IpAddr::V6(ip)) => ip.is_multicast(),
        None => false,
    }
}
