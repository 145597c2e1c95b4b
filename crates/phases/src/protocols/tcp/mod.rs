//! TCP: which phase each segment claims, and its payload in order for whoever reads it.

mod copies;
mod delivery;
mod half;
mod opening;
mod padding;
mod payload;
mod proxy;
mod reassembly;

use delivery::{EarlyReplies, Place};
use half::Half;
use payload::Payload;
use wiretoll_capture::{Packet, TcpHeader, View};

use super::tls::starts_client_hello;
use crate::findings::Findings;
use crate::ledger::{Claim, Ledger};
use crate::prefetch::prefetch;
use crate::shared::Shared;
use crate::{Dir, Doubt, Phase, TransportKind};

/// The most payload that a packet has on an Ethernet without jumbo frames.
const USUAL_MSS: usize = 1460;

pub(crate) struct Tcp {
    halves: [Half; 2],
    opener: Option<Dir>,
    reset: bool,
    early: EarlyReplies,
    payload: Payload,
}

impl Tcp {
    pub fn new(ports: [u16; 2]) -> Self {
        Self {
            halves: Default::default(),
            opener: None,
            reset: false,
            early: EarlyReplies::default(),
            payload: Payload::new(ports),
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        for half in &self.halves {
            prefetch(&half.sent);
            prefetch(&half.acked);
            prefetch(&half.fin);
            prefetch(&half.padding);
            prefetch(&half.reassembly);
            prefetch(&half.copies);
        }
        prefetch(&self.early);
        self.payload.stream.prefetch();
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.reset || self.halves.iter().all(|half| half.fin.is_some())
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
        self.halves[dir].copies.segment(packet, header);
        if !padding::is_padding(packet, header) {
            return self.unpadded_segment(dir, packet, header, ledger, shared);
        }
        let bare = Packet { payload: View::default(), ..*packet };
        let phase = self.unpadded_segment(dir, &bare, header, ledger, shared);
        let half = &mut self.halves[dir];
        half.padding = half.offset(header.seq).map(|at| at..at + packet.payload.len as i64);
        phase
    }

    #[inline]
    fn unpadded_segment(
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
            self.payload.stream.closes_at(time);
            ledger.frame(dir, packet, Claim::Fixed(Phase::Close));
            return Phase::Close;
        }
        if header.syn && !self.syn(dir, header, time) {
            ledger.frame(dir, packet, Claim::Fixed(Phase::Connect));
            return Phase::Connect;
        }
        let start = self.locate(dir, packet, header);
        if self.answers_opening_probe(dir, header, ledger) {
            let prober = &mut self.halves[1 - dir];
            prober.base = header.ack;
            prober.acked = Some(0);
            prober.awaits_keep_alive_reply = true;
            ledger.reclaim_latest(Phase::Idle);
        }
        let acknowledged = header.ack.and_then(|ack| self.halves[1 - dir].offset(ack));
        self.restore_zeros(dir, Some(start), ledger, shared);
        self.restore_zeros(1 - dir, acknowledged, ledger, shared);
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
            self.payload.stream.closes_at(time);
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
                let mss = self.halves[1 - dir].mss.map_or(USUAL_MSS, usize::from);
                if packet.envelope.frames == 1 && len > mss {
                    ledger.doubts.raise(Doubt::Offload);
                }
                let place = Place { dir, start, time, heard: acknowledged };
                self.deliver(place, packet.payload, ledger, shared);
                ledger.phase_at(dir, start)
            }
        }
    }

    /// The offset of a segment's payload.
    #[inline]
    fn locate(&mut self, dir: Dir, packet: &Packet, header: &TcpHeader) -> i64 {
        if !header.syn
            && let Some(ack) = header.ack
        {
            self.halves[dir].choose(header.seq);
            let peer = &mut self.halves[1 - dir];
            peer.choose(ack);
            // Without the SYNs, a hello shows where its answer starts.
            if peer.base.is_none() && starts_client_hello(packet.payload.captured) {
                peer.base = Some(ack);
            }
        }
        let seq = header.seq.wrapping_add(header.syn.into());
        self.halves[dir].base.get_or_insert(seq);
        self.halves[dir].offset(seq).unwrap_or(0)
    }

    /// What was taken as padding is payload after all, if either end counts on from its `end`.
    #[inline]
    fn restore_zeros(
        &mut self,
        dir: Dir,
        end: Option<i64>,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let half = &mut self.halves[dir];
        let sent = half.sent;
        let Some(zeros) = half.padding.take_if(|it| it.start == sent && Some(it.end) == end) else {
            return;
        };
        let len = ((zeros.end - zeros.start) as u64).min(ledger.layers.link);
        ledger.layers.link -= len;
        ledger.layers.application += len;
        let place = Place { dir, start: zeros.start, time: ledger.last, heard: None };
        self.deliver(place, View::whole(&padding::ZEROS[..len as usize]), ledger, shared);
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

    /// Returns the client's direction, if the packets show it.
    pub fn finish(&mut self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        let both_ways = ledger.packets.iter().all(|count| *count > 0);
        for half in &self.halves {
            let end = half.fin.or(half.acked.map(|acked| acked - 1));
            if both_ways && end.is_some_and(|end| end > half.sent) {
                ledger.doubts.raise(Doubt::LostSegments);
            }
            if half.copies.shows_duplicates() {
                ledger.doubts.raise(Doubt::Duplicates);
            }
        }
        if self.opener.is_none() {
            ledger.doubts.raise(Doubt::JoinedMidStream);
        }
        if !both_ways && (ledger.connected.is_some() || ledger.layers.application > 0) {
            ledger.doubts.raise(Doubt::OneDirection);
        }
        found.transport = TransportKind::Tcp;
        self.retime_resent_syn(ledger);
        self.payload.finish(self.opener, ledger, found)
    }
}
