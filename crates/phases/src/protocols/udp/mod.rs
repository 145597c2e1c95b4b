//! Datagram flows. One stays plain until a datagram shows a security protocol, as DTLS does after
//! STUN.

mod keep_alives;
mod plain;
mod repeats;
mod round_trip;

use keep_alives::{Stun, is_filler};
use plain::Plain;
use repeats::{Cause, Repeat, Repeats};
use round_trip::RoundTrip;
use wiretoll_capture::{Nanos, Packet, Transport};

use super::coap::EXCHANGE_LIFETIME;
use super::datagram::{Datagram, Reader, Recogniser};
use super::{dtls, ipsec, oscore, quic, wireguard};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Dir, Doubt, Keys, Phase, TransportKind};

/// The security protocols that a datagram's content shows, on any port. The first that recognises
/// a packet gets its flow.
const PROTOCOLS: &[Recogniser] =
    &[ipsec::recognise, dtls::recognise, quic::recognise, wireguard::recognise];

/// Those whose marks are fainter. Among millions of encrypted datagrams, one would have them by
/// chance, so they only count in a flow's opening.
const FAINT_PROTOCOLS: &[Recogniser] = &[oscore::recognise, dtls::recognise_unified];
const OPENING_FRAMES: u64 = 64;

/// Those that are taken from their port, if the content speaks for nothing else.
const PORT_PROTOCOLS: &[Recogniser] = &[ipsec::recognise_by_port, dtls::recognise_by_port];

#[derive(Default)]
pub(crate) struct Datagrams {
    secured: Option<Box<dyn Reader>>,
    /// Reads the flow until it is secured.
    plain: Plain,
    stun: Stun,
    repeats: Repeats,
    round_trip: RoundTrip,
    /// The payload of the frames that the capture shows a second time, if it has any.
    mirrored_bytes: Option<u64>,
    has_fillers: bool,
}

impl Datagrams {
    pub fn is_secured(&self) -> bool {
        self.secured.is_some()
    }

    pub fn is_replaced_by(&self, packet: &Packet) -> bool {
        self.secured.as_ref().is_some_and(|reader| reader.is_replaced_by(packet.payload.captured))
    }

    pub fn has_other_id(&self, dir: Dir, packet: &Packet) -> bool {
        let payload = packet.payload.captured;
        self.secured.as_ref().is_some_and(|reader| reader.has_other_id(dir, payload))
    }

    pub fn may_move_with(&self, packet: &Packet) -> bool {
        self.secured.as_ref().is_some_and(|reader| reader.may_move_with(packet.payload))
    }

    pub fn is_closed(&self) -> bool {
        self.secured.as_ref().is_some_and(|reader| reader.is_closed())
    }

    pub fn leaves_copies(&self) -> bool {
        self.secured.as_ref().is_some_and(|reader| reader.leaves_copies())
    }

    pub fn datagram(
        &mut self,
        dir: Dir,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Phase {
        let mut is_resend = true;
        let repeat = self.repeats.note(dir, packet, ledger.next_offset(dir));
        let start = match repeat {
            Some(Repeat { cause: Cause::Mirror, start }) => {
                ledger.repeated_datagram(dir, packet, start);
                *self.mirrored_bytes.get_or_insert(0) += packet.payload.len as u64;
                return ledger.phase_at(dir, start);
            }
            Some(Repeat { cause: Cause::Sender { after }, start })
                if self.is_resend(packet, after) =>
            {
                ledger.repeated_datagram(dir, packet, start);
                ledger.retransmitted(packet.payload.len as u64);
                start
            }
            _ => {
                let start = ledger.datagram(dir, packet);
                let datagram =
                    Datagram { dir, start, time: packet.envelope.time, payload: packet.payload };
                if let Some(Repeat { cause: Cause::Sender { after }, .. }) = repeat {
                    self.plain.note_repeat(packet.payload, after);
                }
                let retransmitted = ledger.layers.retransmitted;
                self.read(datagram, packet, ledger, shared);
                let repeated = ledger.layers.retransmitted - retransmitted;
                is_resend = repeated > 0;
                if is_resend && repeated == packet.payload.len as u64 {
                    ledger.mark_latest_as_repeat();
                }
                start
            }
        };
        if !self.round_trip.is_settled() {
            self.time_round_trip(dir, packet.envelope.time, is_resend, ledger);
        }
        ledger.phase_at(dir, start)
    }

    /// Whether a datagram that is the same as one `after` ago is that message again. It is where
    /// each message has a number or a nonce of its own.
    fn is_resend(&self, packet: &Packet, after: Nanos) -> bool {
        if is_filler(packet.payload) {
            false
        } else if self.is_secured() {
            after <= EXCHANGE_LIFETIME
        } else {
            self.plain.resends_within().is_some_and(|longest| after <= longest)
        }
    }

    fn read(
        &mut self,
        datagram: Datagram,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let is_opening = ledger.packets[0] + ledger.packets[1] <= OPENING_FRAMES;
        if self.secured.is_none() {
            self.secured = self.recognise(packet, is_opening, &shared.keys);
        }
        if is_filler(datagram.payload) {
            self.has_fillers = true;
            ledger.label(datagram.dir, datagram.start, Phase::Idle);
            if self.secured.as_ref().is_some_and(|reader| reader.owns_fillers()) {
                ledger.security(datagram.payload.len as u64);
            }
            return;
        }
        let is_stun = self.stun.read(datagram, ledger);
        match &mut self.secured {
            Some(_) if is_stun => {}
            Some(reader) => reader.datagram(datagram, packet, ledger, shared),
            None => self.plain.datagram(datagram, packet, is_opening, ledger),
        }
    }

    fn recognise(&self, packet: &Packet, is_opening: bool, keys: &Keys) -> Option<Box<dyn Reader>> {
        if matches!(packet.transport, Transport::Esp) {
            return ipsec::recognise(packet, keys);
        }
        let first_of = |list: &[Recogniser]| list.iter().find_map(|each| each(packet, keys));
        if let Some(reader) = first_of(PROTOCOLS) {
            return Some(reader);
        }
        if (is_opening || self.plain.is_coap())
            && let Some(reader) = first_of(FAINT_PROTOCOLS)
        {
            return Some(reader);
        }
        let reader = first_of(PORT_PROTOCOLS)?;
        if self.plain.understands(packet) { None } else { Some(reader) }
    }

    fn time_round_trip(&mut self, dir: Dir, time: Nanos, is_resend: bool, ledger: &mut Ledger) {
        if self.secured.as_ref().is_some_and(|reader| reader.times_round_trip()) {
            return;
        }
        if let Some(round_trip) = self.round_trip.datagram(dir, time, is_resend) {
            ledger.set_round_trip(dir, round_trip);
        }
    }

    /// Reads what still waits for a datagram that never came.
    pub fn flush(&mut self, shared: &mut Shared) {
        if let Some(reader) = &mut self.secured {
            reader.flush(shared);
        }
    }

    /// Returns the client's direction, if a handshake shows it.
    pub fn finish(self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        found.transport = TransportKind::Udp;
        if ledger.legs.is_some() {
            // The first reply also holds the server's time to think.
            found.inferred(&["rtt_s"]);
        }
        let numbers_its_messages = self.is_secured() || self.plain.resends_within().is_some();
        if let Some(bytes) = self.mirrored_bytes
            && (numbers_its_messages || !self.repeats.is_monotonous())
        {
            ledger.retransmitted(bytes);
            ledger.doubts.raise(Doubt::Duplicates);
        }
        ledger.retransmitted(self.plain.early_resends());
        if self.stun.has_guessed() {
            found.inferred(&["phases"]);
        }
        if let Some(reader) = self.secured {
            return reader.finish(ledger, found);
        }
        self.plain.finish(found);
        // To a protocol that we do not know, one byte may be a message.
        if self.has_fillers && found.protocol.is_none() {
            found.inferred(&["phases"]);
        }
        None
    }
}
