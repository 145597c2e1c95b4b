//! The ids by which a session is found again when its sender has moved to another address or port:
//! the connection ids of DTLS (RFC 9146, RFC 9147) and QUIC (RFC 9000, 9), and OSCORE's key id.

use std::collections::BTreeSet;

use wiretoll_capture::{Endpoint, Packet, Transport};

use crate::Security;
use crate::flow_key::FlowKey;
use crate::protocols::{dtls_from_id, oscore_key_id, quic_from_id};

#[derive(Default)]
pub(crate) struct ConnectionIds {
    /// A packet does not say how long its id is, so each length in the capture is tried.
    kinds: BTreeSet<(Security, usize)>,
    /// The ids that the latest packet's flow is to be known by.
    new: Vec<FlowKey>,
}

impl ConnectionIds {
    /// Notes an id under which `receiver` knows the session of the packet that is being read.
    pub fn note(&mut self, protocol: Security, receiver: Endpoint, id: &[u8]) {
        // OSCORE's key id may be empty. To the others, that is no id.
        if !id.is_empty() || protocol == Security::Oscore {
            self.kinds.insert((protocol, id.len()));
            self.new.push(FlowKey::connection_id(protocol, receiver, id));
        }
    }

    #[inline]
    pub fn take_new(&mut self) -> Option<FlowKey> {
        self.new.pop()
    }

    /// The first thing that `find` knows by an id that this packet may hold.
    #[inline]
    pub fn find<T>(
        &self,
        packet: &Packet,
        mut find: impl FnMut(FlowKey) -> Option<T>,
    ) -> Option<T> {
        if self.kinds.is_empty() || !matches!(packet.transport, Transport::Udp) {
            return None;
        }
        self.kinds.iter().rev().find_map(|&(protocol, len)| {
            let id = match protocol {
                Security::Dtls => dtls_from_id(packet.payload.captured)?.get(..len)?,
                Security::Quic => quic_from_id(packet.payload.captured)?.get(..len)?,
                _ => oscore_key_id(packet.payload).filter(|id| id.len() == len)?,
            };
            find(FlowKey::connection_id(protocol, packet.destination, id))
        })
    }
}
