//! Cipher suites: IANA's names, and what each name says about the handshake and the records.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use wiretoll_crypto::Hash;

#[derive(Debug, PartialEq, Eq)]
pub struct Suite {
    pub id: u16,
    pub name: &'static str,
    pub exchange: Exchange,
    pub authentication: Authentication,
    /// The part of the name that is about records.
    pub records: &'static str,
    pub cipher: Cipher,
    pub encryption: Encryption,
    pub is_aes_256: bool,
    pub mac_len: usize,
    /// The hash of TLS 1.2's PRF and of TLS 1.3's key schedule.
    pub hash: Hash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exchange {
    /// TLS 1.3 negotiates it apart from the suite.
    Tls13,
    Rsa,
    StaticDh,
    Dhe,
    StaticEcdh,
    Ecdhe,
    Psk,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authentication {
    Any,
    Rsa,
    Dss,
    Ecdsa,
    Psk,
    Anonymous,
}

/// How a suite encrypts, as far as that decides what it costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encryption {
    Null,
    Chacha20,
    /// With AES or another block cipher.
    Gcm,
    Ccm,
    Rc4,
    TripleDes,
    /// In CBC or counter mode.
    Aes,
    Other,
}

/// `name` is OpenSSL's, and empty where it has no such cipher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cipher {
    /// RC4, or no encryption: a record grows by its MAC alone.
    Stream,
    Cbc {
        name: String,
        key_len: usize,
        block: usize,
    },
    Aead {
        name: String,
        key_len: usize,
        tag: usize,
        explicit_nonce: usize,
    },
}

/// What Chrome and Android sent before RFC 7905 took other numbers for the same names.
const DRAFT_CHACHA: [(u16, &str); 3] = [
    (0xcc13, "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"),
    (0xcc14, "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"),
    (0xcc15, "TLS_DHE_RSA_WITH_CHACHA20_POLY1305_SHA256"),
];

static SUITES: LazyLock<Vec<Suite>> = LazyLock::new(|| {
    let registered = tls_parser::CIPHERS.values().map(|suite| (u16::from(suite.id), suite.name));
    let mut suites: Vec<_> = registered
        .chain(DRAFT_CHACHA)
        .filter_map(|(id, name)| Suite::from_name(id, name))
        .collect();
    suites.sort_by_key(|suite| suite.id);
    suites
});

impl Suite {
    /// From TLS_AES_128_GCM_SHA256 to TLS_AES_128_CCM_8_SHA256.
    pub(crate) const TLS_1_3_IDS: RangeInclusive<u16> = 0x1301..=0x1305;

    pub fn all() -> &'static [Self] {
        &SUITES
    }

    pub fn by_id(id: u16) -> Option<&'static Self> {
        static BY_ID: LazyLock<foldhash::HashMap<u16, &Suite>> =
            LazyLock::new(|| SUITES.iter().map(|suite| (suite.id, suite)).collect());
        BY_ID.get(&id).copied()
    }

    pub fn by_name(name: &str) -> Option<&'static Self> {
        SUITES.iter().rfind(|suite| suite.name.eq_ignore_ascii_case(name))
    }

    /// A suite that we do not know is shown by its number.
    pub fn name_of(id: u16) -> Cow<'static, str> {
        Self::by_id(id).map_or_else(|| format!("{id:#06x}").into(), |suite| suite.name.into())
    }

    pub fn tag_len(&self) -> usize {
        match self.cipher {
            Cipher::Aead { tag, .. } => tag,
            _ => self.mac_len,
        }
    }

    pub fn has_forward_secrecy(&self) -> bool {
        matches!(self.exchange, Exchange::Tls13 | Exchange::Dhe | Exchange::Ecdhe)
    }

    /// Why the suite must not protect anything, if it is broken.
    pub fn weakness(&self) -> Option<&'static str> {
        let faults = [
            ("NULL", "it does not encrypt"),
            ("anon", "it authenticates nobody"),
            ("EXPORT", "export ciphers are broken"),
            ("RC4", "RC4 is broken (RFC 7465)"),
            ("RC2", "RC2 is broken"),
            ("3DES", "3DES has a 64-bit block (Sweet32)"),
            ("DES", "DES is broken (RFC 5469)"),
            ("IDEA", "IDEA has a 64-bit block (RFC 5469)"),
        ];
        faults.into_iter().find(|(part, _)| self.name.contains(part)).map(|(_, why)| why)
    }

    fn from_name(id: u16, name: &'static str) -> Option<Self> {
        let body = name.strip_prefix("TLS_").filter(|body| !body.ends_with("SCSV"))?;
        let (handshake, records) = body.split_once("_WITH_").unwrap_or(("", body));
        let has = |part| handshake.split('_').any(|word| word == part);
        let exchange = match handshake.split('_').next()? {
            "" => Exchange::Tls13,
            "RSA" => Exchange::Rsa,
            "DH" if !has("anon") => Exchange::StaticDh,
            "ECDH" if !has("anon") => Exchange::StaticEcdh,
            "ECDH" | "ECDHE" => Exchange::Ecdhe,
            _ if has("DH") || has("DHE") => Exchange::Dhe,
            "PSK" => Exchange::Psk,
            _ => Exchange::Other,
        };
        let kinds = [
            ("RSA", Authentication::Rsa),
            ("DSS", Authentication::Dss),
            ("ECDSA", Authentication::Ecdsa),
            ("PSK", Authentication::Psk),
            ("anon", Authentication::Anonymous),
        ];
        let authentication = kinds
            .into_iter()
            .find(|(word, _)| has(word))
            .map_or(Authentication::Any, |(_, kind)| kind);
        let (mac_len, hash) = match records.rsplit('_').next()? {
            "MD5" => (16, Hash::Sha256),
            "SHA" => (20, Hash::Sha256),
            "SHA384" => (48, Hash::Sha384),
            "NULL" => (0, Hash::Sha256),
            _ => (32, Hash::Sha256),
        };
        Some(Self {
            id,
            name,
            exchange,
            authentication,
            records,
            cipher: cipher(records),
            encryption: encryption(records),
            is_aes_256: records.contains("AES_256"),
            mac_len,
            hash,
        })
    }
}

fn encryption(records: &str) -> Encryption {
    let words = [
        ("NULL", Encryption::Null),
        ("CHACHA20", Encryption::Chacha20),
        ("GCM", Encryption::Gcm),
        ("CCM", Encryption::Ccm),
        ("RC4", Encryption::Rc4),
        ("3DES", Encryption::TripleDes),
        ("AES", Encryption::Aes),
    ];
    let known = words.into_iter().find(|(word, _)| records.contains(word));
    known.map_or(Encryption::Other, |(_, encryption)| encryption)
}

fn cipher(records: &str) -> Cipher {
    const TAG: usize = 16;
    const SHORT_TAG: usize = 8;
    const EXPLICIT_NONCE: usize = 8;
    let key_len = if records.contains("_256_") { 32 } else { 16 };
    let aead =
        |name: String, tag| Cipher::Aead { name, key_len, tag, explicit_nonce: EXPLICIT_NONCE };
    match records.split('_').collect::<Vec<_>>()[..] {
        ["CHACHA20", ..] => Cipher::Aead {
            name: "ChaCha20-Poly1305".into(),
            key_len: 32,
            tag: TAG,
            explicit_nonce: 0,
        },
        [name, bits, "CCM", "8", ..] => aead(format!("{name}-{bits}-CCM"), SHORT_TAG),
        [name, bits, mode @ ("GCM" | "CCM"), ..] => aead(format!("{name}-{bits}-{mode}"), TAG),
        ["3DES", ..] => Cipher::Cbc { name: "DES-EDE3-CBC".into(), key_len: 24, block: 8 },
        [name, bits, "CBC", ..] => {
            Cipher::Cbc { name: format!("{name}-{bits}-CBC"), key_len, block: 16 }
        }
        ["SEED", ..] => Cipher::Cbc { name: "SEED-CBC".into(), key_len: 16, block: 16 },
        ["IDEA", ..] => Cipher::Cbc { name: "IDEA-CBC".into(), key_len: 16, block: 8 },
        ["DES", "CBC", _] => Cipher::Cbc { name: "DES-CBC".into(), key_len: 8, block: 8 },
        [_, "CBC", ..] => Cipher::Cbc { name: String::new(), key_len: 8, block: 8 },
        ["SM4" | "AEGIS", ..] => aead(String::new(), TAG),
        _ => Cipher::Stream,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_sizes_of_their_rfcs() {
        let suite = |name| Suite::by_name(name).unwrap();
        assert_eq!(suite("TLS_PSK_WITH_AES_128_CCM_8").tag_len(), 8);
        assert_eq!(suite("TLS_AES_256_GCM_SHA384").hash, Hash::Sha384);
        assert_eq!(suite("TLS_RSA_WITH_RC4_128_MD5").mac_len, 16);
        assert_eq!(suite("TLS_DH_anon_WITH_AES_128_CBC_SHA").exchange, Exchange::Dhe);
        assert_eq!(suite("TLS_ECDH_RSA_WITH_AES_128_CBC_SHA").exchange, Exchange::StaticEcdh);
        assert_eq!(suite("TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256").id, 0xcca8);
    }
}
