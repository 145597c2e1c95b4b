//! The latest packets, and how a frame behind a step of the clock relates to them.

use wiretoll_capture::{
    Decoder, Endpoint, Envelope, Frame, Nanos, Other, Packet, Sink, TcpHeader, Transport,
};

use crate::time::SECOND;

const KEPT: usize = 8;
const NTP_PORT: u16 = 123;

/// In rising order of how sure it is that both sides of the step are one recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    Stranger,
    Unknown,
    SameHost,
    /// Datagrams between the same ports.
    SameSession,
    /// The next segment of a TCP connection.
    Continues,
    /// It has payload, and acknowledges the segment just before.
    Replies,
    /// It does only that.
    Acknowledges,
}

/// A time server's answer.
#[derive(Clone, Copy)]
pub(super) struct TimeTold {
    /// How long before the latest packet it came.
    pub age: Nanos,
    /// Since 1970. `None` if the packet does not show it.
    pub time: Option<Nanos>,
}

#[derive(Default)]
pub(crate) struct Recent {
    ring: [Option<Sighting>; KEPT],
    count: usize,
    /// The latest answer of a time server: its place among the packets, and what it said.
    time_told: Option<(usize, Option<Nanos>)>,
}

#[derive(Clone, Copy)]
struct Sighting {
    ends: [Endpoint; 2],
    links: [u64; 2],
    tcp: Option<TcpHeader>,
    len: u32,
    time: Nanos,
}

impl Recent {
    #[inline]
    pub fn note(&mut self, packet: &Packet) {
        self.count += 1;
        self.ring[self.count % KEPT] = Some(Sighting::of(packet));
        if packet.source.port == NTP_PORT && is_ntp_answer(packet) {
            self.time_told = Some((self.count, ntp_time(packet.payload.captured)));
        }
    }

    pub(super) fn time_told(&self) -> Option<TimeTold> {
        let (count, time) = self.time_told?;
        let answer = self.newest_first().nth(self.count - count)?;
        Some(TimeTold { age: self.newest_first().next()?.time - answer.time, time })
    }

    pub(super) fn relation(&self, frame: &Frame) -> Relation {
        let mut probe = Probe { recent: self, relation: Relation::Unknown };
        if self.count > 0 {
            Decoder::default().frame(frame, 0, &mut probe);
        }
        probe.relation
    }

    fn newest_first(&self) -> impl Iterator<Item = &Sighting> {
        (0..KEPT).filter_map(|age| self.ring[(self.count + KEPT - age) % KEPT].as_ref())
    }

    fn by_link(&self, envelope: &Envelope) -> Relation {
        let links = [envelope.link_source, envelope.link_destination];
        let mut known = self.newest_first().flat_map(|seen| seen.links).filter(|link| *link != 0);
        if envelope.is_for_many() || known.next().is_none() {
            return Relation::Unknown;
        }
        let is_known = |link: &u64| self.newest_first().any(|seen| seen.links.contains(link));
        match links {
            [0, 0] => Relation::Unknown,
            _ if links.iter().any(|link| *link != 0 && is_known(link)) => Relation::SameHost,
            _ => Relation::Stranger,
        }
    }

    fn relation_of(&self, packet: &Packet) -> Relation {
        let new = Sighting::of(packet);
        let [from, to] = new.ends;
        let is_same_flow = |seen: &&Sighting| seen.ends == [from, to] || seen.ends == [to, from];
        let mut same_flow = self.newest_first().filter(is_same_flow);
        if let Some(latest) = same_flow.next() {
            // What had to be sent again may have waited long for a sleeping device.
            let was_resent = same_flow.any(|seen| latest.repeats(seen));
            let relation = new.after(latest);
            return if was_resent { relation.min(Relation::Continues) } else { relation };
        }
        let mut addresses = self.newest_first().flat_map(|seen| seen.ends).map(|end| end.address);
        if addresses.any(|address| address == from.address || address == to.address) {
            return Relation::SameHost;
        }
        match self.by_link(&packet.envelope) {
            Relation::Unknown if !packet.envelope.is_for_many() => Relation::Stranger,
            relation => relation,
        }
    }
}

impl Sighting {
    #[inline]
    fn of(packet: &Packet) -> Self {
        let envelope = &packet.envelope;
        Self {
            ends: [packet.source, packet.destination],
            links: [envelope.link_source, envelope.link_destination],
            tcp: if let Transport::Tcp(header) = packet.transport { Some(header) } else { None },
            len: packet.payload.len as u32,
            time: envelope.time,
        }
    }

    fn repeats(&self, earlier: &Self) -> bool {
        let place = |seen: &Self| (seen.ends, seen.len, seen.tcp.map(|it| (it.seq, it.fin)));
        place(self) == place(earlier)
    }

    /// `earlier` is the latest packet between the same ends.
    fn after(&self, earlier: &Self) -> Relation {
        let (Some(new), Some(old)) = (self.tcp, earlier.tcp) else {
            // Where both ends use the service's port, as in IKE, every session has the same ports.
            let has_own_port = self.ends[0].port != self.ends[1].port;
            return if has_own_port { Relation::SameSession } else { Relation::SameHost };
        };
        let taken = earlier.len + u32::from(old.syn) + u32::from(old.fin);
        let end = old.seq.wrapping_add(taken);
        let has_reached =
            |number: u32| old.ack.is_none_or(|ack| number.wrapping_sub(ack) as i32 >= 0);
        if self.ends == earlier.ends {
            let follows = new.seq == end && new.ack.is_some_and(has_reached);
            return if follows { Relation::Continues } else { Relation::SameHost };
        }
        if new.ack != Some(end) || !has_reached(new.seq) {
            Relation::SameHost
        } else if taken == 0 {
            Relation::Continues
        } else if self.len > 0 || new.fin {
            Relation::Replies
        } else {
            Relation::Acknowledges
        }
    }
}

struct Probe<'a> {
    recent: &'a Recent,
    relation: Relation,
}

impl Sink for Probe<'_> {
    fn packet(&mut self, packet: &Packet) {
        self.relation = self.recent.relation_of(packet);
    }

    fn other(&mut self, envelope: Envelope, _: Other) {
        self.relation = self.recent.by_link(&envelope);
    }
}

/// RFC 5905, section 7.3.
fn is_ntp_answer(packet: &Packet) -> bool {
    const HEADER_LEN: usize = 48;
    const MODE: u8 = 0x07;
    const FROM_SERVER: u8 = 4;
    matches!(packet.transport, Transport::Udp)
        && packet.payload.len >= HEADER_LEN
        && packet.payload.captured.first().is_some_and(|first| first & MODE == FROM_SERVER)
}

/// When the server sent its answer.
fn ntp_time(answer: &[u8]) -> Option<Nanos> {
    const TRANSMITTED_AT: usize = 40;
    const FROM_1900_TO_1970_S: u32 = 2_208_988_800;
    let stamp = u64::from_be_bytes(*answer.get(TRANSMITTED_AT..)?.first_chunk()?);
    if stamp == 0 {
        return None;
    }
    // NTP's seconds wrap in 2036, and this subtraction with them.
    let whole = ((stamp >> 32) as u32).wrapping_sub(FROM_1900_TO_1970_S);
    let fraction = (Nanos::from(stamp as u32) * SECOND) >> 32;
    Some(Nanos::from(whole) * SECOND + fraction)
}
