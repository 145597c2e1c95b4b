//! DTLS 1.2's connection ids, by which a session is found again when its sender has moved to
//! another address or port (RFC 9146, section 6).

use std::collections::BTreeSet;

use wiretoll_capture::{Packet, Transport};

use crate::flow_key::FlowKey;
use crate::protocols::from_connection_id;

#[derive(Default)]
pub(crate) struct ConnectionIds {
    /// A record does not say how long its id is, so each length in the capture is tried.
    lengths: BTreeSet<usize>,
    /// An id that the latest packet's flow is to be known by.
    new: Option<FlowKey>,
}

impl ConnectionIds {
    /// Notes the id under which this packet's receiver knows its session.
    pub fn note(&mut self, packet: &Packet, id: &[u8]) {
        self.lengths.insert(id.len());
        self.new = Some(FlowKey::connection_id(packet.destination, id));
    }

    #[inline]
    pub fn take_new(&mut self) -> Option<FlowKey> {
        if self.lengths.is_empty() { None } else { self.new.take() }
    }

    /// The first thing that `find` knows by an id that this packet may start with.
    #[inline]
    pub fn find<T>(
        &self,
        packet: &Packet,
        mut find: impl FnMut(FlowKey) -> Option<T>,
    ) -> Option<T> {
        if self.lengths.is_empty() || !matches!(packet.transport, Transport::Udp) {
            return None;
        }
        let from_id = from_connection_id(packet.payload.captured)?;
        let mut ids = self.lengths.iter().rev().filter_map(|len| from_id.get(..*len));
        ids.find_map(|id| find(FlowKey::connection_id(packet.destination, id)))
    }
}
