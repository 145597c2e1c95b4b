//! The TLS keys of a study: their defaults, and the combinations that cannot exist.

use wiretoll_phases::{Authentication, Cipher, Exchange, Group, Key, Security, Suite};
use wiretoll_units::closest;

use crate::file::Mistake;
use crate::resolve::Choice;
use crate::{Credential, Params, Protocol, Resume, Version, Workload};

pub(crate) fn resolve(choice: &Choice, params: &mut Params) -> Result<(), Mistake> {
    // Every value is read even where it does not apply, so that a mistake in it always shows.
    let version = choice.text("version").map(|text| {
        let number = text.to_lowercase().replace("dtls", "").replace("tls", "");
        number.trim_matches([' ', 'v']).parse::<Version>().map_err(|_| {
            choice.mistake(
                &["version"],
                format!("version \"{text}\" is not known; use 1.0, 1.1, 1.2 or 1.3"),
            )
        })
    });
    let version = version.transpose()?;
    let suite = choice
        .text("cipher_suite")
        .map(|name| suite(name).map_err(|message| choice.mistake(&["cipher_suite"], message)))
        .transpose()?;
    let group = choice
        .text("group")
        .map(|name| group(name).map_err(|message| choice.mistake(&["group"], message)))
        .transpose()?;
    let (certificate, issuer) = (credential(choice, "certificate")?, credential(choice, "issuer")?);
    let (chain, mutual) = (choice.count("chain", 1..=8)?.unwrap_or(1), choice.flag("mutual")?);
    let resume: Resume = choice.parsed("resume")?.unwrap_or_default();
    let (send_root, hello_retry, record) = (
        choice.flag("send_root")?,
        choice.flag("hello_retry")?,
        choice.count("record", 1..=16_384)?,
    );
    if !params.has_handshake() {
        return Ok(());
    }
    params.record = record.filter(|_| !params.uses_udp());
    let only = match params.protocol {
        Some(Protocol::Coap) => Some((Version::V1_2, "the lab's DTLS is version 1.2")),
        Some(Protocol::Http3) => Some((Version::V1_3, "QUIC uses TLS 1.3")),
        _ => None,
    };
    if let Some((_, why)) = only.filter(|(only, _)| version.is_some_and(|asked| asked != *only)) {
        return Err(choice.mistake(&["version"], format!("{why}; leave version out")));
    }
    let version = only.map(|(only, _)| only).or(version);
    // RFC 7252 makes these two mandatory.
    let for_coap = || {
        Suite::by_name(match &certificate {
            Some(Credential::Psk) => "TLS_PSK_WITH_AES_128_CCM_8",
            None | Some(Credential::Key(Key::Curve(_))) => "TLS_ECDHE_ECDSA_WITH_AES_128_CCM_8",
            _ => return None,
        })
    };
    let suite = suite.or_else(|| for_coap().filter(|_| params.security == Security::Dtls));

    let version =
        version.unwrap_or(if suite.is_none_or(|suite| suite.exchange == Exchange::Tls13) {
            Version::V1_3
        } else {
            Version::V1_2
        });
    let suite = suite.map_or_else(
        || default_suite(choice, version, certificate.as_ref(), group.as_deref()),
        Ok,
    )?;
    check_version(choice, suite, version)?;
    let certificate = match (suite.authentication, certificate) {
        (Authentication::Anonymous, _) => None,
        (_, Some(given)) => Some(given),
        (_, None) => Some(default_certificate(suite, group.as_deref())),
    };
    check_certificate(choice, suite, version, certificate.as_ref())?;
    params.group = match suite.exchange {
        Exchange::Tls13
            if group.as_deref() == Some("none") && certificate == Some(Credential::Psk) =>
        {
            None
        }
        Exchange::Tls13 | Exchange::Ecdhe => Some(group.unwrap_or("x25519".into())),
        Exchange::Dhe => Some(group.unwrap_or("ffdhe2048".into())),
        _ => None,
    };
    check_group(choice, suite, params.group.as_deref())?;
    if let Some(Credential::Key(key)) = certificate {
        let issuer = issuer.unwrap_or(Credential::Key(default_issuer(suite, key)));
        if issuer.key().and_then(Key::signing).is_none() {
            return Err(choice.mistake(
                &["issuer"],
                "issuer must be a kind of key that signs, like rsa-2048 or ecdsa-p256",
            ));
        }
        (params.issuer, params.chain, params.send_root) =
            (Some(issuer), Some(chain), Some(send_root));
    }
    params.hello_retry =
        (version == Version::V1_3 && params.group.is_some()).then_some(hello_retry);
    if resume == Resume::ZeroRtt
        && (version != Version::V1_3
            || params.protocol.unwrap_or_default() != Protocol::Http1
            || params.workload != Workload::Get && params.workload != Workload::Handshake)
    {
        return Err(choice.mistake(&["resume"], "0-rtt needs TLS 1.3 and a GET over http/1.1, since early data can be replayed; use resume = \"ticket\""));
    }
    params.mutual =
        Some(mutual && matches!(certificate, Some(Credential::Key(_) | Credential::File(_))));
    params.stack = choice
        .text("stack")
        .filter(|stack| !stack.eq_ignore_ascii_case("auto"))
        .map(|name| stack(choice, name))
        .transpose()?;
    (params.version, params.cipher_suite) = (Some(version), Some(suite.name.into()));
    (params.certificate, params.resume) = (certificate, Some(resume));
    if params.url.is_some() && params.certificate != Some(Credential::Psk) {
        // A real server brings its own.
        (params.certificate, params.issuer, params.chain, params.mutual) = (None, None, None, None);
    }
    Ok(())
}

fn suite(name: &str) -> Result<&'static Suite, String> {
    let offered = wiretoll_crypto::offered_suites();
    let by_openssl = || {
        offered
            .iter()
            .find(|suite| suite.openssl_name.eq_ignore_ascii_case(name))
            .and_then(|suite| Suite::by_id(suite.id))
    };
    Suite::by_name(name).or_else(by_openssl).ok_or_else(|| {
        let names = Suite::all()
            .iter()
            .map(|suite| suite.name)
            .chain(offered.iter().map(|suite| suite.openssl_name));
        let likely = closest(name, names).unwrap_or("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256");
        format!(
            "cipher_suite \"{name}\" is not an IANA or OpenSSL name; did you mean \"{likely}\"?"
        )
    })
}

fn group(name: &str) -> Result<String, String> {
    let lower = name.to_lowercase();
    let others = ["dh-1024", "dh-2048", "none"];
    Group::by_name(name)
        .map(|group| group.name.into())
        .or(others.contains(&lower.as_str()).then_some(lower))
        .ok_or_else(|| {
            let likely = closest(name, Group::all().iter().map(|group| group.name).chain(others))
                .unwrap_or("x25519");
            format!("group \"{name}\" is not known; did you mean \"{likely}\"?")
        })
}

fn stack(choice: &Choice, name: &str) -> Result<String, Mistake> {
    let known = ["openssl", "rustls", "mbedtls", "external"];
    let found = known.into_iter().find(|stack| stack.eq_ignore_ascii_case(name)).map(String::from);
    let program =
        name.contains('/').then(|| choice.folder.join(name).to_string_lossy().into_owned());
    let remedy = || {
        format!(
            "stack \"{name}\" is neither built in nor the path of an OpenSSL installation; {}",
            wiretoll_units::did_you_mean(name, &known)
        )
    };
    found.or(program).ok_or_else(|| choice.mistake(&["stack"], remedy()))
}

fn credential(choice: &Choice, key: &str) -> Result<Option<Credential>, Mistake> {
    let Some(Credential::File(path)) = choice.parsed(key)? else { return choice.parsed(key) };
    let path = std::path::absolute(choice.folder.join(&path)).unwrap_or(path);
    let problem = match wiretoll_files::read_text(&path) {
        Ok(pem) if pem.contains("BEGIN CERTIFICATE") && pem.contains("PRIVATE KEY") => return Ok(Some(Credential::File(path))),
        Ok(_) => "must hold the private key and the chain, leaf first; join them with cat key.pem chain.pem".into(),
        Err(error) => format!("cannot be read ({error}); paths start from the study file's folder"),
    };
    Err(choice.mistake(&[key], format!("{key}: {} {problem}", path.display())))
}

fn default_suite(
    choice: &Choice,
    version: Version,
    certificate: Option<&Credential>,
    group: Option<&str>,
) -> Result<&'static Suite, Mistake> {
    let is_field = group.is_some_and(|group| group.contains("dh"));
    let key = match certificate {
        Some(Credential::File(path)) => wiretoll_crypto::is_rsa_key(path).then_some(Key::Rsa(0)),
        other => other.and_then(Credential::key),
    };
    let handshake = match (certificate, key, is_field) {
        (Some(Credential::Psk), ..) => "PSK",
        (_, Some(Key::Dsa(_)), _) => "DHE_DSS",
        (_, Some(Key::Dh(_)), _) => "DH_RSA",
        (_, Some(Key::Rsa(_)), false) => "ECDHE_RSA",
        (_, Some(Key::Rsa(_)) | None, true) => "DHE_RSA",
        _ => "ECDHE_ECDSA",
    };
    let name = match version {
        Version::V1_3 => "TLS_AES_128_GCM_SHA256".into(),
        Version::V1_2 => format!("TLS_{handshake}_WITH_AES_128_GCM_SHA256"),
        _ => format!("TLS_{handshake}_WITH_AES_128_CBC_SHA"),
    };
    suite(&name).map_err(|message| choice.mistake(&["version"], message))
}

fn default_certificate(suite: &Suite, group: Option<&str>) -> Credential {
    let group = group.and_then(|group| group.parse().ok());
    Credential::Key(match (suite.exchange, suite.authentication, group) {
        (_, Authentication::Psk, _) => return Credential::Psk,
        (Exchange::StaticDh, _, Some(key @ Key::Dh(1024)))
        | (Exchange::StaticEcdh, _, Some(key @ Key::Curve(19 | 21 | 23..=25))) => key,
        (Exchange::StaticDh, ..) => Key::Dh(2048),
        (Exchange::StaticEcdh, ..) => Key::P256,
        (_, Authentication::Rsa, _) => Key::Rsa(2048),
        (_, Authentication::Dss, _) => Key::Dsa(2048),
        _ => Key::P256,
    })
}

/// In a static exchange the suite's name gives the issuer's algorithm.
fn default_issuer(suite: &Suite, key: Key) -> Key {
    let bits = if matches!(key, Key::Dh(1024) | Key::Curve(19)) { 1024 } else { 2048 };
    match (suite.exchange, suite.authentication) {
        (Exchange::StaticDh | Exchange::StaticEcdh, Authentication::Rsa) => Key::Rsa(bits),
        (Exchange::StaticDh, _) => Key::Dsa(bits),
        _ => key,
    }
}

fn check_version(choice: &Choice, suite: &Suite, version: Version) -> Result<(), Mistake> {
    let needs_12 = matches!(suite.cipher, Cipher::Aead { .. }) || suite.mac_len > 20;
    let problem = match (suite.exchange == Exchange::Tls13, version) {
        (true, Version::V1_3) | (false, Version::V1_2) => return Ok(()),
        (true, _) => {
            "exists only in TLS 1.3; set version = \"1.3\" or pick a suite like TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA"
        }
        (false, Version::V1_3) => {
            "exists only up to TLS 1.2; set version = \"1.2\" or pick a suite like TLS_AES_128_GCM_SHA256"
        }
        (false, _) if needs_12 => {
            "needs TLS 1.2; set version = \"1.2\" or pick a suite like TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"
        }
        (false, _) => return Ok(()),
    };
    Err(choice.mistake(
        &["cipher_suite", "version"],
        format!("{} cannot run with TLS {}: it {problem}", suite.name, version.name()),
    ))
}

fn check_certificate(
    choice: &Choice,
    suite: &Suite,
    version: Version,
    certificate: Option<&Credential>,
) -> Result<(), Mistake> {
    let Some(certificate) = certificate else { return Ok(()) };
    let key = certificate.key();
    let (fits, example) = match (suite.exchange, suite.authentication) {
        _ if matches!(certificate, Credential::File(_)) => {
            (suite.authentication != Authentication::Psk, "psk")
        }
        (Exchange::Tls13, _) => {
            (!matches!(key, Some(Key::Dsa(_) | Key::Dh(_) | Key::Curve(..23))), "ecdsa-p256")
        }
        (Exchange::StaticDh, _) => (matches!(key, Some(Key::Dh(_))), "dh-2048"),
        (Exchange::StaticEcdh, _) => (matches!(key, Some(Key::Curve(_))), "ecdsa-p256"),
        (_, Authentication::Rsa) => (matches!(key, Some(Key::Rsa(_))), "rsa-2048"),
        (_, Authentication::Dss) => (matches!(key, Some(Key::Dsa(_))), "dsa-2048"),
        (_, Authentication::Psk) => (key.is_none(), "psk"),
        _ => (
            matches!(
                (key, version),
                (Some(Key::Curve(_)), _) | (Some(Key::Ed25519 | Key::Ed448), Version::V1_2)
            ),
            "ecdsa-p256",
        ),
    };
    let message = format!(
        "{} in TLS {} cannot use the certificate {certificate}; set certificate = \"{example}\" or change the suite or version",
        suite.name,
        version.name()
    );
    if fits { Ok(()) } else { Err(choice.mistake(&["certificate", "cipher_suite"], message)) }
}

fn check_group(choice: &Choice, suite: &Suite, name: Option<&str>) -> Result<(), Mistake> {
    let Some(name) = name else { return Ok(()) };
    let group = Group::by_name(name);
    let (fits, remedy) = match suite.exchange {
        Exchange::Dhe => (name.contains("dh"), "use a finite-field group like ffdhe2048"),
        Exchange::Ecdhe => {
            (group.is_some_and(|group| group.id <= 30), "use a curve like x25519, or TLS 1.3")
        }
        _ => (
            group.is_some_and(|group| matches!(group.id, 23..=25 | 29..)),
            "use x25519, secp256r1, ffdhe2048 or X25519MLKEM768, or TLS 1.2",
        ),
    };
    if fits {
        Ok(())
    } else {
        Err(choice
            .mistake(&["group"], format!("{} cannot use the group {name}; {remedy}", suite.name)))
    }
}
