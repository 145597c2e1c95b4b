//! Key-exchange groups, as IANA's TLS Supported Groups registry numbers them.

use std::borrow::Cow;

use super::curve::SECP384R1;
use super::key::Key;

#[derive(Debug, PartialEq, Eq)]
pub struct Group {
    pub id: u16,
    pub name: &'static str,
    /// The size of the classical part's field or modulus.
    pub bits: u16,
    pub classical: Option<Key>,
    pub kem: Option<Key>,
}

const fn curve(id: u16, name: &'static str, bits: u16) -> Group {
    Group { id, name, bits, classical: Some(Key::Curve(id)), kem: None }
}

const fn field(id: u16, name: &'static str, bits: u16) -> Group {
    Group { id, name, bits, classical: Some(Key::Dh(bits)), kem: None }
}

const fn kem(id: u16, name: &'static str, set: u16, classical: Option<Key>) -> Group {
    Group { id, name, bits: 0, classical, kem: Some(Key::MlKem(set)) }
}

static GROUPS: &[Group] = &[
    curve(15, "secp160k1", 160),
    curve(16, "secp160r1", 160),
    curve(17, "secp160r2", 160),
    curve(18, "secp192k1", 192),
    curve(19, "secp192r1", 192),
    curve(20, "secp224k1", 224),
    curve(21, "secp224r1", 224),
    curve(22, "secp256k1", 256),
    curve(23, "secp256r1", 256),
    curve(24, "secp384r1", 384),
    curve(25, "secp521r1", 521),
    curve(26, "brainpoolP256r1", 256),
    curve(27, "brainpoolP384r1", 384),
    curve(28, "brainpoolP512r1", 512),
    curve(29, "x25519", 255),
    curve(30, "x448", 448),
    curve(31, "brainpoolP256r1tls13", 256),
    curve(32, "brainpoolP384r1tls13", 384),
    curve(33, "brainpoolP512r1tls13", 512),
    field(256, "ffdhe2048", 2048),
    field(257, "ffdhe3072", 3072),
    field(258, "ffdhe4096", 4096),
    field(259, "ffdhe6144", 6144),
    field(260, "ffdhe8192", 8192),
    kem(512, "MLKEM512", 512, None),
    kem(513, "MLKEM768", 768, None),
    kem(514, "MLKEM1024", 1024, None),
    kem(0x11eb, "SecP256r1MLKEM768", 768, Some(Key::P256)),
    kem(0x11ec, "X25519MLKEM768", 768, Some(Key::X25519)),
    kem(0x11ed, "SecP384r1MLKEM1024", 1024, Some(Key::Curve(SECP384R1))),
    kem(0x6399, "X25519Kyber768Draft00", 768, Some(Key::X25519)),
    kem(0x639a, "SecP256r1Kyber768Draft00", 768, Some(Key::P256)),
];

impl Group {
    pub fn all() -> &'static [Self] {
        GROUPS
    }

    pub fn by_id(id: u16) -> Option<&'static Self> {
        GROUPS.iter().find(|group| group.id == id)
    }

    /// Takes IANA's, NIST's and OpenSSL's names, in any case.
    pub fn by_name(name: &str) -> Option<&'static Self> {
        let plain = name.to_lowercase().replace(['-', '_'], "");
        let plain = match plain.as_str() {
            "p192" | "prime192v1" => "secp192r1",
            "p224" => "secp224r1",
            "p256" | "prime256v1" => "secp256r1",
            "p384" => "secp384r1",
            "p521" => "secp521r1",
            "curve25519" => "x25519",
            other => other,
        };
        GROUPS.iter().find(|group| group.name.eq_ignore_ascii_case(plain))
    }

    /// A group that we do not know is shown by its number.
    pub fn name_of(id: u16) -> Cow<'static, str> {
        Self::by_id(id).map_or_else(|| format!("{id:#06x}").into(), |group| group.name.into())
    }
}
