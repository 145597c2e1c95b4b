//! ring's signatures, with seeded nonces and salts.

use std::sync::Arc;

use ring::rand::SecureRandom;
use ring::signature::{self, EcdsaKeyPair, RsaEncoding, RsaKeyPair};
use rustls::crypto::KeyProvider;
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};
use wiretoll_crypto::surroundings::fill_random;
use wiretoll_phases::Side;

use crate::computing::{Step, note};

pub fn loader(side: Side) -> &'static dyn KeyProvider {
    match side {
        Side::Client => &Loader(Side::Client),
        Side::Server => &Loader(Side::Server),
    }
}

/// One seeded byte, repeated. ring hashes it with the key and the message to make an ECDSA nonce,
/// so that no two are alike.
fn randomness() -> Result<impl SecureRandom, Error> {
    let mut byte = [0];
    if !fill_random(&mut byte) {
        return Err(Error::FailedToGetRandomBytes);
    }
    // ring takes no source of randomness but its own, and those for its test vectors.
    #[allow(deprecated)]
    Ok(ring::test::rand::FixedByteRandom { byte: byte[0] })
}

#[derive(Debug)]
struct Loader(Side);

impl KeyProvider for Loader {
    fn load_private_key(&self, der: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        let usual = rustls::crypto::ring::sign::any_supported_type(&der)?;
        let pair = match usual.algorithm() {
            SignatureAlgorithm::ED25519 => Pair::Ed25519,
            _ => Pair::read(der.secret_der())?,
        };
        Ok(Arc::new(Key { usual, pair: Arc::new(pair), side: self.0 }))
    }
}

#[derive(Debug)]
enum Pair {
    Ecdsa(Box<EcdsaKeyPair>),
    Rsa(Box<RsaKeyPair>),
    /// Its signatures take no randomness, so the usual signer makes them.
    Ed25519,
}

impl Pair {
    fn read(pkcs8: &[u8]) -> Result<Self, Error> {
        let curves = [
            &signature::ECDSA_P256_SHA256_ASN1_SIGNING,
            &signature::ECDSA_P384_SHA384_ASN1_SIGNING,
        ];
        for curve in curves {
            if let Ok(pair) = EcdsaKeyPair::from_pkcs8(curve, pkcs8, &randomness()?) {
                return Ok(Self::Ecdsa(Box::new(pair)));
            }
        }
        let pair = RsaKeyPair::from_pkcs8(pkcs8).map_err(|why| Error::General(why.to_string()))?;
        Ok(Self::Rsa(Box::new(pair)))
    }
}

/// The usual key still chooses the scheme.
#[derive(Debug)]
struct Key {
    usual: Arc<dyn SigningKey>,
    pair: Arc<Pair>,
    side: Side,
}

impl SigningKey for Key {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        let usual = self.usual.choose_scheme(offered)?;
        Some(Box::new(SeededSigner { usual, pair: self.pair.clone(), side: self.side }))
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        self.usual.public_key()
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.usual.algorithm()
    }
}

#[derive(Debug)]
struct SeededSigner {
    usual: Box<dyn Signer>,
    pair: Arc<Pair>,
    side: Side,
}

impl Signer for SeededSigner {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        if self.side == Side::Client {
            note(Step::Sign);
        }
        let failed = |_| Error::General("signing failed".into());
        match (&*self.pair, salted_padding(self.scheme())) {
            (Pair::Ecdsa(pair), _) => {
                let signature = pair.sign(&randomness()?, message).map_err(failed)?;
                Ok(signature.as_ref().into())
            }
            (Pair::Rsa(pair), Some(padding)) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(padding, &randomness()?, message, &mut signature).map_err(failed)?;
                Ok(signature)
            }
            (Pair::Rsa(_), None) | (Pair::Ed25519, _) => self.usual.sign(message),
        }
    }

    fn scheme(&self) -> SignatureScheme {
        self.usual.scheme()
    }
}

fn salted_padding(scheme: SignatureScheme) -> Option<&'static dyn RsaEncoding> {
    match scheme {
        SignatureScheme::RSA_PSS_SHA256 => Some(&signature::RSA_PSS_SHA256),
        SignatureScheme::RSA_PSS_SHA384 => Some(&signature::RSA_PSS_SHA384),
        SignatureScheme::RSA_PSS_SHA512 => Some(&signature::RSA_PSS_SHA512),
        _ => None,
    }
}
