//! The public-key operations behind each step of a client's handshake. They are counted as the
//! analyser counts them in the capture, so that the time spent is the time that is priced.

use anyhow::Result;
use openssl::x509::X509;
use wiretoll_phases::{Certificate, Exchange, Group, Key, Operation, Side, Suite, Work};

use super::step::Step;
use crate::pki::Identity;
use crate::tls::TlsSetup;

#[derive(Debug)]
pub struct Plan {
    /// The share that a client guesses wrongly before a HelloRetryRequest.
    guess: Option<Vec<Work>>,
    make_share: Vec<Work>,
    agree: Vec<Work>,
    check_chain: Vec<Work>,
    check_signature: Vec<Work>,
    exchange_keys: Vec<Work>,
    sign: Vec<Work>,
}

/// The keys of a group. A hybrid has both.
#[derive(Clone, Copy, Default)]
struct GroupKeys {
    classical: Option<Key>,
    kem: Option<Key>,
}

impl Plan {
    pub fn of(setup: &TlsSetup) -> Result<Self> {
        let servers = certificates(setup.server.as_ref(), Side::Server)?;
        let server_key = servers.first().and_then(|leaf| leaf.key);
        let own = certificates(setup.client.as_ref(), Side::Client)?;
        let own_key = own.first().and_then(|leaf| leaf.key);
        let group = setup.group.as_deref().map(GroupKeys::named).unwrap_or_default();
        // A root is trusted or not, and its signature is never checked.
        let checked = servers.iter().filter(|certificate| !certificate.self_signed);
        let guess = if setup.hello_retry { Some(group.guess()) } else { None };
        Ok(Self {
            guess: guess.map(|guess| guess.work(Operation::MlkemKeygen)),
            make_share: group.work(Operation::MlkemKeygen),
            agree: group.work(Operation::MlkemDecapsulate),
            check_chain: checked.filter_map(|it| verifying(it.signed_with?)).collect(),
            check_signature: Vec::from_iter(server_key.and_then(verifying)),
            exchange_keys: Vec::from_iter(key_exchange(setup, group, server_key)),
            sign: Vec::from_iter(own_key.and_then(signing)),
        })
    }

    /// `is_first` says that the connection has taken no step before.
    pub fn work(&self, step: Step, is_first: bool) -> &[Work] {
        match step {
            Step::MakeShare => match &self.guess {
                Some(guess) if is_first => guess,
                _ => &self.make_share,
            },
            Step::Agree => &self.agree,
            Step::CheckChain => &self.check_chain,
            Step::CheckSignature => &self.check_signature,
            Step::ExchangeKeys => &self.exchange_keys,
            Step::Sign => &self.sign,
        }
    }
}

impl GroupKeys {
    fn named(name: &str) -> Self {
        match Group::by_name(name) {
            Some(group) => Self { classical: group.classical, kem: group.kem },
            // Such as dh-1024.
            None => Self { classical: name.parse().ok(), kem: None },
        }
    }

    /// The curve that a client lists besides this group.
    fn guess(self) -> Self {
        let is_x25519 = self.classical == Some(Key::X25519) && self.kem.is_none();
        Self { classical: Some(if is_x25519 { Key::P256 } else { Key::X25519 }), kem: None }
    }

    /// One multiplication with the classical key, and `of_kem` with the other.
    fn work(self, of_kem: Operation) -> Vec<Work> {
        let classical = self.classical.map(|key| times(1, key.agreement(), key));
        classical.into_iter().chain(self.kem.map(|key| times(1, of_kem, key))).collect()
    }
}

fn key_exchange(setup: &TlsSetup, group: GroupKeys, server_key: Option<Key>) -> Option<Work> {
    let key = match Suite::by_id(setup.suite)?.exchange {
        Exchange::Rsa => return Some(times(1, Operation::RsaPublic, server_key?)),
        Exchange::Dhe | Exchange::Ecdhe => group.classical?,
        Exchange::StaticDh | Exchange::StaticEcdh => server_key?,
        Exchange::Tls13 | Exchange::Psk | Exchange::Other => return None,
    };
    // One makes the client's key, and one the secret.
    Some(times(2, key.agreement(), key))
}

fn times(count: u32, operation: Operation, key: Key) -> Work {
    Work { operation, key: Some(key), count }
}

fn verifying(key: Key) -> Option<Work> {
    Some(times(1, key.signing()?.verify, key))
}

fn signing(key: Key) -> Option<Work> {
    Some(times(1, key.signing()?.sign, key))
}

fn certificates(identity: Option<&Identity>, from: Side) -> Result<Vec<Certificate>> {
    let Some(identity) = identity else { return Ok(Vec::new()) };
    let mut chain = Vec::new();
    for certificate in X509::stack_from_pem(identity.chain.as_bytes())? {
        chain.push(certificate.to_der()?);
    }
    Ok(Certificate::of_chain(&chain, from))
}
