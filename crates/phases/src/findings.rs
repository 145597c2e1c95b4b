//! What the protocols' readers have found out about a flow, on the way to its `Connection`.

use std::borrow::Cow;

use wiretoll_units::{Basis, BasisMap};

use crate::owner::Attachment;
use crate::{
    Application, CipherSuite, Connection, Handshake, KeyGroup, ProtocolVersion, Security,
    TransportKind,
};

#[derive(Default)]
pub(crate) struct Findings {
    pub transport: TransportKind,
    pub security: Security,
    pub version: Option<ProtocolVersion>,
    pub cipher_suite: Option<CipherSuite>,
    pub group: Option<KeyGroup>,
    pub sni: Option<String>,
    pub protocol: Option<Application>,
    pub resumed: Option<bool>,
    pub mutual: Option<bool>,
    pub handshake: Option<Handshake>,
    pub inner: Vec<Connection>,
    pub basis: BasisMap,
    pub attachment: Attachment,
    pub is_for_many: bool,
}

impl Findings {
    pub fn inferred(&mut self, fields: &[&'static str]) {
        self.basis.extend(fields.iter().map(|field| (Cow::Borrowed(*field), Basis::Inferred)));
    }
}
