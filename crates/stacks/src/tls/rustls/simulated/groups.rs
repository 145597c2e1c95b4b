//! ring's key exchanges, with seeded secrets.

use ring::agreement::{self, Algorithm, EphemeralPrivateKey, PublicKey, UnparsedPublicKey};
use rustls::crypto::{ActiveKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, PeerMisbehaved};
use wiretoll_crypto::surroundings::fill_random;
use wiretoll_phases::Side;
use wiretoll_study::Version;

use crate::computing::{Step, note};

/// rustls takes only groups that live for ever.
static SERVER: [Group; 3] = groups(Steps { start: None, completion: None });
static CLIENT_1_2: [Group; 3] = groups(Steps { start: Some(Step::ExchangeKeys), completion: None });
static CLIENT_1_3: [Group; 3] =
    groups(Steps { start: Some(Step::MakeShare), completion: Some(Step::Agree) });

pub fn in_place_of(
    usual: &'static dyn SupportedKxGroup,
    side: Side,
    version: Version,
) -> &'static dyn SupportedKxGroup {
    let groups = match (side, version) {
        (Side::Server, _) => &SERVER,
        (Side::Client, Version::V1_3) => &CLIENT_1_3,
        (Side::Client, _) => &CLIENT_1_2,
    };
    let twin = groups.iter().find(|group| group.name == usual.name());
    twin.expect("ring has only these three groups")
}

/// What the two halves of an exchange are reported as.
#[derive(Clone, Copy, Debug)]
struct Steps {
    start: Option<Step>,
    completion: Option<Step>,
}

#[derive(Debug)]
struct Group {
    name: NamedGroup,
    algorithm: &'static Algorithm,
    secret_len: usize,
    steps: Steps,
}

const fn groups(steps: Steps) -> [Group; 3] {
    use agreement::{ECDH_P256, ECDH_P384, X25519};
    [
        Group { name: NamedGroup::X25519, algorithm: &X25519, secret_len: 32, steps },
        Group { name: NamedGroup::secp256r1, algorithm: &ECDH_P256, secret_len: 32, steps },
        Group { name: NamedGroup::secp384r1, algorithm: &ECDH_P384, secret_len: 48, steps },
    ]
}

impl Group {
    fn new_secret(&self) -> Option<EphemeralPrivateKey> {
        let mut bytes = vec![0; self.secret_len];
        if !fill_random(&mut bytes) {
            return None;
        }
        // ring takes no source of randomness but its own, and those for its test vectors.
        #[allow(deprecated)]
        let source = ring::test::rand::FixedSliceRandom { bytes: &bytes };
        EphemeralPrivateKey::generate(self.algorithm, &source).ok()
    }
}

impl SupportedKxGroup for Group {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        if let Some(step) = self.steps.start {
            note(step);
        }
        let secret = self.new_secret().ok_or(Error::FailedToGetRandomBytes)?;
        let share = secret.compute_public_key().map_err(|_| Error::FailedToGetRandomBytes)?;
        Ok(Box::new(Exchange { name: self.name, secret, share, step: self.steps.completion }))
    }

    fn name(&self) -> NamedGroup {
        self.name
    }
}

struct Exchange {
    name: NamedGroup,
    secret: EphemeralPrivateKey,
    share: PublicKey,
    step: Option<Step>,
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, peer_share: &[u8]) -> Result<SharedSecret, Error> {
        if let Some(step) = self.step {
            note(step);
        }
        let peer_share = UnparsedPublicKey::new(self.secret.algorithm(), peer_share);
        agreement::agree_ephemeral(self.secret, &peer_share, |shared| SharedSecret::from(shared))
            .map_err(|_| PeerMisbehaved::InvalidKeyShare.into())
    }

    fn pub_key(&self) -> &[u8] {
        self.share.as_ref()
    }

    fn group(&self) -> NamedGroup {
        self.name
    }
}
