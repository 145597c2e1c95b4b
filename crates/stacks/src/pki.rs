//! Certificates for the lab, with the fields that a real CA's carry. They protect nothing.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use openssl::asn1::{Asn1Object, Asn1OctetString, Asn1Time};
use openssl::bn::{BigNum, MsbOption};
use openssl::dh::Dh;
use openssl::dsa::Dsa;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Params as DhParams, Private};
use openssl::rsa::Rsa;
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName,
    SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Extension, X509Name};
use wiretoll_phases::{Exchange, Key};
use wiretoll_study::{Credential, Params};

use crate::hosts::{SERVER_NAME, host_address, host_name};
use crate::tls::{Identity, TlsSetup};

/// 2000-01-01 and 2049-12-31, so that a device with no clock accepts them too.
const VALIDITY: (i64, i64) = (946_684_800, 2_524_521_600);

#[derive(Default)]
pub struct Authority {
    made: HashMap<String, Identity>,
}

impl Authority {
    /// One for each of the trial's hosts, or none without TLS.
    pub fn setups(&mut self, params: &Params) -> Result<Vec<TlsSetup>> {
        (0..params.servers.unwrap_or(1))
            .filter_map(|host| self.setup(params, host).transpose())
            .collect()
    }

    fn setup(&mut self, params: &Params, host: u32) -> Result<Option<TlsSetup>> {
        let (Some(suite), Some(bare)) = (params.suite(), TlsSetup::without_certificates(params))
        else {
            return Ok(None);
        };
        wiretoll_crypto::init();
        let issuer = params.issuer.as_ref().and_then(Credential::key).unwrap_or(Key::P256);
        let chain = params.chain.unwrap_or(1);
        let address =
            params.listen.filter(|_| params.lab.is_real()).unwrap_or(host_address(host).into());
        let (server, server_name) = match &params.certificate {
            None if let Some(url) = params.site() => (
                Some(trusting(params.ca.as_deref())?),
                url.host_str().unwrap_or_default().trim_matches(['[', ']']).into(),
            ),
            Some(Credential::Key(key)) => (
                Some(self.identity(
                    &Subject { name: host_name(host), address: Some(address) },
                    *key,
                    issuer,
                    chain,
                )?),
                host_name(host),
            ),
            Some(Credential::File(path)) => {
                from_file(path).map(|(identity, name)| (Some(identity), name))?
            }
            Some(Credential::Psk) | None => (None, host_name(host)),
        };
        let with_root = |own: Identity| {
            if params.send_root == Some(true) {
                Identity { chain: own.chain + &own.anchor, ..own }
            } else {
                own
            }
        };
        let server = server.map(with_root);
        // A client must sign, which a static exchange's key cannot.
        let is_static = matches!(suite.exchange, Exchange::StaticDh | Exchange::StaticEcdh);
        let client_key = params
            .certificate
            .as_ref()
            .and_then(Credential::key)
            .filter(|_| !is_static)
            .unwrap_or(issuer);
        Ok(Some(TlsSetup {
            server_name,
            server,
            client: (params.mutual == Some(true))
                .then(|| {
                    self.identity(
                        &Subject { name: "device-0001.example.test".into(), address: None },
                        client_key,
                        issuer,
                        chain,
                    )
                })
                .transpose()?,
            ..bare
        }))
    }

    fn identity(
        &mut self,
        subject: &Subject,
        key: Key,
        issuer: Key,
        chain: u32,
    ) -> Result<Identity> {
        let name = format!(
            "{}-{}-{key}-by-{issuer}-{chain}.json",
            subject.name,
            subject.address.map(|address| address.to_string()).unwrap_or_default()
        );
        if let Some(identity) = self.made.get(&name) {
            return Ok(identity.clone());
        }
        let path = cache_folder().map(|folder| folder.join(&name));
        let cached =
            path.as_ref().and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
        let identity = match cached.filter(is_sound) {
            Some(identity) => identity,
            None => {
                let identity = issue_chain(subject, key, issuer, chain)?;
                // Without a cache, certificates are only made again next time.
                path.and_then(|path| store(&path, &identity).ok());
                identity
            }
        };
        self.made.insert(name, identity.clone());
        Ok(identity)
    }
}

/// A server has an address too, for clients that have no DNS.
struct Subject {
    name: String,
    address: Option<std::net::IpAddr>,
}

/// What a real server is checked against: the user's CA, or the system's roots.
fn trusting(ca: Option<&Path>) -> Result<Identity> {
    let bundles = [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/cert.pem",
    ];
    let system = || {
        std::env::var_os("SSL_CERT_FILE")
            .map(PathBuf::from)
            .into_iter()
            .chain(bundles.map(PathBuf::from))
            .find(|path| path.is_file())
    };
    let path = ca
        .map(PathBuf::from)
        .or_else(system)
        .context("this machine has no root certificates; name the server's CA with `ca`")?;
    let anchor =
        wiretoll_files::read_text(&path).ok().filter(|pem| pem.contains("BEGIN CERTIFICATE"));
    let anchor = anchor.with_context(|| {
        format!("{} is no PEM file of certificates; check `ca`", path.display())
    })?;
    Ok(Identity { key: String::new(), chain: String::new(), anchor })
}

fn cache_folder() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("wiretoll/certificates-1"))
}

fn is_sound(identity: &Identity) -> bool {
    PKey::private_key_from_pem(identity.key.as_bytes()).is_ok()
        && [&identity.chain, &identity.anchor]
            .iter()
            .all(|pem| X509::from_pem(pem.as_bytes()).is_ok())
}

/// A temporary file is readable by its owner alone, and stays so under its final name.
fn store(path: &Path, identity: &Identity) -> Result<()> {
    let folder = path.parent().context("no folder")?;
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(identity)?)?;
    file.persist(path)?;
    Ok(())
}

/// The user's chain and its server's name. Its last certificate is what the client trusts.
fn from_file(path: &Path) -> Result<(Identity, String)> {
    let pem = wiretoll_files::read_text(path)?;
    let key = PKey::private_key_from_pem_passphrase(pem.as_bytes(), b"")
        .with_context(|| format!("{} has no unencrypted private key", path.display()))?;
    let chain = X509::stack_from_pem(pem.as_bytes())?;
    let (leaf, last) = chain.first().zip(chain.last()).context("no certificate")?;
    ensure!(
        leaf.public_key()?.public_eq(&key),
        "the key in {} is not its first certificate's; put the leaf first",
        path.display()
    );
    let alternative = leaf
        .subject_alt_names()
        .and_then(|names| names.iter().find_map(|name| name.dnsname().map(String::from)));
    let common = || {
        Some(
            String::from_utf8_lossy(
                leaf.subject_name().entries_by_nid(Nid::COMMONNAME).next()?.data().as_slice(),
            )
            .into_owned(),
        )
    };
    let name = alternative.or_else(common).unwrap_or(SERVER_NAME.into()).replace('*', "www");
    Ok((identity_of(&key, &chain, last)?, name))
}

fn identity_of(key: &PKey<Private>, chain: &[X509], anchor: &X509) -> Result<Identity> {
    let pem = |certificate: &X509| Ok(String::from_utf8(certificate.to_pem()?)?);
    Ok(Identity {
        key: String::from_utf8(key.private_key_to_pem_pkcs8()?)?,
        chain: chain.iter().map(pem).collect::<Result<_>>()?,
        anchor: pem(anchor)?,
    })
}

/// A leaf and `length - 1` intermediates. The root is trusted, and not sent.
fn issue_chain(subject: &Subject, leaf: Key, issuer: Key, length: u32) -> Result<Identity> {
    let mut key = generate(issuer)?;
    let root = issue("Example Root CA", &key, None, None)?;
    let mut chain: Vec<X509> = Vec::new();
    for level in 1..=length {
        let (name, kind, role) = match level == length {
            true => (subject.name.clone(), leaf, Some(subject)),
            false => (format!("Example Issuing CA {level}"), issuer, None),
        };
        let next = generate(kind)?;
        chain.insert(0, issue(&name, &next, Some((chain.first().unwrap_or(&root), &key)), role)?);
        key = next;
    }
    identity_of(&key, &chain, &root)
}

/// The primes of RFC 2409 and RFC 3526, or for `ffdhe` those of RFC 7919.
pub fn dh_parameters(group: &str) -> Result<Dh<DhParams>> {
    let prime = match group {
        "dh-1024" => BigNum::get_rfc2409_prime_1024()?,
        "dh-2048" => BigNum::get_rfc3526_prime_2048()?,
        named => {
            return wiretoll_crypto::named_dh_group(named)
                .with_context(|| format!("OpenSSL has no group {named}"));
        }
    };
    Ok(Dh::from_pqg(prime, None, BigNum::from_u32(2)?)?)
}

pub fn generate(key: Key) -> Result<PKey<Private>> {
    Ok(match key {
        Key::Rsa(bits) => PKey::from_rsa(Rsa::generate(bits.into())?)?,
        Key::Dsa(bits) => PKey::from_dsa(Dsa::generate(bits.into())?)?,
        Key::Dh(_) => PKey::from_dh(dh_parameters(&key.to_string())?.generate_key()?)?,
        Key::Curve(id @ (19 | 21 | 23..=25)) => {
            let curves = [
                Nid::X9_62_PRIME192V1,
                Nid::SECP224R1,
                Nid::X9_62_PRIME256V1,
                Nid::SECP384R1,
                Nid::SECP521R1,
            ];
            let index = [19, 21, 23, 24, 25].partition_point(|known| *known < id);
            PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(curves[index])?)?)?
        }
        named => wiretoll_crypto::generate_key(&named.to_string())
            .with_context(|| format!("OpenSSL cannot make a {named} key"))?,
    })
}

/// The hash that goes with a key's signatures; the newer schemes have their own.
pub fn digest_for(key: &PKey<Private>) -> MessageDigest {
    match (key.ec_key().is_ok(), key.rsa().is_ok() || key.dsa().is_ok()) {
        (true, _) if key.bits() > 256 => MessageDigest::sha384(),
        (false, false) => MessageDigest::null(),
        _ => MessageDigest::sha256(),
    }
}

/// `leaf` is whom the certificate is for; without one it is a CA's.
fn issue(
    common_name: &str,
    key: &PKey<Private>,
    issuer: Option<(&X509, &PKey<Private>)>,
    leaf: Option<&Subject>,
) -> Result<X509> {
    let mut name = X509Name::builder()?;
    for (field, value) in [("C", "US"), ("O", "Example Devices Ltd"), ("CN", common_name)] {
        name.append_entry_by_text(field, value)?;
    }
    let name = name.build();
    let mut serial = BigNum::new()?;
    serial.rand(127, MsbOption::ONE, false)?;
    let mut builder = X509::builder()?;
    builder.set_version(2)?;
    builder.set_serial_number(&*serial.to_asn1_integer()?)?;
    builder.set_subject_name(&name)?;
    builder.set_issuer_name(issuer.map_or(&name, |(certificate, _)| certificate.subject_name()))?;
    builder.set_not_before(&*Asn1Time::from_unix(VALIDITY.0)?)?;
    builder.set_not_after(&*Asn1Time::from_unix(VALIDITY.1)?)?;
    builder.set_pubkey(key)?;

    let context = builder.x509v3_context(issuer.map(|(certificate, _)| &**certificate), None);
    let mut extensions = vec![SubjectKeyIdentifier::new().build(&context)?];
    let (mut usage, mut constraints) = (KeyUsage::new(), BasicConstraints::new());
    usage.critical().digital_signature();
    if leaf.is_none() {
        usage.key_cert_sign().crl_sign();
        constraints.ca();
    } else {
        match key.rsa().is_ok() {
            true => usage.key_encipherment(),
            false if key.ec_key().is_ok() || key.dh().is_ok() => usage.key_agreement(),
            false => &mut usage,
        };
        let mut names = SubjectAlternativeName::new();
        names.dns(common_name);
        if let Some(address) = leaf.and_then(|leaf| leaf.address) {
            names.ip(&address.to_string());
        }
        extensions.push(names.build(&context)?);
    }
    extensions.extend([usage.build()?, constraints.critical().build()?]);
    if issuer.is_some() {
        extensions.push(AuthorityKeyIdentifier::new().keyid(true).build(&context)?);
        extensions.push(ExtendedKeyUsage::new().server_auth().client_auth().build()?);
        extensions.extend(ca_pointers()?);
    }
    extensions.into_iter().try_for_each(|extension| builder.append_extension(extension))?;
    let signer = issuer.map_or(key, |(_, key)| key);
    builder.sign(signer, digest_for(signer))?;
    Ok(builder.build())
}

/// Where to find the issuer, its revocation list and its policy (RFC 5280, section 4.2).
fn ca_pointers() -> Result<Vec<X509Extension>> {
    // Every value here is under 128 bytes, so that its length takes one byte.
    let der = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
    let access = |method: u8, url: &str| {
        der(
            0x30,
            &[der(0x06, &[0x2b, 6, 1, 5, 5, 7, 0x30, method]), der(0x86, url.as_bytes())].concat(),
        )
    };
    let information =
        [access(1, "http://ocsp.example.test"), access(2, "http://pki.example.test/issuer.der")]
            .concat();
    let list = der(0x30, &der(0xa0, &der(0xa0, &der(0x86, b"http://pki.example.test/issuer.crl"))));
    let domain_validated = der(0x30, &der(0x06, &[0x67, 0x81, 0x0c, 1, 2, 1]));
    let extension = |(oid, items): (&str, Vec<u8>)| {
        Ok(X509Extension::new_from_der(
            &*Asn1Object::from_str(oid)?,
            false,
            &*Asn1OctetString::new_from_bytes(&der(0x30, &items))?,
        )?)
    };
    [("1.3.6.1.5.5.7.1.1", information), ("2.5.29.31", list), ("2.5.29.32", domain_validated)]
        .into_iter()
        .map(extension)
        .collect()
}
