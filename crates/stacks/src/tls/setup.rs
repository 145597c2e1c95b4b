//! What a TLS library is told, at either end.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wiretoll_phases::{Group, Key, Security, Side};
use wiretoll_study::{Credential, Params, Protocol, Resume, Version};

use crate::hosts::SERVER_NAME;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TlsSetup {
    pub stack: String,
    pub version: Version,
    pub suite: u16,
    pub group: Option<String>,
    pub resume: Resume,
    pub uses_psk: bool,
    pub hello_retry: bool,
    pub protocol: Protocol,
    /// For DTLS: the largest datagram.
    pub datagram_mtu: Option<u32>,
    /// The curves of the certificates' keys, by their numbers as groups.
    pub certificate_curves: Vec<u16>,
    pub server_name: String,
    pub server: Option<Identity>,
    pub client: Option<Identity>,
}

impl TlsSetup {
    /// `None` for a trial without TLS.
    pub fn without_certificates(params: &Params) -> Option<Self> {
        let keys = [&params.certificate, &params.issuer].into_iter().flatten();
        let curves = keys.flat_map(|credential| match credential {
            Credential::Key(Key::Curve(id)) => vec![*id],
            // The file is not read yet, and these are the curves that CAs issue for.
            Credential::File(_) => vec![23, 24],
            _ => Vec::new(),
        });
        let curves = curves.chain([23, 24].into_iter().filter(|_| params.url.is_some()));
        Some(Self {
            hello_retry: params.hello_retry == Some(true),
            protocol: params.protocol.unwrap_or_default(),
            datagram_mtu: (params.security == Security::Dtls)
                .then(|| params.mtu.saturating_sub(28).max(256)),
            stack: params.stack.clone().unwrap_or_default(),
            version: params.version?,
            suite: params.suite()?.id,
            group: params.group.clone(),
            resume: params.resume.unwrap_or_default(),
            uses_psk: params.certificate == Some(Credential::Psk),
            certificate_curves: curves.collect::<BTreeSet<_>>().into_iter().collect(),
            server_name: SERVER_NAME.into(),
            server: None,
            client: None,
        })
    }

    /// What a list of groups must hold besides the key exchange's, up to TLS 1.2.
    pub fn curves(&self) -> impl Iterator<Item = String> {
        self.certificate_curves
            .iter()
            .map(|id| Group::name_of(*id).into_owned())
            .filter(|name| Some(name) != self.group.as_ref())
    }

    /// The name by which TLS agrees on a protocol that needs it.
    pub fn alpn(&self) -> Option<&'static [u8]> {
        match self.protocol {
            Protocol::Http2 => Some(b"h2"),
            Protocol::Http3 => Some(b"h3"),
            _ => None,
        }
    }

    /// A side's own identity, and the one that it checks.
    pub fn identities(&self, side: Side) -> (Option<&Identity>, Option<&Identity>) {
        let (client, server) = (self.client.as_ref(), self.server.as_ref());
        if side == Side::Client { (client, server) } else { (server, client) }
    }
}

/// All in PEM.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub key: String,
    /// What is sent, leaf first.
    pub chain: String,
    /// What the other end trusts.
    pub anchor: String,
}
