//! The options of Mbed TLS 3.6's `mbedtls_config.h` that an option's settings need.

use wiretoll_phases::Security;
use wiretoll_study::{Credential, Params, Protocol, Resume, Version};

/// Up to TLS 1.2, by how a suite's name begins.
const KEY_EXCHANGES: [(&str, &str); 4] = [
    ("TLS_PSK_", "MBEDTLS_KEY_EXCHANGE_PSK_ENABLED"),
    ("TLS_ECDHE_PSK_", "MBEDTLS_KEY_EXCHANGE_ECDHE_PSK_ENABLED"),
    ("TLS_ECDHE_ECDSA_", "MBEDTLS_KEY_EXCHANGE_ECDHE_ECDSA_ENABLED"),
    ("TLS_ECDHE_RSA_", "MBEDTLS_KEY_EXCHANGE_ECDHE_RSA_ENABLED"),
];
const CIPHERS: [(&str, &str); 3] =
    [("_CCM", "MBEDTLS_CCM_C"), ("_GCM", "MBEDTLS_GCM_C"), ("_CHACHA20", "MBEDTLS_CHACHAPOLY_C")];

/// Empty for what Mbed TLS does not do, such as QUIC and ML-KEM.
pub fn options(params: &Params) -> Vec<&'static str> {
    let is_post_quantum = params.group.as_deref().is_some_and(|group| group.contains("MLKEM"));
    if !matches!(params.security, Security::Tls | Security::Dtls)
        || params.protocol == Some(Protocol::Http3)
        || is_post_quantum
    {
        return Vec::new();
    }
    let suite = params.cipher_suite.as_deref().unwrap_or_default();
    let mut options = Vec::new();
    match params.version {
        Some(Version::V1_3) => {
            options.extend(["MBEDTLS_SSL_PROTO_TLS1_3", tls13_mode(params)]);
        }
        Some(Version::V1_2) => {
            options.push("MBEDTLS_SSL_PROTO_TLS1_2");
            let exchange = KEY_EXCHANGES.iter().find(|(start, _)| suite.starts_with(start));
            options.extend(exchange.map(|(_, option)| *option));
        }
        _ => return Vec::new(),
    }
    let cipher = CIPHERS.iter().find(|(part, _)| suite.contains(part));
    options.extend(cipher.map(|(_, option)| *option));

    let resume = params.resume.unwrap_or_default();
    let features = [
        (params.security == Security::Dtls, "MBEDTLS_SSL_PROTO_DTLS"),
        (params.connection_id == Some(true), "MBEDTLS_SSL_DTLS_CONNECTION_ID"),
        (matches!(resume, Resume::Ticket | Resume::ZeroRtt), "MBEDTLS_SSL_SESSION_TICKETS"),
        (resume == Resume::ZeroRtt, "MBEDTLS_SSL_EARLY_DATA"),
        // TLS 1.3 resumes by a key that the two ends share from before.
        (resume != Resume::None && params.version == Some(Version::V1_3), PSK_EPHEMERAL),
    ];
    for (is_needed, option) in features {
        if is_needed && !options.contains(&option) {
            options.push(option);
        }
    }
    options
}

const PSK_EPHEMERAL: &str = "MBEDTLS_SSL_TLS1_3_KEY_EXCHANGE_MODE_PSK_EPHEMERAL_ENABLED";

fn tls13_mode(params: &Params) -> &'static str {
    if params.certificate != Some(Credential::Psk) {
        "MBEDTLS_SSL_TLS1_3_KEY_EXCHANGE_MODE_EPHEMERAL_ENABLED"
    } else if params.group.is_some() {
        PSK_EPHEMERAL
    } else {
        "MBEDTLS_SSL_TLS1_3_KEY_EXCHANGE_MODE_PSK_ENABLED"
    }
}
