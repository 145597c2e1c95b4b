//! A capture on a Linux tunnel endpoint shows each inbound ESP packet again after decryption,
//! under the same link header. Those copies were never on the wire.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use wiretoll_capture::{Envelope, Nanos, Packet};

use super::wire::{ike_initiator, is_esp};
use crate::time::MILLISECOND;

const COPY_WITHIN: Nanos = 20 * MILLISECOND;
/// What tunnel mode adds: from IPv4 with NULL encryption to IPv6, UDP, AES-CBC and SHA-512.
const TUNNEL_OVERHEAD: RangeInclusive<u32> = 42..=121;
/// Decryption may lag behind a batch of packets.
const REMEMBERED: usize = 32;

#[derive(Default)]
pub(crate) struct CopyWatch {
    recent: VecDeque<Envelope>,
}

impl CopyWatch {
    pub fn saw_tunnel(&mut self, packet: &Packet) {
        if packet.envelope.link_source != 0 && is_esp(packet) {
            if self.recent.len() == REMEMBERED {
                self.recent.pop_front();
            }
            // Fragments are decrypted as one packet, under one set of headers.
            let Envelope { frames, bytes, .. } = packet.envelope;
            let inner = packet.payload.len as u32 + packet.transport_bytes;
            let bytes = inner + bytes.saturating_sub(inner) / frames.max(1);
            self.recent.push_back(Envelope { bytes, ..packet.envelope });
        }
    }

    #[inline]
    pub fn is_copy(&mut self, packet: &Packet) -> bool {
        !self.recent.is_empty()
            && !is_esp(packet)
            && ike_initiator(packet).is_none()
            && self.follows_tunnel(packet.envelope)
    }

    pub fn follows_tunnel(&mut self, frame: Envelope) -> bool {
        self.recent.retain(|esp| (0..=COPY_WITHIN).contains(&(frame.time - esp.time)));
        let fits = |esp: &Envelope| {
            esp.link_source == frame.link_source
                && TUNNEL_OVERHEAD.contains(&esp.bytes.wrapping_sub(frame.bytes))
        };
        let Some(index) = self.recent.iter().position(fits) else { return false };
        self.recent.remove(index);
        true
    }
}
