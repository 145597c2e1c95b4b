//! What every flow of a capture shares.

use wiretoll_capture::{Envelope, Hosts, Packet, View};

use crate::moves::ConnectionIds;
use crate::protocols::{CertificateCache, KnownSessions};
use crate::{Connection, Keys, Options};

pub(crate) struct Shared {
    pub options: Options,
    pub keys: Keys,
    pub certificates: CertificateCache,
    pub connection_ids: ConnectionIds,
    pub dtls_sessions: KnownSessions,
    /// Holds the plaintext of the record being read.
    pub scratch: Vec<u8>,
    /// How many tunnels lie around these flows.
    pub depth: u8,
    /// What all flows together hold behind holes.
    pub waiting_bytes: usize,
    /// Makes the analyser for a tunnel among these flows.
    pub new_inside: fn(&Shared) -> Box<dyn Inside>,
}

/// An analyser of its own for what a tunnel carries, as the tunnel's protocol sees it.
pub(crate) trait Inside: Send {
    /// Reads the payload of an IP packet of `protocol`, and shows each packet in it to `watch`.
    fn plaintext(
        &mut self,
        envelope: Envelope,
        hosts: Hosts,
        protocol: u8,
        payload: View,
        watch: &mut dyn FnMut(&Packet),
    );

    /// Adds the connections that are over to `inner`.
    fn collect_ended(&mut self, inner: &mut Vec<Connection>);

    fn collect_all(self: Box<Self>, inner: &mut Vec<Connection>);
}
