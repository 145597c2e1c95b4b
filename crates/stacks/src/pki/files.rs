//! Certificates that the user or the system has.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::x509::X509;

use super::identity::Identity;
use crate::hosts::SERVER_NAME;

const SYSTEM_BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/// What a real server is checked against: the user's CA, or the system's roots.
pub fn trusting(ca: Option<&Path>) -> Result<Identity> {
    let path = match ca {
        Some(path) => path.into(),
        None => system_roots()
            .context("this machine has no root certificates; name the server's CA with `ca`")?,
    };
    match wiretoll_files::read_text(&path) {
        Ok(anchor) if anchor.contains("BEGIN CERTIFICATE") => {
            Ok(Identity { key: String::new(), chain: String::new(), anchor })
        }
        _ => bail!("{} is no PEM file of certificates; check `ca`", path.display()),
    }
}

fn system_roots() -> Option<PathBuf> {
    let named = std::env::var_os("SSL_CERT_FILE").map(PathBuf::from);
    named.into_iter().chain(SYSTEM_BUNDLES.map(PathBuf::from)).find(|path| path.is_file())
}

/// The user's chain and its server's name. Its last certificate is what the client trusts.
pub fn from_file(path: &Path) -> Result<(Identity, String)> {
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
    let name = alternative_name(leaf).or_else(|| common_name(leaf));
    let name = name.as_deref().unwrap_or(SERVER_NAME).replace('*', "www");
    Ok((Identity::new(&key, &chain, last)?, name))
}

fn alternative_name(certificate: &X509) -> Option<String> {
    let names = certificate.subject_alt_names()?;
    names.iter().find_map(|name| name.dnsname().map(String::from))
}

fn common_name(certificate: &X509) -> Option<String> {
    let entry = certificate.subject_name().entries_by_nid(Nid::COMMONNAME).next()?;
    Some(String::from_utf8_lossy(entry.data().as_slice()).into_owned())
}
