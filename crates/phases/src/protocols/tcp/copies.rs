//! Tells a segment that was captured twice from one that was sent twice.

use wiretoll_capture::{Nanos, Packet, TcpHeader};

use crate::time::MILLISECOND;

/// No retransmission timer is this quick, but a radio's queue may release a segment and its resend
/// together.
const TWIN_WITHIN: Nanos = MILLISECOND;

/// Watches one direction.
#[derive(Default)]
pub(super) struct Copies {
    /// The latest segment without payload, and the latest with.
    latest: [Option<Sighting>; 2],
    latest_id: Option<u16>,
    /// The sender numbers its packets. IPv6 does not, and some stacks give all the same number.
    ids_vary: bool,
    distinct: u64,
    with_twin: u64,
    is_proven: bool,
}

struct Sighting {
    segment: Fingerprint,
    time: Nanos,
    link_source: u64,
    has_twin: bool,
}

#[derive(PartialEq)]
struct Fingerprint {
    seq: u32,
    ack: Option<u32>,
    fin: bool,
    checksum: u16,
    len: usize,
    ip_id: u16,
}

impl Copies {
    #[inline]
    pub fn segment(&mut self, packet: &Packet, header: &TcpHeader) {
        let TcpHeader { seq, ack, fin, checksum, .. } = *header;
        let envelope = &packet.envelope;
        let len = packet.payload.len;
        let segment = Fingerprint { seq, ack, fin, checksum, len, ip_id: envelope.ip_id };
        let latest = &mut self.latest[usize::from(len > 0)];
        if let Some(first) = latest
            && first.segment == segment
            && envelope.time - first.time < TWIN_WITHIN
        {
            let has_same_number = self.ids_vary && envelope.ip_id != 0;
            let was_forwarded = first.link_source != envelope.link_source;
            self.is_proven |= len > 0 && (has_same_number || was_forwarded);
            self.with_twin += u64::from(!first.has_twin);
            first.has_twin = true;
            return;
        }
        let link_source = envelope.link_source;
        *latest = Some(Sighting { segment, time: envelope.time, link_source, has_twin: false });
        self.distinct += 1;
        let earlier_id = self.latest_id.replace(envelope.ip_id);
        self.ids_vary |= earlier_id.is_some_and(|id| id != envelope.ip_id);
    }

    /// Without ids to go by: a mirror copies every segment, and a sender resends only some.
    pub fn shows_duplicates(&self) -> bool {
        self.is_proven || (self.with_twin > 1 && 2 * self.with_twin > self.distinct)
    }
}
