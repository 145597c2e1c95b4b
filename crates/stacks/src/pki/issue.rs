//! Issues a chain of certificates.

use std::net::IpAddr;

use anyhow::Result;
use openssl::asn1::{Asn1Integer, Asn1Object, Asn1OctetString, Asn1Time};
use openssl::bn::{BigNum, MsbOption};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName,
    SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509Extension, X509Name};
use wiretoll_phases::Key;

use super::identity::Identity;
use super::keys::{digest_for, generate};

/// 2000-01-01 and 2049-12-31, so that a device with no clock accepts them too.
const NOT_BEFORE: i64 = 946_684_800;
const NOT_AFTER: i64 = 2_524_521_600;
/// X.509 counts its versions from 0.
const VERSION_3: i32 = 2;
/// A positive number of 16 bytes.
const SERIAL_BITS: i32 = 127;

pub struct Subject {
    pub name: String,
    /// A server has an address too, for clients that have no DNS.
    pub address: Option<IpAddr>,
}

/// A leaf and `length - 1` intermediates. The root is trusted, and not sent.
#[derive(Clone, Copy)]
pub struct Chain {
    pub leaf: Key,
    pub issuer: Key,
    pub length: u32,
}

/// Whom a certificate is for.
#[derive(Clone, Copy)]
enum Holder<'a> {
    Authority { name: &'a str },
    Leaf(&'a Subject),
}

struct Issued {
    certificate: X509,
    key: PKey<Private>,
}

pub fn issue_chain(subject: &Subject, chain: Chain) -> Result<Identity> {
    let mut issuer = issue(Holder::Authority { name: "Example Root CA" }, chain.issuer, None)?;
    let root = issuer.certificate.clone();
    let mut sent = Vec::new();
    for level in 1..chain.length {
        let name = format!("Example Issuing CA {level}");
        issuer = issue(Holder::Authority { name: &name }, chain.issuer, Some(&issuer))?;
        sent.push(issuer.certificate.clone());
    }
    let leaf = issue(Holder::Leaf(subject), chain.leaf, Some(&issuer))?;
    sent.push(leaf.certificate);
    sent.reverse();
    Identity::new(&leaf.key, &sent, &root)
}

/// Without an issuer, the certificate signs itself.
fn issue(holder: Holder, kind: Key, issuer: Option<&Issued>) -> Result<Issued> {
    let key = generate(kind)?;
    let name = distinguished_name(holder)?;
    let mut builder = X509::builder()?;
    builder.set_version(VERSION_3)?;
    builder.set_serial_number(&*serial_number()?)?;
    builder.set_subject_name(&name)?;
    builder.set_issuer_name(issuer.map_or(&name, |issuer| issuer.certificate.subject_name()))?;
    builder.set_not_before(&*Asn1Time::from_unix(NOT_BEFORE)?)?;
    builder.set_not_after(&*Asn1Time::from_unix(NOT_AFTER)?)?;
    builder.set_pubkey(&key)?;
    for extension in extensions(&builder, holder, &key, issuer)? {
        builder.append_extension(extension)?;
    }
    let signer = issuer.map_or(&key, |issuer| &issuer.key);
    builder.sign(signer, digest_for(signer).unwrap_or(MessageDigest::null()))?;
    Ok(Issued { certificate: builder.build(), key })
}

fn distinguished_name(holder: Holder) -> Result<X509Name> {
    let common_name = match holder {
        Holder::Authority { name } => name,
        Holder::Leaf(subject) => &subject.name,
    };
    let mut name = X509Name::builder()?;
    name.append_entry_by_text("C", "US")?;
    name.append_entry_by_text("O", "Example Devices Ltd")?;
    name.append_entry_by_text("CN", common_name)?;
    Ok(name.build())
}

fn serial_number() -> Result<Asn1Integer> {
    let mut serial = BigNum::new()?;
    serial.rand(SERIAL_BITS, MsbOption::ONE, false)?;
    Ok(serial.to_asn1_integer()?)
}

fn extensions(
    builder: &X509Builder,
    holder: Holder,
    key: &PKey<Private>,
    issuer: Option<&Issued>,
) -> Result<Vec<X509Extension>> {
    let context = builder.x509v3_context(issuer.map(|issuer| &*issuer.certificate), None);
    let mut extensions = vec![SubjectKeyIdentifier::new().build(&context)?];
    let mut usage = KeyUsage::new();
    usage.critical().digital_signature();
    let mut constraints = BasicConstraints::new();
    constraints.critical();
    if let Holder::Leaf(subject) = holder {
        if key.rsa().is_ok() {
            usage.key_encipherment();
        } else if key.ec_key().is_ok() || key.dh().is_ok() {
            usage.key_agreement();
        }
        let mut names = SubjectAlternativeName::new();
        names.dns(&subject.name);
        if let Some(address) = subject.address {
            names.ip(&address.to_string());
        }
        extensions.push(names.build(&context)?);
    } else {
        usage.key_cert_sign().crl_sign();
        constraints.ca();
    }
    extensions.push(usage.build()?);
    extensions.push(constraints.build()?);
    if issuer.is_some() {
        extensions.push(AuthorityKeyIdentifier::new().keyid(true).build(&context)?);
        extensions.push(ExtendedKeyUsage::new().server_auth().client_auth().build()?);
        extensions.extend(ca_pointers()?);
    }
    Ok(extensions)
}

/// Tags of DER.
const OBJECT_ID: u8 = 0x06;
const SEQUENCE: u8 = 0x30;
const URL: u8 = 0x86;
const FIRST_FIELD: u8 = 0xa0;

/// Where to find the issuer, its revocation list and its policy (RFC 5280, section 4.2).
fn ca_pointers() -> Result<[X509Extension; 3]> {
    const AUTHORITY_INFORMATION_ACCESS: &str = "1.3.6.1.5.5.7.1.1";
    const CRL_DISTRIBUTION_POINTS: &str = "2.5.29.31";
    const CERTIFICATE_POLICIES: &str = "2.5.29.32";
    const OCSP: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 0x30, 1];
    const CA_ISSUERS: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 0x30, 2];
    const DOMAIN_VALIDATED: &[u8] = &[0x67, 0x81, 0x0c, 1, 2, 1];

    let responder = access(OCSP, "http://ocsp.example.test");
    let issuer = access(CA_ISSUERS, "http://pki.example.test/issuer.der");
    let list_name = der(FIRST_FIELD, &der(URL, b"http://pki.example.test/issuer.crl"));
    let list = der(SEQUENCE, &der(FIRST_FIELD, &list_name));
    let policy = der(SEQUENCE, &der(OBJECT_ID, DOMAIN_VALIDATED));
    Ok([
        extension(AUTHORITY_INFORMATION_ACCESS, &[responder, issuer].concat())?,
        extension(CRL_DISTRIBUTION_POINTS, &list)?,
        extension(CERTIFICATE_POLICIES, &policy)?,
    ])
}

fn access(method: &[u8], url: &str) -> Vec<u8> {
    der(SEQUENCE, &[der(OBJECT_ID, method), der(URL, url.as_bytes())].concat())
}

/// One that is not critical, and holds a sequence of these items.
fn extension(id: &str, items: &[u8]) -> Result<X509Extension> {
    let id = Asn1Object::from_str(id)?;
    let value = Asn1OctetString::new_from_bytes(&der(SEQUENCE, items))?;
    Ok(X509Extension::new_from_der(&id, false, &value)?)
}

/// Every value here is under 128 bytes, so that its length takes one byte.
fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag, content.len() as u8], content].concat()
}
