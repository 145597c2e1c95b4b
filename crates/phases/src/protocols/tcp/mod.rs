//! TCP: which phase each segment claims, and its payload in order for whoever reads it.

mod half;
mod reassembly;

use half::Half;
use wiretoll_capture::{Nanos, Packet, TcpHeader};

use super::chunk::Chunk;
use super::cleartext::{self, KEEP_ALIVE_LEN};
use super::tls::Stream;
use crate::findings::Findings;
use crate::ledger::{Claim, Connected, Ledger};
use crate::shared::Shared;
use crate::{Application, Dir, Doubt, Phase, Protocol, Security, TransportKind};

/// The most payload that a packet has on an Ethernet without jumbo frames.
const USUAL_MSS: usize = 1460;
/// Past this many bytes behind the holes of all flows, each further hole is given up at once.
const MAX_WAITING_IN_ALL: usize = 128 << 20;
/// With fewer bytes, an opening may have been one that we know.
const TELLING_OPENING: usize = 16;

pub(crate) struct Tcp {
    halves: [Half; 2],
    ports: [u16; 2],
    opener: Option<Dir>,
    reset: bool,
    stream: Stream,
    /// The cleartext protocol, if the first bytes of either direction named one.
    protocol: Option<Protocol>,
    saw_opening: bool,
}

impl Tcp {
    pub fn new(ports: [u16; 2]) -> Self {
        let stream = Stream::on_ports(ports);
        Self {
            halves: Default::default(),
            ports,
            opener: None,
            reset: false,
            stream,
            protocol: None,
            saw_opening: false,
        }
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.reset || self.halves.iter().all(|half| half.fin.is_some())
    }

    /// Whether a SYN belongs to a new connection on these ports.
    pub fn is_replaced_by(&self, dir: Dir, header: &TcpHeader) -> bool {
        let half = &self.halves[dir];
        let is_repeat = half.base.is_none_or(|base| base == header.seq.wrapping_add(1));
        match header.ack {
            None => !is_repeat || self.halves.iter().all(|half| half.fin.is_some()),
            // A server that keeps no state answers a repeated SYN with a fresh number.
            Some(ack) => !is_repeat && self.halves[1 - dir].base != Some(ack),
        }
    }

    #[inline]
    pub fn segment(
        &mut self,
        dir: Dir,
        packet: &Packet,
        header: &TcpHeader,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Phase {
        let time = packet.envelope.time;
        let len = packet.payload.len;
        if header.rst {
            self.reset = true;
            ledger.frame(dir, packet, Claim::Fixed(Phase::Close));
            return Phase::Close;
        }
        if header.syn {
            self.syn(dir, header, time);
        }
        let seq = header.seq.wrapping_add(header.syn.into());
        self.halves[dir].base.get_or_insert(seq);
        let start = self.halves[dir].offset(seq).unwrap_or(0);
        if self.answers_opening_probe(dir, header, ledger) {
            let prober = &mut self.halves[1 - dir];
            prober.base = header.ack;
            prober.acked = Some(0);
            prober.awaits_keep_alive_reply = true;
            ledger.reclaim_latest(Phase::Idle);
        }
        let acknowledged = header.ack.and_then(|ack| self.halves[1 - dir].offset(ack));
        let advances = acknowledged > self.halves[1 - dir].acked;
        if advances {
            self.halves[1 - dir].acked = acknowledged;
        }
        let is_openers_ack = self.opener == Some(dir) && !header.syn && header.ack.is_some();
        if ledger.connected.is_none() && is_openers_ack {
            self.connected(dir, time, ledger);
        }

        let claim = if self.is_keep_alive(dir, header, start, len, advances) {
            Claim::Fixed(Phase::Idle)
        } else if len > 0 {
            Claim::Payload { start, repeat: start < self.halves[dir].sent }
        } else {
            self.bare_claim(dir, header, acknowledged)
        };
        ledger.frame(dir, packet, claim);
        if header.fin {
            self.halves[dir].fin = Some(start + len as i64);
            ledger.closing(time);
        }
        match claim {
            // A bare first frame is no sign of data. If there is any, its burst will show it.
            Claim::Fixed(Phase::Data) if ledger.packets == [1, 0] => Phase::Idle,
            Claim::Fixed(phase) => {
                ledger.retransmitted(len as u64);
                phase
            }
            Claim::Acknowledges(offset) => ledger.phase_at(1 - dir, offset),
            Claim::Payload { .. } => {
                self.inspect(dir, packet, header, start, ledger);
                self.deliver(dir, packet, start, ledger, shared);
                ledger.phase_at(dir, start)
            }
        }
    }

    fn syn(&mut self, dir: Dir, header: &TcpHeader, time: Nanos) {
        let half = &mut self.halves[dir];
        if half.sent == 0 {
            half.base = Some(header.seq.wrapping_add(1));
        }
        half.syn = Some(time);
        half.mss = header.mss;
        self.opener.get_or_insert(if header.ack.is_some() { 1 - dir } else { dir });
        let peer = &mut self.halves[1 - dir];
        peer.base = peer.base.or(header.ack);
        self.stream.starts_here();
    }

    fn connected(&mut self, opener: Dir, time: Nanos, ledger: &mut Ledger) {
        ledger.connected = Some(Connected { time, by: opener });
        if let Some(syn) = self.halves[opener].syn
            && let Some(answer) = self.halves[1 - opener].syn
            && syn <= answer
            && answer <= time
        {
            let mut legs = [answer - syn; 2];
            legs[opener] = time - answer;
            ledger.legs = Some(legs);
        }
    }

    /// A capture that joins an idle connection starts with a probe, which only its answer reveals.
    #[inline]
    fn answers_opening_probe(&self, dir: Dir, header: &TcpHeader, ledger: &Ledger) -> bool {
        let prober = &self.halves[1 - dir];
        let is_second = dir == 1 && ledger.packets == [1, 0] && self.opener.is_none();
        is_second
            && prober.sent == 0
            && prober.fin.is_none()
            && header.ack.and_then(|ack| prober.offset(ack)) == Some(1)
    }

    /// A probe repeats the last acknowledged byte, or only its number (RFC 9293, section 3.8.4).
    #[inline]
    fn is_keep_alive(
        &mut self,
        dir: Dir,
        header: &TcpHeader,
        start: i64,
        len: usize,
        advances: bool,
    ) -> bool {
        let is_plain = len <= 1 && !header.syn && !header.fin;
        let half = &self.halves[dir];
        let is_probe = is_plain
            && half.fin.is_none()
            && start + 1 == half.acked.unwrap_or(half.sent)
            && start + 1 >= half.sent;
        // Both ends may probe at once, and each probe still gets its reply.
        if is_probe {
            self.halves[dir].awaits_keep_alive_reply = true;
            return true;
        }
        let is_awaited = std::mem::take(&mut self.halves[1 - dir].awaits_keep_alive_reply);
        is_awaited && is_plain && len == 0 && !advances
    }

    #[inline]
    fn bare_claim(&self, dir: Dir, header: &TcpHeader, acknowledged: Option<i64>) -> Claim {
        let peer = &self.halves[1 - dir];
        match acknowledged {
            _ if header.syn => Claim::Fixed(Phase::Connect),
            _ if header.fin => Claim::Fixed(Phase::Close),
            Some(end) if peer.fin.is_some_and(|fin| end > fin) => Claim::Fixed(Phase::Close),
            Some(0) if self.opener.is_some() => Claim::Fixed(Phase::Connect),
            Some(end) => Claim::Acknowledges(end - 1),
            // With one direction only, the first ACK after the SYN is the one that ends set-up.
            None if self.opener == Some(dir) && self.halves[dir].sent == 0 => {
                Claim::Fixed(Phase::Connect)
            }
            None if self.halves[dir].fin.is_some() => Claim::Fixed(Phase::Close),
            None => Claim::Fixed(Phase::Data),
        }
    }

    /// Looks for the capture's faults and for a cleartext protocol.
    #[inline]
    fn inspect(
        &mut self,
        dir: Dir,
        packet: &Packet,
        header: &TcpHeader,
        start: i64,
        ledger: &mut Ledger,
    ) {
        let payload = packet.payload;
        let mss = self.halves[1 - dir].mss.map_or(USUAL_MSS, usize::from);
        if packet.envelope.frames == 1 && payload.len > mss {
            ledger.doubts.raise(Doubt::Offload);
        }
        if self.halves[dir].remember(header, payload.len, packet.envelope.time) {
            ledger.doubts.raise(Doubt::Duplicates);
        }
        if start == 0 {
            self.saw_opening |= self.opener.is_some() && payload.captured.len() >= TELLING_OPENING;
            self.protocol = self.protocol.or_else(|| cleartext::by_opening(payload.captured));
        }
    }

    fn cleartext_protocol(&self) -> Option<Protocol> {
        self.protocol.or_else(|| {
            self.ports.iter().find_map(|port| cleartext::by_tcp_port(*port, self.saw_opening))
        })
    }

    #[inline]
    fn deliver(
        &mut self,
        dir: Dir,
        packet: &Packet,
        start: i64,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let payload = packet.payload;
        let is_ping = payload.len == KEEP_ALIVE_LEN
            && !self.stream.is_tls()
            && cleartext::is_keep_alive(self.cleartext_protocol(), payload.captured);
        if is_ping {
            ledger.relabel(dir, start, start + KEEP_ALIVE_LEN as i64, Phase::Idle);
        }
        let half = &mut self.halves[dir];
        half.sent = half.sent.max(start + payload.len as i64);
        let others = shared.waiting_bytes - half.reassembly.waiting_bytes;
        let repeated = half.reassembly.insert(
            start,
            payload,
            packet.envelope.time,
            half.acked,
            MAX_WAITING_IN_ALL.saturating_sub(others),
            &mut |chunk, time| self.stream.feed(dir, chunk, time, ledger, shared),
        );
        shared.waiting_bytes = others + half.reassembly.waiting_bytes;
        ledger.retransmitted(repeated);
    }

    pub fn flush(&mut self, ledger: &mut Ledger, shared: &mut Shared) {
        for half in &self.halves {
            shared.waiting_bytes -= half.reassembly.waiting_bytes;
        }
        // What waits behind holes is read in the order in which it was sent, as the ends saw it.
        while let Some(dir) = self.longest_waiting() {
            let repeated = self.halves[dir].reassembly.skip_hole(&mut |chunk: Chunk, time| {
                self.stream.feed(dir, chunk, time, ledger, shared);
            });
            ledger.retransmitted(repeated);
        }
        self.stream.flush(ledger, shared);
    }

    fn longest_waiting(&self) -> Option<Dir> {
        match self.halves.each_ref().map(|half| half.reassembly.waiting_since()) {
            [Some(first), Some(second)] if second < first => Some(1),
            [Some(_), _] => Some(0),
            [None, Some(_)] => Some(1),
            [None, None] => None,
        }
    }

    /// Returns the client's direction, if the packets show it.
    pub fn finish(&mut self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        let both_ways = ledger.packets.iter().all(|count| *count > 0);
        for half in &self.halves {
            let end = half.fin.or(half.acked.map(|acked| acked - 1));
            if both_ways && end.is_some_and(|end| end > half.sent) {
                ledger.doubts.raise(Doubt::LostSegments);
            }
        }
        if self.opener.is_none() {
            ledger.doubts.raise(Doubt::JoinedMidStream);
        }
        if !both_ways && (ledger.connected.is_some() || ledger.layers.application > 0) {
            ledger.doubts.raise(Doubt::OneDirection);
        }
        found.transport = TransportKind::Tcp;
        let protocol = self.cleartext_protocol();
        let client = self.stream.finish(self.opener, ledger, found);
        if found.security == Security::Unknown
            && let Some(protocol) = protocol
        {
            found.security = Security::None;
            found.protocol = Some(Application::Known(protocol));
        }
        client
    }
}
