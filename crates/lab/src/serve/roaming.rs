//! Which DTLS session a frame is of, when a connection id lets its client change address.

use std::collections::HashMap;
use std::net::SocketAddr;

use wiretoll_stacks::{ConnectionId, dtls_client_random, dtls_connection_id};

/// Of one server's clients.
#[derive(Default)]
pub struct Roamers {
    by_id: HashMap<ConnectionId, Addresses>,
    /// Who has each address now, for the server's frames, which bear no id.
    by_address: HashMap<SocketAddr, ConnectionId>,
}

struct Addresses {
    /// Where it shook hands from, under which its flow is kept.
    home: SocketAddr,
    latest: SocketAddr,
}

#[derive(Clone, Copy)]
pub struct Roamer {
    pub id: ConnectionId,
    pub home: SocketAddr,
}

impl Roamers {
    /// Takes a client's datagram, and returns its id if that is not yet known.
    pub fn hear(&mut self, sender: SocketAddr, datagram: &[u8]) -> Option<ConnectionId> {
        if dtls_client_random(datagram).is_some() {
            self.by_address.remove(&sender);
        }
        let id = dtls_connection_id(datagram)?;
        let Some(addresses) = self.by_id.get_mut(&id) else { return Some(id) };
        let left = std::mem::replace(&mut addresses.latest, sender);
        if self.by_address.get(&left) == Some(&id) {
            self.by_address.remove(&left);
        }
        self.by_address.insert(sender, id);
        None
    }

    pub fn add(&mut self, Roamer { id, home }: Roamer) {
        self.by_id.insert(id, Addresses { home, latest: home });
        self.by_address.insert(home, id);
    }

    pub fn at(&self, address: SocketAddr) -> Option<Roamer> {
        let id = *self.by_address.get(&address)?;
        Some(Roamer { id, home: self.by_id.get(&id)?.home })
    }

    pub fn remove(&mut self, id: ConnectionId) {
        if let Some(addresses) = self.by_id.remove(&id)
            && self.by_address.get(&addresses.latest) == Some(&id)
        {
            self.by_address.remove(&addresses.latest);
        }
    }
}
