//! QUIC v1 and v2 (RFC 9000, 9001 and 9369). Initial packets open without a key log.

mod frames;
mod half;
mod header;
mod ids;
mod pings;
mod protection;

use half::{Half, Space};
use header::{Header, Level, V1, VERSION_NEGOTIATION};
pub(crate) use ids::from_connection_id;
use pings::SealedPings;
use protection::{TAG_LEN, initial_key, labels, salt, unprotect};
use wiretoll_capture::{Nanos, Packet, View};

use super::datagram::{Datagram, Reader};
use super::tls::{CertificateCache, Flavour, FlightPart, MAX_FLIGHT_PARTS, Session, TrafficKey};
use crate::findings::Findings;
use crate::keys::Stage;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::time::SECOND;
use crate::{Dir, Doubt, Keys, Phase, Side};

const MAX_FAILURES: u8 = 64;
/// A packet number and the headers of one STREAM or CRYPTO frame, at their usual sizes.
const USUAL_FRAMING: usize = 5;
/// Initials that are closer than this are parts of one hello.
const SHORTEST_TIMER: Nanos = SECOND / 10;
const MAX_TIMED_INITIALS: usize = 32;

pub(super) fn recognise(packet: &Packet, _: &Keys) -> Option<Box<dyn Reader>> {
    let header = Header::long(View::whole(packet.payload.captured))?;
    salt(header.version)?;
    Some(Box::new(Quic { session: Session::new(Flavour::Quic), version: V1, ..Quic::default() }))
}

#[derive(Default)]
struct Quic {
    session: Session,
    halves: [Half; 2],
    version: u32,
    /// The destination of the client's first Initial.
    first_id: Vec<u8>,
    is_closed: bool,
    is_inferred: bool,
    saw_one_rtt: bool,
    /// When the client sent each Initial, until the server has answered one.
    initials: Vec<Sent>,
    is_timed: bool,
    pings: SealedPings,
}

struct Sent {
    number: u64,
    time: Nanos,
}

impl Reader for Quic {
    fn datagram(
        &mut self,
        datagram: Datagram,
        outer: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let mut rest = datagram;
        while rest.payload.len > 0 {
            let is_padding =
                rest.start > datagram.start && rest.payload.captured.iter().all(|byte| *byte == 0);
            if is_padding {
                break;
            }
            let Some(header) = self.header(rest) else { break };
            let packet = rest.limit(header.len);
            let phase = self.packet(packet, &header, ledger, shared);
            ledger.label(packet.dir, packet.start, phase);
            self.is_closed |= phase == Phase::Close;
            self.session.report_end(ledger);
            rest = rest.after(packet.payload.len);
        }
        self.halves[datagram.dir].ids.announce(outer.source, &mut shared.connection_ids);
        self.halves[1 - datagram.dir].ids.announce(outer.destination, &mut shared.connection_ids);
        if rest.payload.len == 0 {
            return;
        }
        // Padding outside any packet, or bytes that a snap length hid, go with what precedes.
        if ledger.phase_at(datagram.dir, datagram.start) == Phase::Handshake {
            ledger.security(rest.payload.len as u64);
        } else {
            ledger.transport(rest.payload.len as u64);
        }
    }

    fn finish(mut self: Box<Self>, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        if let Some(client) = self.session.client
            && self.session.choice.is_some()
        {
            self.list_sealed_flights(client, ledger.rtt().unwrap_or(0));
        }
        self.session.report_end(ledger);
        if self.is_inferred {
            found.inferred(&[
                "phases",
                "layers.transport",
                "layers.security",
                "layers.application",
            ]);
        }
        self.session.describe(found);
        self.session.client
    }

    fn is_replaced_by(&self, payload: &[u8]) -> bool {
        let Some(header) = Header::long(View::whole(payload)) else { return false };
        let is_new = self.saw_one_rtt
            && header.level == Some(Level::Initial)
            && header.destination != self.first_id;
        is_new && is_first_initial(&header, payload)
    }

    fn has_other_id(&self, dir: Dir, payload: &[u8]) -> bool {
        let ids = &self.halves[1 - dir].ids;
        from_connection_id(payload).is_some_and(|bytes| ids.len_in(bytes).is_none())
    }

    fn times_round_trip(&self) -> bool {
        true
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }
}

impl Quic {
    fn header<'a>(&mut self, rest: Datagram<'a>) -> Option<Header<'a>> {
        let Some(from_id) = from_connection_id(rest.payload.captured) else {
            return Header::long(rest.payload);
        };
        let id_len = self.halves[1 - rest.dir].ids.learn(from_id);
        Some(Header::short(rest.payload, self.version, id_len))
    }

    fn packet(
        &mut self,
        packet: Datagram,
        header: &Header,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Phase {
        let Some(level) = header.level else {
            return self.start_over(packet, header, ledger);
        };
        if level == Level::OneRtt {
            self.saw_one_rtt = true;
        } else {
            self.halves[packet.dir].ids.add(header.source);
            self.version = header.version;
        }
        match self.open(packet, header, level, ledger, shared) {
            Some(len) => {
                self.opened(packet, level, &shared.scratch[..len], ledger, &mut shared.certificates)
            }
            None => self.sealed(packet, header, level, ledger),
        }
    }

    /// After a Retry or Version Negotiation, the client starts its CRYPTO stream again.
    fn start_over(&mut self, packet: Datagram, header: &Header, ledger: &mut Ledger) -> Phase {
        let name =
            if header.version == VERSION_NEGOTIATION { "VersionNegotiation" } else { "Retry" };
        self.session.note(Side::Server, name, Some(packet.payload.len), packet.time);
        self.halves[1 - packet.dir].spaces[Level::Initial as usize] = Space::default();
        // This answer has timed the round trip, unless the client had to ask again.
        self.is_timed |= self.initials.iter().all(|sent| sent.time - ledger.first < SHORTEST_TIMER);
        ledger.security(packet.payload.len as u64);
        Phase::Handshake
    }

    fn opened(
        &mut self,
        packet: Datagram,
        level: Level,
        frames: &[u8],
        ledger: &mut Ledger,
        certificates: &mut CertificateCache,
    ) -> Phase {
        let dir = packet.dir;
        if level == Level::Handshake {
            self.keep_hello_first(packet, certificates);
        }
        let contents = self.halves[dir].read_frames(level, frames, |kind, body| {
            self.session.message(dir, kind, body, packet.time, certificates);
        });
        if level == Level::Initial && !self.is_timed {
            self.time_initial(packet, contents.acknowledged, ledger);
        }
        self.is_inferred |= contents.has_unread_frames;
        self.session.described.early_data |= level == Level::ZeroRtt && contents.application > 0;
        ledger.retransmitted(contents.repeated);
        let overhead = packet.payload.len as u64 - contents.application - contents.repeated;
        if level.is_handshake() {
            ledger.security(overhead);
            let closes = contents.phase == Some(Phase::Close);
            return if closes { Phase::Close } else { Phase::Handshake };
        }
        let security = contents.crypto + TAG_LEN as u64;
        ledger.security(security);
        ledger.transport(overhead - security);
        match contents.phase {
            Some(phase) => {
                self.halves[dir].pinged = phase == Phase::Idle;
                phase
            }
            None if self.halves[1 - dir].pinged => Phase::Idle,
            None => Phase::Data,
        }
    }

    /// A client that has to wait sends its Initial again. The server's first ACK says which one it
    /// answers.
    fn time_initial(&mut self, packet: Datagram, acknowledged: Option<u64>, ledger: &mut Ledger) {
        let Datagram { dir, time, .. } = packet;
        if self.session.client == Some(dir) {
            let next = self.halves[dir].spaces[Level::Initial as usize].next_number;
            if self.initials.len() < MAX_TIMED_INITIALS {
                self.initials.push(Sent { number: next.saturating_sub(1), time });
            }
            return;
        }
        self.is_timed = true;
        let initials = std::mem::take(&mut self.initials);
        if let Some(sent) = initials.iter().find(|sent| Some(sent.number) == acknowledged)
            && initials.iter().any(|other| (other.time - sent.time).abs() >= SHORTEST_TIMER)
        {
            ledger.set_round_trip(dir, time - sent.time);
        }
    }

    /// If the ServerHello is lost, the rest of its flight arrives before it. Those messages count
    /// from the next Handshake packet that follows the hello, or that the client sends.
    fn keep_hello_first(&mut self, packet: Datagram, certificates: &mut CertificateCache) {
        let Some(client) = self.session.client else { return };
        let server = 1 - client;
        let is_ahead = packet.dir == server && self.session.choice.is_none();
        self.halves[server].spaces[Level::Handshake as usize].hold(is_ahead, |kind, body| {
            self.session.message(server, kind, body, packet.time, certificates);
        });
    }

    fn sealed(
        &mut self,
        packet: Datagram,
        header: &Header,
        level: Level,
        ledger: &mut Ledger,
    ) -> Phase {
        self.is_inferred = true;
        let len = packet.payload.len;
        let content = len.saturating_sub(header.number_at + USUAL_FRAMING + TAG_LEN);
        if level.is_handshake() {
            let flight = &mut self.halves[packet.dir].flight;
            let only_acknowledges = content + 1 < self.session.finished_len();
            if level == Level::Handshake && !only_acknowledges && flight.len() < MAX_FLIGHT_PARTS {
                flight.push(FlightPart { len: content, time: packet.time });
            }
            ledger.security(len as u64);
            return Phase::Handshake;
        }
        self.session.described.early_data |= level == Level::ZeroRtt;
        let tag = TAG_LEN.min(len);
        ledger.security(tag as u64);
        let framed = len.saturating_sub(header.number_at + TAG_LEN);
        if level == Level::OneRtt && self.pings.is_keep_alive(packet.dir, packet.time, framed) {
            ledger.transport((len - tag) as u64);
            return Phase::Idle;
        }
        ledger.transport((len - tag - content) as u64);
        Phase::Data
    }

    /// Leaves the packet's frames in the scratch buffer, and returns their length.
    fn open(
        &mut self,
        packet: Datagram,
        header: &Header,
        level: Level,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Option<usize> {
        let half = &mut self.halves[packet.dir];
        let lacks_keys = level != Level::Initial && shared.keys.tls.is_empty();
        if lacks_keys || half.failures >= MAX_FAILURES || !packet.payload.is_whole() {
            return None;
        }
        let Space { key: current, next_number, .. } = &mut half.spaces[level as usize];
        let mut attempt = |key: &mut TrafficKey| {
            let bytes = packet.payload.captured;
            unprotect(key, bytes, header.number_at, next_number, &mut shared.scratch)
        };
        if let Some(len) = current.as_mut().and_then(&mut attempt) {
            return Some(len);
        }
        let stage = match level {
            Level::Initial => return self.open_initial(packet, header, &mut shared.scratch),
            Level::ZeroRtt => Stage::Early,
            Level::Handshake => Stage::Handshake,
            Level::OneRtt => Stage::Application,
        };
        let random = &self.session.offer.as_ref()?.random;
        let secret = shared.keys.tls.traffic(random, self.session.side(packet.dir)?, stage);
        if let Some(old) = current
            && let Some(mut updated) = old.next()
        {
            // A key update leaves the header protection as it is.
            updated.mask = old.mask.take();
            if let Some(len) = attempt(&mut updated) {
                *old = updated;
                return Some(len);
            }
            old.mask = updated.mask;
        }
        if let Some(secret) = secret {
            for mut key in
                TrafficKey::candidates(self.session.suite, secret, labels(header.version))
            {
                if let Some(len) = attempt(&mut key) {
                    *current = Some(key);
                    return Some(len);
                }
            }
        }
        if level != Level::ZeroRtt {
            half.failures += 1;
            ledger.doubts.raise(Doubt::about_keys(secret.is_some()));
        }
        None
    }

    /// Tries the keys that follow from the first Initial's destination, then from this one's.
    fn open_initial(
        &mut self,
        packet: Datagram,
        header: &Header,
        scratch: &mut Vec<u8>,
    ) -> Option<usize> {
        let sender = self.session.side(packet.dir).unwrap_or(Side::Client);
        let space = &mut self.halves[packet.dir].spaces[Level::Initial as usize];
        let bytes = packet.payload.captured;
        let attempt = |id: &[u8]| {
            let mut key = initial_key(header.version, id, sender)?;
            let len =
                unprotect(&mut key, bytes, header.number_at, &mut space.next_number, scratch)?;
            Some((id.to_vec(), key, len))
        };
        let ids = [&self.first_id[..], header.destination];
        let (id, key, len) = ids.into_iter().filter(|id| !id.is_empty()).find_map(attempt)?;
        space.key = Some(key);
        self.first_id = id;
        self.session.client.get_or_insert(packet.dir);
        Some(len)
    }

    fn list_sealed_flights(&mut self, client: Dir, round_trip: Nanos) {
        let of_client = &self.halves[client].flight;
        let of_server = &self.halves[1 - client].flight;
        // What either end sends after the client's flight has begun, it sends again.
        let replied = of_client.first().map_or(Nanos::MAX, |first| first.time);
        if self.saw_one_rtt || !of_client.is_empty() {
            self.session.sealed_flight(1 - client, &sent_by(of_server, replied), false);
        }
        let client_done = replied.saturating_add(round_trip / 2);
        self.session.sealed_flight(client, &sent_by(of_client, client_done), false);
    }
}

fn sent_by(flight: &[FlightPart], time: Nanos) -> Vec<FlightPart> {
    flight.iter().copied().filter(|part| part.time <= time).collect()
}

/// Only a connection's first Initial has keys that follow from its own destination.
fn is_first_initial(header: &Header, payload: &[u8]) -> bool {
    let Some(mut key) = initial_key(header.version, header.destination, Side::Client) else {
        return false;
    };
    let Some(packet) = payload.get(..header.len) else { return false };
    unprotect(&mut key, packet, header.number_at, &mut 0, &mut Vec::new()).is_some()
}
