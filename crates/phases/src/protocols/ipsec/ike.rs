//! An association's IKE messages: its handshake, its probes and its goodbye.

use wiretoll_capture::{Nanos, View};

use super::wire::IkeHeader;
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::protocols::datagram::Datagram;
use crate::time::SECOND;
use crate::{Dir, Handshake, IkeGroup, KeyGroup, Message, Phase, ProtocolVersion, Side};

/// The length of each list of earlier messages.
const REMEMBERED: usize = 16;
/// An end makes its key, and then the shared secret.
const OPERATIONS_PER_EXCHANGE: u32 = 2;

#[derive(Default)]
pub(super) struct Ike {
    initiator: Option<Dir>,
    version: Option<ProtocolVersion>,
    group: Option<IkeGroup>,
    handshake: Handshake,
    last_handshake: Option<Nanos>,
    /// Those that nothing has followed yet: either probes or the goodbye.
    trailing: Vec<Informational>,
    probe_lens: Vec<usize>,
    guessed_phases: bool,
}

struct Informational {
    dir: Dir,
    start: i64,
    len: usize,
    time: Nanos,
}

impl Ike {
    pub fn message(&mut self, datagram: Datagram, message: View, ledger: &mut Ledger) {
        let Some(header) = IkeHeader::of(message) else { return };
        let dir = datagram.dir;
        self.version =
            Some(if header.is_v2 { ProtocolVersion::Ike2 } else { ProtocolVersion::Ike1 });
        let initiator = *self.initiator.get_or_insert(if header.may_be_from_initiator() {
            dir
        } else {
            1 - dir
        });
        ledger.security(datagram.payload.len as u64);

        let Some(name) = header.handshake_name() else {
            return self.informational(datagram, ledger);
        };
        ledger.label(dir, datagram.start, Phase::Handshake);
        if header.starts_association() {
            self.said_goodbye(ledger);
        } else {
            self.were_probes();
        }
        if ledger.handshake_end.is_none() {
            self.last_handshake = Some(datagram.time);
        }
        let from = Side::of(dir, initiator);
        let is_first_handshake = ledger.handshake_end.is_none() || self.last_handshake.is_none();
        if is_first_handshake && self.handshake.has_room() {
            self.handshake.messages.push(Message::new(
                name,
                from,
                datagram.time,
                Some(message.len),
            ));
        }
        if let Some(group) = header.group() {
            if let Some(key) = group.key() {
                self.handshake.count(from, key.agreement(), Some(key), OPERATIONS_PER_EXCHANGE);
            }
            self.group = Some(group);
        }
    }

    /// ESP shows that the handshake is over, and that nobody has said goodbye.
    pub fn saw_esp(&mut self, ledger: &mut Ledger) {
        self.handshake.complete = true;
        ledger.handshake_end.get_or_insert(self.last_handshake.unwrap_or(ledger.first));
        self.were_probes();
    }

    fn informational(&mut self, datagram: Datagram, ledger: &mut Ledger) {
        let Datagram { dir, start, time, payload } = datagram;
        self.guessed_phases = true;
        let follows_a_pause = self.trailing.last().is_some_and(|last| time - last.time > SECOND);
        if follows_a_pause || self.trailing.len() >= REMEMBERED {
            self.were_probes();
        }
        self.trailing.push(Informational { dir, start, len: payload.len, time });
        ledger.label(dir, start, Phase::Idle);
    }

    fn were_probes(&mut self) {
        for probe in self.trailing.drain(..) {
            if !self.probe_lens.contains(&probe.len) && self.probe_lens.len() < REMEMBERED {
                self.probe_lens.push(probe.len);
            }
        }
    }

    /// The last informational messages delete the association, unless probes had their size.
    fn said_goodbye(&mut self, ledger: &mut Ledger) {
        for Informational { dir, start, len, .. } in self.trailing.drain(..) {
            if !self.probe_lens.contains(&len) {
                ledger.relabel(dir, start, start + len as i64, Phase::Close);
            }
        }
    }

    /// Returns the initiator's direction.
    pub fn finish(mut self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        self.said_goodbye(ledger);
        found.version = self.version;
        found.group = self.group.map(KeyGroup::Ike);
        if self.guessed_phases {
            found.inferred(&["phases"]);
        }
        if !self.handshake.messages.is_empty() {
            self.handshake.count_round_trips();
            self.handshake.signatures_hidden = true;
            found.resumed = Some(false);
            found.mutual = Some(true);
            found.handshake = Some(self.handshake);
            found.inferred(&["handshake.operations"]);
        }
        self.initiator
    }
}
