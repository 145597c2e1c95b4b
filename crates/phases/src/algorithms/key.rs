//! Public-key operations, and the keys that they work on.

use super::curve;
use crate::named::named;

named!(Operation {
    RsaPublic = "rsa_public",
    RsaPrivate = "rsa_private",
    Modexp = "modexp",
    DsaSign = "dsa_sign",
    DsaVerify = "dsa_verify",
    ScalarMult = "scalar_mult",
    EcdsaSign = "ecdsa_sign",
    EcdsaVerify = "ecdsa_verify",
    EddsaSign = "eddsa_sign",
    EddsaVerify = "eddsa_verify",
    MlkemKeygen = "mlkem_keygen",
    MlkemEncapsulate = "mlkem_encapsulate",
    MlkemDecapsulate = "mlkem_decapsulate",
    MldsaSign = "mldsa_sign",
    MldsaVerify = "mldsa_verify",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(with = "String")]
pub enum Key {
    Rsa(u16),
    Dsa(u16),
    Dh(u16),
    /// An elliptic curve, by its number as a TLS group.
    Curve(u16),
    Ed25519,
    Ed448,
    MlKem(u16),
    MlDsa(u16),
}

/// The operations that make and check a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signing {
    pub sign: Operation,
    pub verify: Operation,
}

impl Key {
    pub const X25519: Self = Self::Curve(curve::X25519);
    pub const P256: Self = Self::Curve(curve::SECP256R1);

    /// `None` for a kind of key that does not sign.
    pub fn signing(self) -> Option<Signing> {
        let (sign, verify) = match self {
            Self::Rsa(_) => (Operation::RsaPrivate, Operation::RsaPublic),
            Self::Dsa(_) => (Operation::DsaSign, Operation::DsaVerify),
            Self::Curve(_) => (Operation::EcdsaSign, Operation::EcdsaVerify),
            Self::Ed25519 | Self::Ed448 => (Operation::EddsaSign, Operation::EddsaVerify),
            Self::MlDsa(_) => (Operation::MldsaSign, Operation::MldsaVerify),
            Self::Dh(_) | Self::MlKem(_) => return None,
        };
        Some(Signing { sign, verify })
    }

    /// The operation of a Diffie-Hellman exchange with this key.
    pub fn agreement(self) -> Operation {
        if matches!(self, Self::Dh(_)) { Operation::Modexp } else { Operation::ScalarMult }
    }

    /// Below 112-bit strength.
    pub fn is_short(self) -> bool {
        matches!(
            self,
            Self::Rsa(..2048)
                | Self::Dsa(..2048)
                | Self::Dh(..2048)
                | Self::Curve(..=curve::SECP192R1)
        )
    }
}
