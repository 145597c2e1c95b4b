//! What a TLS library is told, at either end.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wiretoll_phases::{Group, Side};
use wiretoll_study::{Protocol, Resume, Version};

use crate::pki::Identity;

/// The identity and the key of a `psk` trial.
pub const PSK_IDENTITY: &str = "device-0001";
pub const PSK_KEY: &[u8] = b"wiretoll-lab-psk";

/// What either end may send before the handshake is done: more than TCP's first window takes.
pub const EARLY_BYTES: usize = 16_384;

/// What a protocol runs over. TLS protects TCP, DTLS protects UDP, and QUIC has TLS within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Transport {
    Tcp,
    Udp,
    Quic,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TlsSetup {
    pub stack: String,
    pub version: Version,
    pub suite: u16,
    pub group: Option<String>,
    pub resume: Resume,
    pub uses_psk: bool,
    pub hello_retry: bool,
    /// For DTLS: the server gives each session an id (RFC 9146).
    pub connection_id: bool,
    pub protocol: Protocol,
    pub transport: Transport,
    /// The name by which TLS agrees on a protocol that needs it.
    pub alpn: Option<String>,
    /// For DTLS: the largest datagram.
    pub datagram_mtu: Option<u32>,
    /// For DTLS: the first timer, if not the library's own.
    pub first_timeout: Option<Duration>,
    /// A stranger's certificate, for a client that is to trust it alone.
    pub wrong_anchor: Option<String>,
    /// The curves of the certificates' keys, by their numbers as groups.
    pub certificate_curves: Vec<u16>,
    pub server_name: String,
    pub server: Option<Identity>,
    pub client: Option<Identity>,
}

impl TlsSetup {
    /// What a list of groups must hold besides the key exchange's, up to TLS 1.2.
    pub(super) fn curves(&self) -> Vec<String> {
        let names = self.certificate_curves.iter().map(|id| Group::name_of(*id).into_owned());
        names.filter(|name| Some(name) != self.group.as_ref()).collect()
    }

    /// The key exchange's group, if that is a finite field.
    pub(super) fn field_group(&self) -> Option<&str> {
        self.group.as_deref().filter(|group| group.contains("dh"))
    }

    /// For a library that lists only curves: the key exchange's, and then the certificates'.
    pub(super) fn all_curves(&self) -> Vec<String> {
        let mut curves = self.curves();
        if let Some(group) = &self.group
            && self.field_group().is_none()
        {
            curves.insert(0, group.clone());
        }
        curves
    }

    /// What a side proves itself with.
    pub(super) fn identity(&self, side: Side) -> Option<&Identity> {
        match side {
            Side::Client => self.client.as_ref(),
            Side::Server => self.server.as_ref(),
        }
    }
}
