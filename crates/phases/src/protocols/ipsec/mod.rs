//! IKE and the ESP that follows it, as one connection.

mod copies;
mod esp;
mod ike;
mod wire;

pub(crate) use copies::CopyWatch;
use esp::Esp;
use ike::Ike;
pub(crate) use wire::ike_initiator;
use wire::{ike_message, is_esp, is_nat_keep_alive};
use wiretoll_capture::{Packet, Transport};

use super::datagram::{Datagram, Reader};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Dir, Keys, Phase, Security};

/// Anything shorter is taken for a keep-alive.
const SHORTEST_ESP: usize = 14;

pub(super) fn recognise(packet: &Packet, keys: &Keys) -> Option<Box<dyn Reader>> {
    let is_ipsec = matches!(packet.transport, Transport::Esp)
        || ike_message(packet).is_some()
        || packet.payload.cursor().u32().is_some_and(|spi| keys.esp.names_spi(spi));
    if is_ipsec { Some(Box::new(Ipsec::default())) } else { None }
}

/// Inside UDP, ESP has no mark of its own.
pub(super) fn recognise_by_port(packet: &Packet, _: &Keys) -> Option<Box<dyn Reader>> {
    let is_ipsec = is_esp(packet) || is_nat_keep_alive(packet);
    if is_ipsec { Some(Box::new(Ipsec::default())) } else { None }
}

#[derive(Default)]
struct Ipsec {
    ike: Ike,
    esp: Esp,
}

impl Reader for Ipsec {
    fn datagram(
        &mut self,
        datagram: Datagram,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        if let Some(message) = ike_message(packet) {
            self.ike.message(datagram, message, ledger);
        } else if datagram.payload.len < SHORTEST_ESP {
            ledger.label(datagram.dir, datagram.start, Phase::Idle);
            ledger.security(datagram.payload.len as u64);
        } else {
            self.ike.saw_esp(ledger);
            self.esp.packet(datagram.dir, packet, ledger, shared);
        }
    }

    fn finish(self: Box<Self>, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        found.security = Security::Ipsec;
        self.esp.finish(ledger, found);
        self.ike.finish(ledger, found)
    }

    fn owns_fillers(&self) -> bool {
        true
    }

    fn leaves_copies(&self) -> bool {
        true
    }
}
