//! IKE and the ESP that follows it, as one connection.

use foldhash::HashMap;
use wiretoll_capture::{Cursor, Envelope, Nanos, Packet, Transport, View};

use super::Datagram;
use super::esp::{EspKeys, Opener};
use crate::findings::Findings;
use crate::flow::Shared;
use crate::ledger::Ledger;
use crate::{
    Analyser, CipherSuite, Connection, Dir, Doubt, EspSuite, Handshake, IkeGroup, Key, KeyGroup,
    Message, Operation, Phase, ProtocolVersion, Security, Side, TransportKind,
};

const IKE_PORT: u16 = 500;
const NAT_PORT: u16 = 4500;
const IKE_HEADER_LEN: usize = 28;
const MAX_NESTING: u8 = 2;
const MAX_ASSOCIATIONS: usize = 256;
const MAX_INNER: usize = 100_000;

/// The IKE message in a packet, without the four zero bytes that tell it from ESP.
#[inline]
fn ike_message<'a>(packet: &Packet<'a>) -> Option<View<'a>> {
    let uses = |port| packet.source.port == port || packet.destination.port == port;
    let message = match packet.transport {
        Transport::Udp if uses(NAT_PORT) && packet.payload.captured.starts_with(&[0; 4]) => {
            packet.payload.skip(4)?
        }
        Transport::Udp if uses(IKE_PORT) => packet.payload,
        _ => return None,
    };
    (matches!(message.captured.get(17)?, 0x10 | 0x20)
        && message.skip(24)?.cursor().u32()? as usize == message.len)
        .then_some(message)
}

#[inline]
pub(crate) fn ike_initiator(packet: &Packet) -> Option<u64> {
    ike_message(packet)?.cursor().u64()
}

pub(super) fn is_esp(packet: &Packet) -> bool {
    let on_nat_port = packet.source.port == NAT_PORT || packet.destination.port == NAT_PORT;
    match packet.transport {
        Transport::Esp => true,
        Transport::Udp => {
            on_nat_port
                && packet.payload.len >= 24
                && packet.payload.len.is_multiple_of(4)
                && !packet.payload.captured.starts_with(&[0; 4])
        }
        _ => false,
    }
}

#[derive(Default)]
pub(crate) struct Ipsec {
    initiator: Option<Dir>,
    version: Option<ProtocolVersion>,
    group: Option<IkeGroup>,
    handshake: Handshake,
    last_handshake: Option<Nanos>,
    /// A digest of the last few IKE messages, to know one that is sent again.
    recent: Vec<u64>,
    /// Informational messages that nothing has followed yet: either probes or the goodbye.
    trailing: Vec<(Dir, i64, usize, Nanos)>,
    probe_lens: Vec<usize>,
    saw_bare_esp: bool,
    openers: HashMap<(Dir, u32), Option<Opener>>,
    cipher: Option<EspSuite>,
    inside: Option<Box<Analyser>>,
    inner: Vec<Connection>,
    /// ESP packets that could not be opened, their bytes, and a bit for each length modulo 16.
    sealed: (u64, u64, u16),
    guessed_phases: bool,
}

impl Ipsec {
    pub fn recognises(packet: &Packet, keys: &EspKeys) -> bool {
        let is_keep_alive = packet.payload.captured == [0xff]
            && (packet.source.port == NAT_PORT || packet.destination.port == NAT_PORT);
        is_esp(packet)
            || ike_message(packet).is_some()
            || is_keep_alive
            || packet.payload.cursor().u32().is_some_and(|spi| keys.names_spi(spi))
    }

    pub(super) fn datagram(
        &mut self,
        datagram: Datagram,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        if let Some(message) = ike_message(packet) {
            return self.ike(datagram, message, ledger);
        }
        if datagram.payload.len < IKE_HEADER_LEN / 2 {
            ledger.label(datagram.dir, datagram.start, Phase::Idle);
            return ledger.security(datagram.payload.len as u64);
        }
        self.saw_bare_esp |= matches!(packet.transport, Transport::Esp);
        self.handshake.complete = true;
        ledger.handshake_end.get_or_insert(self.last_handshake.unwrap_or(ledger.first));
        self.were_probes();
        if self.open(datagram.dir, packet, ledger, shared).is_none() {
            let len = datagram.payload.len;
            self.sealed =
                (self.sealed.0 + 1, self.sealed.1 + len as u64, self.sealed.2 | 1 << (len % 16));
        }
    }

    fn ike(&mut self, datagram: Datagram, message: View, ledger: &mut Ledger) {
        use std::hash::BuildHasher;
        let (dir, len) = (datagram.dir, datagram.payload.len);
        let [.., first_payload, version, exchange, flags] =
            *message.captured.first_chunk::<20>().unwrap_or(&[0; 20]);
        let is_v2 = version == 0x20;
        self.version = Some(if is_v2 { ProtocolVersion::Ike2 } else { ProtocolVersion::Ike1 });
        let from_initiator = if is_v2 { flags & 0x08 != 0 } else { true };
        let initiator = *self.initiator.get_or_insert(if from_initiator { dir } else { 1 - dir });

        let digest = foldhash::quality::FixedState::default().hash_one(message.captured);
        let is_repeat = self.recent.contains(&digest);
        self.recent.insert(0, digest);
        self.recent.truncate(16);
        if is_repeat {
            ledger.retransmitted(len as u64)
        } else {
            ledger.security(len as u64)
        }

        let name = match exchange {
            2 => "MainMode",
            4 => "AggressiveMode",
            6 => "Transaction",
            32 => "QuickMode",
            34 => "IKE_SA_INIT",
            35 => "IKE_AUTH",
            36 => "CREATE_CHILD_SA",
            38 => "IKE_SESSION_RESUME",
            43 => "IKE_INTERMEDIATE",
            _ => return self.informational(datagram, ledger),
        };
        ledger.label(dir, datagram.start, Phase::Handshake);
        if message.captured.get(8..16) == Some(&[0; 8]) {
            self.said_goodbye(ledger);
        } else {
            self.were_probes();
        }
        if ledger.handshake_end.is_none() {
            self.last_handshake = Some(datagram.time);
        }
        if is_repeat {
            return;
        }
        let from = if dir == initiator { Side::Client } else { Side::Server };
        if (ledger.handshake_end.is_none() || self.last_handshake.is_none())
            && self.handshake.messages.len() < 64
        {
            self.handshake.messages.push(Message::new(
                name,
                from,
                datagram.time,
                Some(message.len),
            ));
        }
        let is_encrypted = !is_v2 && flags & 1 != 0;
        if !is_encrypted && let Some(group) = key_exchange(message.captured, first_payload, is_v2) {
            if let Some(key) = group.key() {
                let operation = if matches!(key, Key::Dh(_)) {
                    Operation::Modexp
                } else {
                    Operation::ScalarMult
                };
                self.handshake.count(from, operation, Some(key), 2);
            }
            self.group = Some(group);
        }
    }

    fn informational(&mut self, datagram: Datagram, ledger: &mut Ledger) {
        self.guessed_phases = true;
        if self.trailing.last().is_some_and(|last| datagram.time - last.3 > 1_000_000_000)
            || self.trailing.len() >= 16
        {
            self.were_probes();
        }
        self.trailing.push((datagram.dir, datagram.start, datagram.payload.len, datagram.time));
        ledger.label(datagram.dir, datagram.start, Phase::Idle);
    }

    fn were_probes(&mut self) {
        for (_, _, len, _) in self.trailing.drain(..) {
            if !self.probe_lens.contains(&len) && self.probe_lens.len() < 16 {
                self.probe_lens.push(len);
            }
        }
    }

    /// The last informational messages delete the association, unless probes had their size.
    fn said_goodbye(&mut self, ledger: &mut Ledger) {
        for (dir, start, len, _) in
            self.trailing.drain(..).filter(|message| !self.probe_lens.contains(&message.2))
        {
            ledger.relabel(dir, start, start + len as i64, Phase::Close);
        }
    }

    /// Decrypts an ESP packet, enters its layers, and hands its content to the inner analyser.
    fn open(
        &mut self,
        dir: Dir,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Option<()> {
        if shared.keys.esp.is_empty() || shared.depth >= MAX_NESTING || !packet.payload.is_whole() {
            return None;
        }
        let (bytes, spi) = (packet.payload.captured, packet.payload.cursor().u32()?);
        if self.openers.len() >= MAX_ASSOCIATIONS {
            self.openers.clear();
        }
        let opener = self.openers.entry((dir, spi)).or_insert_with(|| {
            let mut candidates =
                shared.keys.esp.openers(spi, packet.destination.address).peekable();
            let doubt =
                if candidates.peek().is_some() { Doubt::KeysWrong } else { Doubt::KeysMissing };
            let found = candidates
                .find_map(|mut opener| opener.open(bytes, &mut shared.scratch).map(|_| opener));
            found.or_else(|| {
                ledger.doubts.raise(doubt);
                None
            })
        });
        let opener = opener.as_mut()?;
        let (protocol, len) = opener.open(bytes, &mut shared.scratch)?;
        self.cipher.get_or_insert(opener.suite);

        // Everything that the unprotected packet would not have had is security.
        let outer = packet.envelope;
        let ip_header = (outer.ip_bytes / outer.frames.max(1)).min(ledger.layers.ip as u32);
        let kept_header = if matches!(protocol, 4 | 41) { 0 } else { ip_header };
        let encapsulation = u64::from(packet.transport_bytes).min(ledger.layers.transport);
        ledger.layers.ip -= u64::from(ip_header - kept_header);
        ledger.layers.transport -= encapsulation;
        ledger.layers.application += u64::from(ip_header - kept_header) + encapsulation;
        ledger.security(
            (bytes.len() - len) as u64 + u64::from(ip_header - kept_header) + encapsulation,
        );

        let envelope = Envelope {
            frames: 1,
            bytes: len as u32 + kept_header,
            ip_bytes: kept_header,
            link_source: 0,
            ..outer
        };
        let inside = self.inside.get_or_insert_with(|| Box::new(Analyser::inside(shared)));
        let hosts = (packet.source.address, packet.destination.address);
        inside.tunnelled(
            envelope,
            hosts,
            protocol,
            View::whole(&shared.scratch[..len]),
            &mut |inner| {
                let ip =
                    inner.envelope.ip_bytes.saturating_sub(kept_header * inner.envelope.frames);
                let link = inner.envelope.bytes.saturating_sub(
                    inner.envelope.ip_bytes + inner.transport_bytes + inner.payload.len as u32,
                );
                ledger.layers.ip += ledger.explain(ip.into());
                ledger.layers.link += ledger.explain(link.into());
                ledger.transport(inner.transport_bytes.into());
            },
        );
        self.inner.extend(
            inside.take_ended().filter_map(|ended| crate::Describer::default().describe(ended)),
        );
        if self.inner.len() > MAX_INNER {
            self.inner.truncate(MAX_INNER);
            ledger.doubts.raise(Doubt::Evicted);
        }
        Some(())
    }

    pub fn finish(mut self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        self.said_goodbye(ledger);
        found.security = Security::Ipsec;
        if self.saw_bare_esp {
            found.transport = TransportKind::Esp;
        }
        found.version = self.version;
        found.cipher_suite = self.cipher.map(CipherSuite::Esp);
        found.group = self.group.map(KeyGroup::Ike);
        let (packets, bytes, lengths) = self.sealed;
        if packets > 0 {
            ledger.security((packets * likely_overhead(lengths)).min(bytes));
            found.inferred(&["layers.security", "layers.application"]);
        }
        if self.guessed_phases {
            found.inferred(&["phases"]);
        }
        if let Some(inside) = self.inside {
            inside.finish(|inner| self.inner.push(inner));
        }
        found.inner = self.inner;
        if !self.handshake.messages.is_empty() {
            self.handshake.count_round_trips();
            self.handshake.signatures_hidden = true;
            (found.resumed, found.mutual) = (Some(false), Some(true));
            found.handshake = Some(self.handshake);
            found.inferred(&["handshake.operations"]);
        }
        self.initiator
    }
}

/// ESP's header, IV, trailer, ICV and mean padding, from how the packets' lengths align.
fn likely_overhead(lengths: u16) -> u64 {
    const AES_CBC_SHA1: u64 = 38 + 8;
    const AES_CBC_SHA256: u64 = 42 + 8;
    const TRIPLE_DES: u64 = 30 + 4;
    const AES_GCM: u64 = 34 + 2;
    match lengths {
        0x0010 => AES_CBC_SHA1,
        0x0100 => AES_CBC_SHA256,
        0x1000 | 0x1010 => TRIPLE_DES,
        _ => AES_GCM,
    }
}

/// The group of the message's key exchange payload. IKEv1 shows only the value's length.
fn key_exchange(message: &[u8], first_payload: u8, is_v2: bool) -> Option<IkeGroup> {
    let (mut payloads, mut kind) = (Cursor(message.get(IKE_HEADER_LEN..)?), first_payload);
    let mut body = loop {
        let (next, _, len) = (payloads.u8()?, payloads.u8()?, payloads.u16()?);
        let body = Cursor(payloads.take(usize::from(len).checked_sub(4)?)?);
        match kind {
            4 | 34 => break body,
            0 | 46 | 53 => return None,
            _ => kind = next,
        }
    };
    let number = if is_v2 { body.u32()? >> 16 } else { 0 };
    match (number, body.0.len()) {
        (19, _) | (0, 64) => Some(IkeGroup::Ecp256),
        (20, _) => Some(IkeGroup::Ecp384),
        (21, _) | (0, 132) => Some(IkeGroup::Ecp521),
        (31, _) | (0, 32) => Some(IkeGroup::Curve25519),
        (32, _) => Some(IkeGroup::Curve448),
        (0..=2 | 5 | 14..=18, len @ 128..=1024) => Some(IkeGroup::Modp(len as u16 * 8)),
        (0, _) => None,
        (number, _) => Some(IkeGroup::Unknown(number)),
    }
}
