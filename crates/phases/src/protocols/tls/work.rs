//! The public-key operations that each handshake message asks of its sender and its receiver.

use wiretoll_capture::Cursor;

use super::hello::Share;
use crate::{
    Authentication, Certificate, Exchange, Group, Handshake, Key, KeyGroup, Operation, PerSide,
    Side, Signing, Suite,
};

/// Every prime of RFC 7919 starts like this.
const FFDHE_PREFIX: [u8; 12] =
    [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xad, 0xf8, 0x54, 0x58];
const UNKNOWN_SIZE: u16 = 0;

#[derive(Default)]
pub(super) struct Tally {
    pub group: Option<KeyGroup>,
    ephemeral: Option<Key>,
    leaf: PerSide<Option<Key>>,
}

impl Tally {
    /// A client makes a key pair for every share that it offers, used or not.
    pub fn client_shares(shares: &[Share], out: &mut Handshake) {
        for share in shares {
            let Some(group) = Group::by_id(share.group) else { continue };
            if let Some(key) = group.classical
                && !share.is_reused
            {
                out.count(Side::Client, key.agreement(), Some(key), 1);
            }
            if group.kem.is_some() {
                out.count(Side::Client, Operation::MlkemKeygen, group.kem, 1);
            }
        }
    }

    pub fn server_share(&mut self, id: u16, out: &mut Handshake) {
        self.group = Some(KeyGroup::Named(id));
        let Some(group) = Group::by_id(id) else { return };
        if let Some(key) = group.classical {
            out.count(Side::Server, key.agreement(), Some(key), 2);
            out.count(Side::Client, key.agreement(), Some(key), 1);
        }
        if group.kem.is_some() {
            out.count(Side::Server, Operation::MlkemEncapsulate, group.kem, 1);
            out.count(Side::Client, Operation::MlkemDecapsulate, group.kem, 1);
        }
    }

    /// The receiver checks each certificate's signature, but for a root, which it trusts or not.
    pub fn certificates(&mut self, from: Side, chain: Vec<Certificate>, out: &mut Handshake) {
        self.leaf[from] = chain.first().and_then(|leaf| leaf.key);
        for certificate in chain.iter().filter(|certificate| !certificate.self_signed) {
            match certificate.signed_with.and_then(Key::signing) {
                Some(signing) => {
                    out.count(from.other(), signing.verify, certificate.signed_with, 1)
                }
                None => out.signatures_hidden = true,
            }
        }
        out.certificates.extend(chain);
    }

    pub fn server_key_exchange(&mut self, body: &[u8], suite: Option<&Suite>, out: &mut Handshake) {
        let Some(suite) = suite.filter(|suite| suite.has_forward_secrecy()) else { return };
        let mut body = Cursor(body);
        if suite.authentication == Authentication::Psk {
            let _identity_hint = body.vec16();
        }
        if suite.exchange == Exchange::Ecdhe {
            const NAMED_CURVE: u8 = 3;
            let is_named = body.u8() == Some(NAMED_CURVE);
            self.ephemeral = if is_named { body.u16().map(Key::Curve) } else { None };
            self.group = self.ephemeral.map(KeyGroup::of_key);
            out.count(Side::Server, Operation::ScalarMult, self.ephemeral, 1);
        } else {
            let bits = body.u16().and_then(|len| len.checked_mul(8));
            self.ephemeral = bits.map(Key::Dh);
            self.group = if body.rest().starts_with(&FFDHE_PREFIX) {
                bits.map(KeyGroup::Ffdhe)
            } else {
                self.ephemeral.map(KeyGroup::OfKey)
            };
            out.count(Side::Server, Operation::Modexp, self.ephemeral, 1);
        }
        let by_suite = match suite.authentication {
            Authentication::Rsa => Key::Rsa(UNKNOWN_SIZE),
            Authentication::Dss => Key::Dsa(UNKNOWN_SIZE),
            Authentication::Ecdsa => Key::P256,
            _ => return,
        };
        self.signature(Side::Server, Some(by_suite), out);
    }

    pub fn client_key_exchange(&mut self, len: usize, suite: Option<&Suite>, out: &mut Handshake) {
        let Some(suite) = suite else { return };
        let (operation, key) = match suite.exchange {
            Exchange::Rsa => {
                out.count(Side::Client, Operation::RsaPublic, self.leaf.server, 1);
                return out.count(Side::Server, Operation::RsaPrivate, self.leaf.server, 1);
            }
            Exchange::Dhe => (Operation::Modexp, self.ephemeral),
            Exchange::Ecdhe => (Operation::ScalarMult, self.ephemeral),
            Exchange::StaticDh => (Operation::Modexp, self.leaf.server),
            Exchange::StaticEcdh => (Operation::ScalarMult, self.leaf.server),
            Exchange::Tls13 | Exchange::Psk | Exchange::Other => return,
        };
        self.group = self.group.or(key.map(KeyGroup::of_key));
        // An empty message means that the client's key is in its certificate, and not made now.
        out.count(Side::Client, operation, key, if len == 0 { 1 } else { 2 });
        out.count(Side::Server, operation, key, 1);
    }

    pub fn certificate_verify(&self, from: Side, body: &[u8], out: &mut Handshake) {
        self.signature(from, kind_of_scheme(body), out);
    }

    /// `kind` gives the algorithm, though not the size, where the certificate could not be read.
    fn signature(&self, signer: Side, kind: Option<Key>, out: &mut Handshake) {
        let key = self.leaf[signer];
        match key.or(kind).and_then(Key::signing) {
            Some(Signing { sign, verify }) => {
                out.count(signer, sign, key, 1);
                out.count(signer.other(), verify, key, 1);
            }
            None => out.signatures_hidden = true,
        }
    }
}

/// The kind of key that makes a signature, by the scheme before it (RFC 8446, section 4.2.3).
fn kind_of_scheme(signature: &[u8]) -> Option<Key> {
    // An old scheme is a hash and then an algorithm.
    const SHA1: u8 = 2;
    const SHA512: u8 = 6;
    const RSA: u8 = 1;
    const ECDSA: u8 = 3;
    // The newer ones have this in place of the hash.
    const INTRINSIC: u8 = 8;
    const ED25519: u8 = 7;
    const ED448: u8 = 8;
    match *signature {
        [SHA1..=SHA512, RSA, ..] => Some(Key::Rsa(UNKNOWN_SIZE)),
        [SHA1..=SHA512, ECDSA, ..] => Some(Key::P256),
        [INTRINSIC, ED25519 | ED448, ..] => Some(Key::Ed25519),
        // RSA-PSS, with two kinds of key and three hashes.
        [INTRINSIC, 4..=6 | 9..=11, ..] => Some(Key::Rsa(UNKNOWN_SIZE)),
        _ => None,
    }
}
