//! What a handshake came to, as far as the capture shows it.

use super::session::{Flavour, Session};
use crate::findings::Findings;
use crate::{Application, CipherSuite, KeyGroup, ProtocolVersion, Security};

impl Session {
    pub fn describe(&mut self, found: &mut Findings) {
        found.security = match self.flavour {
            Flavour::Tls => Security::Tls,
            Flavour::Dtls => Security::Dtls,
            Flavour::Quic => Security::Quic,
        };
        let Some(client) = self.client else { return };
        self.described.complete = !self.finished.contains(&None);
        self.described.count_round_trips();
        found.resumed = self.resumed();
        self.describe_choice(found);
        self.describe_offer(found);
        found.group = self.tally.group.or_else(|| self.retried_group());
        found.protocol = self.alpn.take().map(Application::named);
        if self.mutual || self.finished[client].is_some() {
            found.mutual = Some(self.mutual);
        }
        found.handshake = Some(std::mem::take(&mut self.described));
        found.inferred(&["handshake.operations"]);
        if self.is_inferred {
            found.inferred(&["handshake.messages", "mutual"]);
        }
    }

    fn describe_choice(&mut self, found: &mut Findings) {
        let is_13 = self.is_13();
        let Some(choice) = self.choice.as_ref().or(self.retry.as_ref()) else { return };
        let was_cut_before_version = choice.version == 0;
        // TLS 1.3 calls itself 1.2 there, and only its suite or an extension tells them apart.
        let may_be_either = choice.suite.is_none()
            && matches!(
                ProtocolVersion::of_hello(choice.version),
                ProtocolVersion::Tls12 | ProtocolVersion::Dtls12
            );
        if was_cut_before_version || may_be_either {
            return;
        }
        // The version hides in an extension that a snap length may have cut off.
        let is_hidden_13 = is_13 && !choice.is_13();
        found.version = Some(match self.flavour {
            Flavour::Dtls if is_hidden_13 => ProtocolVersion::Dtls13,
            _ if is_hidden_13 => ProtocolVersion::Tls13,
            _ => ProtocolVersion::of_hello(choice.version),
        });
        found.cipher_suite = choice.suite.map(CipherSuite::Tls);
        if !is_13 {
            let is_issued = !choice.session_id.is_empty() || choice.ticket.is_some();
            self.described.session_issued.get_or_insert(is_issued);
        } else if !self.is_inferred && self.described.complete {
            self.described.session_issued.get_or_insert(false);
        }
    }

    fn describe_offer(&mut self, found: &mut Findings) {
        let Some(offer) = &mut self.offer else { return };
        // A client that speaks TLS 1.3 sends a session id that means nothing.
        let has_id = !offer.session_id.is_empty() && !offer.is_13();
        let has_session_key = offer.psk && !offer.psk_is_external;
        let offered =
            found.resumed == Some(true) || has_id || offer.has_ticket() || has_session_key;
        if offered || offer.is_whole {
            self.described.session_offered = Some(offered);
        }
        self.described.offered_13 = offer.is_13();
        found.sni = offer.sni.take();
    }

    fn retried_group(&self) -> Option<KeyGroup> {
        Some(KeyGroup::Named(self.retry.as_ref()?.shares.first()?.group))
    }

    fn resumed(&self) -> Option<bool> {
        let choice = self.choice.as_ref()?;
        let offer = self.offer.as_ref();
        if self.is_13() {
            if !choice.psk && !choice.is_whole {
                return None;
            }
            let is_external = offer.is_some_and(|offer| offer.psk_is_external);
            return Some(choice.psk && !is_external);
        }
        if self.is_full {
            return Some(false);
        }
        let echoes_id = offer.is_some_and(|offer| {
            !offer.session_id.is_empty() && offer.session_id == choice.session_id
        });
        if echoes_id {
            return Some(true);
        }
        if offer.is_some_and(|offer| !offer.has_ticket()) {
            return Some(false);
        }
        // That a ticket was accepted shows only when the server finishes without a key exchange.
        let server_finished = self.client.is_some_and(|client| self.finished[1 - client].is_some());
        if server_finished { Some(true) } else { None }
    }
}
