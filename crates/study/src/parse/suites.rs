//! Which versions, certificates and groups go with a cipher suite, and which are the defaults.

use wiretoll_phases::{Authentication, Cipher, Exchange, Key, Suite};
use wiretoll_units::closest;

use crate::spec::{Credential, GroupChoice, Version};

// Numbers of IANA's TLS Supported Groups registry.
const SECP192R1: u16 = 19;
const SECP256R1: u16 = 23;
const SECP521R1: u16 = 25;
const X25519: u16 = 29;
/// The last curve that TLS 1.2 has.
const X448: u16 = 30;
const FFDHE2048: u16 = 256;

/// A longer MAC than SHA-1's came with TLS 1.2.
const SHA1_LEN: usize = 20;

/// Takes IANA's and OpenSSL's names.
pub(super) fn by_name(name: &str) -> Result<&'static Suite, String> {
    let offered = wiretoll_crypto::offered_suites();
    let in_openssl = offered.iter().find(|suite| suite.openssl_name.eq_ignore_ascii_case(name));
    if let Some(suite) = Suite::by_name(name).or_else(|| Suite::by_id(in_openssl?.id)) {
        return Ok(suite);
    }
    let registered = Suite::all().iter().map(|suite| suite.name);
    let names = registered.chain(offered.iter().map(|suite| suite.openssl_name));
    let likely = closest(name, names).unwrap_or("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256");
    Err(format!(
        "cipher_suite \"{name}\" is not an IANA or OpenSSL name; did you mean \"{likely}\"?"
    ))
}

/// RFC 7252 makes these two mandatory.
pub(super) fn mandatory_for_coap(certificate: Option<&Credential>) -> Option<&'static Suite> {
    match certificate {
        Some(Credential::Psk) => Suite::by_name("TLS_PSK_WITH_AES_128_CCM_8"),
        None | Some(Credential::Key(Key::Curve(_))) => {
            Suite::by_name("TLS_ECDHE_ECDSA_WITH_AES_128_CCM_8")
        }
        _ => None,
    }
}

pub(super) fn default_suite(
    version: Version,
    certificate: Option<&Credential>,
    group: Option<GroupChoice>,
) -> Result<&'static Suite, String> {
    let is_field = group.is_some_and(GroupChoice::is_finite_field);
    let with_rsa = if is_field { "DHE_RSA" } else { "ECDHE_RSA" };
    let handshake = match certificate {
        Some(Credential::Psk) => "PSK",
        Some(Credential::Key(Key::Dsa(_))) => "DHE_DSS",
        Some(Credential::Key(Key::Dh(_))) => "DH_RSA",
        Some(Credential::Key(Key::Rsa(_))) => with_rsa,
        Some(Credential::File(path)) if wiretoll_crypto::is_rsa_key(path) => with_rsa,
        None | Some(Credential::File(_)) if is_field => "DHE_RSA",
        _ => "ECDHE_ECDSA",
    };
    by_name(&match version {
        Version::V1_3 => "TLS_AES_128_GCM_SHA256".into(),
        Version::V1_2 => format!("TLS_{handshake}_WITH_AES_128_GCM_SHA256"),
        _ => format!("TLS_{handshake}_WITH_AES_128_CBC_SHA"),
    })
}

/// In a static exchange the certificate holds the group's key.
pub(super) fn default_certificate(suite: &Suite, group: Option<GroupChoice>) -> Credential {
    if suite.authentication == Authentication::Psk {
        return Credential::Psk;
    }
    let of_group = group.and_then(GroupChoice::classical_key);
    Credential::Key(match (suite.exchange, suite.authentication) {
        (Exchange::StaticDh, _) if of_group == Some(Key::Dh(1024)) => Key::Dh(1024),
        (Exchange::StaticDh, _) => Key::Dh(2048),
        (Exchange::StaticEcdh, _) => {
            of_group.filter(|key| Credential::has_curve(*key)).unwrap_or(Key::P256)
        }
        (_, Authentication::Rsa) => Key::Rsa(2048),
        (_, Authentication::Dss) => Key::Dsa(2048),
        _ => Key::P256,
    })
}

/// In a static exchange the suite's name gives the issuer's algorithm.
pub(super) fn default_issuer(suite: &Suite, key: Key) -> Key {
    let bits = if matches!(key, Key::Dh(1024) | Key::Curve(SECP192R1)) { 1024 } else { 2048 };
    match (suite.exchange, suite.authentication) {
        (Exchange::StaticDh | Exchange::StaticEcdh, Authentication::Rsa) => Key::Rsa(bits),
        (Exchange::StaticDh, _) => Key::Dsa(bits),
        _ => key,
    }
}

/// `None` for a suite that negotiates no group.
pub(super) fn default_group(suite: &Suite) -> Option<GroupChoice> {
    match suite.exchange {
        Exchange::Tls13 | Exchange::Ecdhe => Some(GroupChoice::Registered(X25519)),
        Exchange::Dhe => Some(GroupChoice::Registered(FFDHE2048)),
        _ => None,
    }
}

pub(super) fn takes_group(suite: &Suite, group: GroupChoice) -> bool {
    match suite.exchange {
        Exchange::Dhe => group.is_finite_field(),
        Exchange::Ecdhe => matches!(group, GroupChoice::Registered(..=X448)),
        _ => matches!(group, GroupChoice::Registered(SECP256R1..=SECP521R1 | X25519..)),
    }
}

pub(super) fn group_remedy(suite: &Suite) -> &'static str {
    match suite.exchange {
        Exchange::Dhe => "use a finite-field group like ffdhe2048",
        Exchange::Ecdhe => "use a curve like x25519, or TLS 1.3",
        _ => "use x25519, secp256r1, ffdhe2048 or X25519MLKEM768, or TLS 1.2",
    }
}

pub(super) fn check_version(suite: &Suite, version: Version) -> Result<(), String> {
    let is_of_13 = suite.exchange == Exchange::Tls13;
    let needs_12 = matches!(suite.cipher, Cipher::Aead { .. }) || suite.mac_len > SHA1_LEN;
    let problem = if is_of_13 && version != Version::V1_3 {
        "exists only in TLS 1.3; set version = \"1.3\" or pick a suite like \
         TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA"
    } else if !is_of_13 && version == Version::V1_3 {
        "exists only up to TLS 1.2; set version = \"1.2\" or pick a suite like \
         TLS_AES_128_GCM_SHA256"
    } else if needs_12 && version < Version::V1_2 {
        "needs TLS 1.2; set version = \"1.2\" or pick a suite like \
         TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"
    } else {
        return Ok(());
    };
    Err(format!("{} cannot run with TLS {}: it {problem}", suite.name, version.name()))
}

pub(super) fn check_certificate(
    suite: &Suite,
    version: Version,
    certificate: &Credential,
) -> Result<(), String> {
    let key = certificate.key();
    let (fits, example) = match (suite.exchange, suite.authentication) {
        _ if matches!(certificate, Credential::File(_)) => {
            (suite.authentication != Authentication::Psk, "psk")
        }
        (Exchange::Tls13, _) => {
            let is_retired =
                matches!(key, Some(Key::Dsa(_) | Key::Dh(_) | Key::Curve(..SECP256R1)));
            (!is_retired, "ecdsa-p256")
        }
        (Exchange::StaticDh, _) => (matches!(key, Some(Key::Dh(_))), "dh-2048"),
        (Exchange::StaticEcdh, _) => (matches!(key, Some(Key::Curve(_))), "ecdsa-p256"),
        (_, Authentication::Rsa) => (matches!(key, Some(Key::Rsa(_))), "rsa-2048"),
        (_, Authentication::Dss) => (matches!(key, Some(Key::Dsa(_))), "dsa-2048"),
        (_, Authentication::Psk) => (key.is_none(), "psk"),
        _ => {
            let is_edwards = matches!(key, Some(Key::Ed25519 | Key::Ed448));
            let is_curve = matches!(key, Some(Key::Curve(_)));
            (is_curve || (is_edwards && version == Version::V1_2), "ecdsa-p256")
        }
    };
    if fits {
        return Ok(());
    }
    Err(format!(
        "{} in TLS {} cannot use the certificate {certificate}; set certificate = \"{example}\" or \
         change the suite or version",
        suite.name,
        version.name()
    ))
}
