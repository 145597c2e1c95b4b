//! A Chromium with a new profile, which can reach nothing but the page's hosts.

use std::path::Path;

use anyhow::Result;
use openssl::x509::X509;
use wiretoll_stacks::{LOADED_TITLE, ROOT_PATH};
use wiretoll_study::Protocol;

use crate::job::Job;
use crate::programs;

const FLAGS: &[&str] = &[
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--disk-cache-size=1",
    "--log-level=3",
    "--virtual-time-budget=60000",
    "--dump-dom",
];

pub fn command_line(job: &Job, profile: &Path) -> Result<Vec<String>> {
    let mut line = vec![
        programs::chromium()?.to_string_lossy().into_owned(),
        format!("--user-data-dir={}", profile.display()),
    ];
    line.extend(FLAGS.iter().map(|flag| flag.to_string()));
    let mut rules = String::new();
    let mut origins = Vec::new();
    for host in 0..job.spec.work.servers() {
        let name = job.name(host);
        let address = job.server(host);
        rules += &format!("MAP {name} {}, ", address.ip());
        origins.push(format!("{name}:{}", address.port()));
    }
    line.push(format!("--host-resolver-rules={rules}MAP * ~NOTFOUND"));
    line.push(format!("--ignore-certificate-errors-spki-list={}", pins(job)?.join(",")));
    if job.spec.work.protocol() == Some(Protocol::Http3) {
        line.push(format!("--origin-to-force-quic-on={}", origins.join(",")));
    }
    line.push(match job.spec.work.url() {
        Some(url) => url.into(),
        None => job.origin(0) + ROOT_PATH,
    });
    Ok(line)
}

/// Whether the document that it printed is the lab's own page, with all of its objects fetched.
pub fn has_loaded(output: &str) -> bool {
    output.contains(&format!("<title>{LOADED_TITLE}"))
}

/// The hashes of the servers' public keys, which it then takes without a trusted root.
fn pins(job: &Job) -> Result<Vec<String>> {
    let mut pins = Vec::new();
    for tls in &job.tls {
        if let Some(server) = &tls.server
            && !server.chain.is_empty()
        {
            let key = X509::from_pem(server.chain.as_bytes())?.public_key()?.public_key_to_der()?;
            pins.push(openssl::base64::encode_block(&openssl::sha::sha256(&key)));
        }
    }
    Ok(pins)
}
