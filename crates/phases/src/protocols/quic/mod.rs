//! QUIC v1 and v2 (RFC 9000, 9001 and 9369). Initial packets open without a key log.

use foldhash::HashMap;
use wiretoll_capture::{Cursor, Nanos, View};
use wiretoll_crypto::{Hash, expand_label, hkdf_extract};

use super::Datagram;
use super::fragments::Pieces;
use super::quic_frames::{self, Frame};
use super::ranges::Ranges;
use crate::findings::Findings;
use crate::flow::Shared;
use crate::ledger::Ledger;
use crate::tls::{CertificateCache, Flavour, Labels, MessageReader, Session, Stage, TrafficKey};
use crate::{Dir, Doubt, Phase, Side, Suite};

const V2: u32 = 0x6b33_43cf;
const TAG_LEN: usize = 16;
const MAX_FAILURES: u8 = 64;
const MAX_STREAMS: usize = 4096;
/// A packet number and the headers of one STREAM or CRYPTO frame, at their usual sizes.
const USUAL_FRAMING: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Initial,
    ZeroRtt,
    Handshake,
    OneRtt,
}

struct Header<'a> {
    /// `None` for Retry and Version Negotiation, which have no protected payload.
    level: Option<Level>,
    version: u32,
    destination: &'a [u8],
    source: &'a [u8],
    /// The offset of the packet number, and the packet's whole length.
    number_at: usize,
    len: usize,
}

#[derive(Default)]
struct Space {
    key: Option<TrafficKey>,
    next_number: u64,
    crypto: Pieces,
    read: usize,
    messages: MessageReader,
}

#[derive(Default)]
struct Half {
    spaces: [Space; 4],
    /// The connection id under which this end receives.
    id: Option<Vec<u8>>,
    streams: HashMap<u64, Ranges>,
    /// Its latest packet that asked for an ACK was a lone PING.
    pinged: bool,
    failures: u8,
    /// Handshake packets that could not be opened: their content's length, and their time.
    flight: Vec<(usize, Nanos)>,
}

pub(crate) struct Quic {
    session: Session,
    halves: [Half; 2],
    version: u32,
    /// The destination of the client's first Initial.
    first_id: Vec<u8>,
    pub is_closed: bool,
    is_inferred: bool,
    saw_one_rtt: bool,
}

impl Quic {
    pub fn new() -> Self {
        let session = Session::new(Flavour::Quic);
        Self {
            session,
            halves: Default::default(),
            version: 1,
            first_id: Vec::new(),
            is_closed: false,
            is_inferred: false,
            saw_one_rtt: false,
        }
    }

    pub fn recognises(payload: &[u8]) -> bool {
        long_header(View::whole(payload)).is_some_and(|header| salt(header.version).is_some())
    }

    pub fn is_replaced_by(&self, payload: &[u8]) -> bool {
        // Only a connection's first Initial has keys that follow from its own destination.
        let opens = |header: Header| {
            let mut key = initial_key(header.version, header.destination, true)?;
            unprotect(
                &mut key,
                payload.get(..header.len)?,
                header.number_at,
                &mut 0,
                &mut Vec::new(),
            )
        };
        let is_new = |header: &Header| {
            self.saw_one_rtt
                && header.level == Some(Level::Initial)
                && header.destination != self.first_id
        };
        long_header(View::whole(payload)).filter(is_new).and_then(opens).is_some()
    }

    pub(super) fn datagram(
        &mut self,
        mut rest: Datagram,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let start = rest.start;
        while rest.payload.len > 0 {
            let is_padding =
                rest.start > start && rest.payload.captured.iter().all(|byte| *byte == 0);
            let Some(header) = self.header(rest).filter(|_| !is_padding) else {
                // Padding outside any packet, or bytes that a snap length hid, go with what precedes.
                let in_handshake = ledger.phase_at(rest.dir, start) == Phase::Handshake;
                if in_handshake {
                    ledger.security(rest.payload.len as u64)
                } else {
                    ledger.transport(rest.payload.len as u64)
                }
                return;
            };
            let packet = Datagram { payload: rest.payload.limit(header.len), ..rest };
            let phase = self.packet(packet, &header, ledger, shared);
            ledger.label(rest.dir, rest.start, phase);
            self.is_closed |= phase == Phase::Close;
            self.session.report_end(ledger);
            rest = rest.after(packet.payload.len);
        }
    }

    fn header<'a>(&self, rest: Datagram<'a>) -> Option<Header<'a>> {
        if rest.payload.captured.first()? & 0x80 != 0 {
            return long_header(rest.payload);
        }
        let number_at = 1 + self.halves[1 - rest.dir].id.as_ref().map_or(0, Vec::len);
        Some(Header {
            level: Some(Level::OneRtt),
            version: self.version,
            destination: &[],
            source: &[],
            number_at,
            len: rest.payload.len,
        })
    }

    fn packet(
        &mut self,
        packet: Datagram,
        header: &Header,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Phase {
        let (dir, len) = (packet.dir, packet.payload.len);
        let Some(level) = header.level else {
            let name = if header.version == 0 { "VersionNegotiation" } else { "Retry" };
            self.session.note(Side::Server, name, Some(len), packet.time);
            // The client starts its CRYPTO stream again.
            self.halves[1 - dir].spaces[Level::Initial as usize] = Space::default();
            ledger.security(len as u64);
            return Phase::Handshake;
        };
        if level == Level::OneRtt {
            self.saw_one_rtt = true;
        } else {
            self.halves[dir].id = Some(header.source.to_vec());
            self.version = header.version;
        }
        match self.open(packet, header, level, ledger, shared) {
            Some(plain_len) => self.frames(
                packet,
                level,
                &shared.scratch[..plain_len],
                ledger,
                &mut shared.certificates,
            ),
            None => self.sealed(packet, header, level, ledger),
        }
    }

    fn frames(
        &mut self,
        packet: Datagram,
        level: Level,
        frames: &[u8],
        ledger: &mut Ledger,
        certificates: &mut CertificateCache,
    ) -> Phase {
        let (dir, session) = (packet.dir, &mut self.session);
        let half = &mut self.halves[dir];
        let (mut frames, mut phase) = (Cursor(frames), None);
        let (mut application, mut crypto, mut repeated) = (0, 0, 0);
        while let Some(frame) = quic_frames::next(&mut frames) {
            let claimed = match frame {
                Frame::Crypto { offset, data } => {
                    let space = &mut half.spaces[level as usize];
                    let fresh =
                        space.crypto.insert(offset, View::whole(data)).min(data.len() as u64);
                    (crypto, repeated) = (crypto + fresh, repeated + data.len() as u64 - fresh);
                    let unread = space.crypto.prefix().skip(space.read).unwrap_or_default();
                    space.read += unread.len;
                    space.messages.feed(unread, |kind, body| {
                        session.message(dir, kind, body, packet.time, certificates)
                    });
                    Phase::Data
                }
                Frame::Stream { id, offset, len } => {
                    if half.streams.len() >= MAX_STREAMS {
                        half.streams.clear();
                    }
                    let fresh =
                        half.streams.entry(id).or_default().insert(offset, offset + len).min(len);
                    (application, repeated) = (application + fresh, repeated + len - fresh);
                    Phase::Data
                }
                Frame::Datagram(len) => {
                    application += len;
                    Phase::Data
                }
                Frame::Passive => continue,
                Frame::Ping => Phase::Idle,
                Frame::Close => Phase::Close,
                Frame::HandshakeDone | Frame::Upkeep => Phase::Data,
            };
            // A PING beside other frames is no keep-alive.
            phase = Some(if claimed == Phase::Idle || phase == Some(Phase::Close) {
                phase.unwrap_or(claimed)
            } else {
                claimed
            });
        }
        self.is_inferred |= !frames.is_empty();
        session.described.early_data |= level == Level::ZeroRtt && application > 0;
        ledger.retransmitted(repeated);
        let rest = packet.payload.len as u64 - application - repeated;
        if matches!(level, Level::Initial | Level::Handshake) {
            ledger.security(rest);
            return phase.filter(|phase| *phase == Phase::Close).unwrap_or(Phase::Handshake);
        }
        ledger.security(crypto + TAG_LEN as u64);
        ledger.transport(rest - crypto - TAG_LEN as u64);
        half.pinged = phase.map_or(half.pinged, |phase| phase == Phase::Idle);
        phase.unwrap_or(if self.halves[1 - dir].pinged { Phase::Idle } else { Phase::Data })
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
        if matches!(level, Level::Initial | Level::Handshake) {
            let flight = &mut self.halves[packet.dir].flight;
            // Shorter packets only acknowledge.
            if level == Level::Handshake
                && content + 1 >= self.session.finished_len()
                && flight.len() < 256
            {
                flight.push((content, packet.time));
            }
            ledger.security(len as u64);
            return Phase::Handshake;
        }
        self.session.described.early_data |= level == Level::ZeroRtt;
        let tag = TAG_LEN.min(len);
        ledger.security(tag as u64);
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
        let (dir, bytes) = (packet.dir, packet.payload.captured);
        let lacks_keys = level != Level::Initial && shared.keys.tls.is_empty();
        if lacks_keys || self.halves[dir].failures >= MAX_FAILURES || !packet.payload.is_whole() {
            return None;
        }
        let space = &mut self.halves[dir].spaces[level as usize];
        let mut attempt = |key: &mut TrafficKey, next_number: &mut u64| {
            unprotect(key, bytes, header.number_at, next_number, &mut shared.scratch)
        };
        if let Some(len) = space.key.as_mut().and_then(|key| attempt(key, &mut space.next_number)) {
            return Some(len);
        }

        if level == Level::Initial {
            let is_client = self.session.client.is_none_or(|client| client == dir);
            let ids = [&self.first_id[..], header.destination];
            let (id, key, len) = ids.into_iter().filter(|id| !id.is_empty()).find_map(|id| {
                let mut key = initial_key(header.version, id, is_client)?;
                attempt(&mut key, &mut space.next_number).map(|len| (id.to_vec(), key, len))
            })?;
            (self.first_id, space.key) = (id, Some(key));
            self.session.client.get_or_insert(dir);
            return Some(len);
        }
        let stage =
            [Stage::Early, Stage::Early, Stage::Handshake, Stage::Application][level as usize];
        let secret = shared.keys.tls.traffic(
            &self.session.offer.as_ref()?.random,
            self.session.side(dir)?,
            stage,
        );
        if let Some(old) = &mut space.key
            && let Some(mut updated) = old.next()
        {
            // A key update leaves the header protection as it is.
            updated.mask = old.mask.take();
            match attempt(&mut updated, &mut space.next_number) {
                Some(len) => return space.key.replace(updated).map(|_| len),
                None => old.mask = updated.mask,
            }
        }
        for mut key in secret.into_iter().flat_map(|secret| {
            TrafficKey::candidates(self.session.suite, secret, labels(header.version))
        }) {
            if let Some(len) = attempt(&mut key, &mut space.next_number) {
                space.key = Some(key);
                return Some(len);
            }
        }
        if level != Level::ZeroRtt {
            self.halves[dir].failures += 1;
            ledger.doubts.raise(if secret.is_some() {
                Doubt::KeysWrong
            } else {
                Doubt::KeysMissing
            });
        }
        None
    }

    pub fn finish(mut self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        let client = self.session.client;
        if let Some(client) = client
            && self.session.choice.is_some()
        {
            let (ours, theirs) = (&self.halves[client].flight, &self.halves[1 - client].flight);
            // What either end sends after the client's flight has begun, it sends again.
            let replied = ours.first().map_or(Nanos::MAX, |first| first.1);
            let in_time = |flight: &[(usize, Nanos)], until| {
                flight.iter().copied().filter(|part| part.1 <= until).collect::<Vec<_>>()
            };
            if self.saw_one_rtt || !ours.is_empty() {
                self.session.sealed_flight(1 - client, &in_time(theirs, replied), false);
            }
            let round_trip = ledger.legs.map_or(0, |[a, b]| a + b);
            self.session.sealed_flight(
                client,
                &in_time(ours, replied.saturating_add(round_trip / 2)),
                false,
            );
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
        client
    }
}

fn long_header(payload: View) -> Option<Header> {
    let mut cursor = payload.cursor();
    let (first, version) = (cursor.u8().filter(|first| first & 0x80 != 0)?, cursor.u32()?);
    let (destination, source) =
        (cursor.vec8().filter(|id| id.len() <= 20)?, cursor.vec8().filter(|id| id.len() <= 20)?);
    let kind = (usize::from(first >> 4) + if version == V2 { 3 } else { 0 }) % 4;
    let level = [Level::Initial, Level::ZeroRtt, Level::Handshake]
        .get(kind)
        .copied()
        .filter(|_| version != 0);
    let mut header = Header { level, version, destination, source, number_at: 0, len: payload.len };
    if level == Some(Level::Initial) {
        let token_len = cursor.varint()?;
        cursor.take(token_len.try_into().ok()?)?;
    }
    if level.is_some() {
        let len = usize::try_from(cursor.varint()?).ok()?;
        header.number_at = payload.captured.len() - cursor.0.len();
        header.len = header.number_at.checked_add(len)?;
    }
    Some(header)
}

fn salt(version: u32) -> Option<&'static str> {
    match version {
        1 => Some("38762cf7f55934b34d179ae6a4c80cadccbb7f0a"),
        V2 => Some("0dede3def700a6db819381be6e269dcbf9bd2ed9"),
        0xff00_001d..=0xff00_0020 => Some("afbfec289993d24c9e9786f19c6111e04390a899"),
        _ => None,
    }
}

/// RFC 9001, section 5.2.
fn initial_key(version: u32, id: &[u8], is_client: bool) -> Option<TrafficKey> {
    let root = hkdf_extract(Hash::Sha256, &hex::decode(salt(version)?).ok()?, id)?;
    let secret = expand_label(
        Hash::Sha256,
        &root,
        if is_client { "tls13 client in" } else { "tls13 server in" },
        32,
    )?;
    TrafficKey::new(Suite::by_id(0x1301)?, &secret, labels(version))
}

fn labels(version: u32) -> &'static Labels {
    if version == V2 { &Labels::QUIC_V2 } else { &Labels::QUIC_V1 }
}

/// RFC 9001, sections 5.3 and 5.4.
fn unprotect(
    key: &mut TrafficKey,
    packet: &[u8],
    number_at: usize,
    next_number: &mut u64,
    scratch: &mut Vec<u8>,
) -> Option<usize> {
    let mask = key.mask.as_mut()?.mask(packet.get(number_at + 4..)?.first_chunk()?)?;
    let first = packet[0] ^ mask[0] & if packet[0] & 0x80 == 0 { 0x1f } else { 0x0f };
    let (header, sealed) = packet.split_at(number_at + usize::from(first & 3) + 1);
    let mut header = header.to_vec();
    header[0] = first;
    header[number_at..].iter_mut().zip(&mask[1..]).for_each(|(byte, mask)| *byte ^= mask);
    let number = expand_number(&header[number_at..], *next_number);
    let len =
        key.open(number, &header, sealed, scratch).filter(|len| sealed.len() - len >= TAG_LEN)?;
    *next_number = (number + 1).max(*next_number);
    Some(len)
}

/// The number nearest to `expected` that ends in these bytes (RFC 9000, appendix A.3).
pub(super) fn expand_number(low: &[u8], expected: u64) -> u64 {
    let window = 1u64 << (8 * low.len());
    let candidate = expected & !(window - 1)
        | low.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    if candidate + window / 2 <= expected {
        candidate + window
    } else if candidate > expected + window / 2 && candidate >= window {
        candidate - window
    } else {
        candidate
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn expands_the_packet_number_of_rfc_9000() {
        assert_eq!(super::expand_number(&[0x9b, 0x32], 0xa82f_30ea + 1), 0xa82f_9b32);
    }
}
