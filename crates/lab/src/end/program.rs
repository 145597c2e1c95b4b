//! A client that wiretoll only starts: the user's own command, or Chromium.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use openssl::x509::X509;
use tokio::io::AsyncReadExt;
use wiretoll_study::Protocol;

use super::protocols::site::{LOADED, ROOT};
use crate::machine::children_cpu_seconds;
use crate::messages::Job;
use crate::programs::{self, Supervised};
use wiretoll_stacks::tls::PSK;

/// How much of the end of a program's output is kept.
const KEPT_BYTES: usize = 1 << 16;
const PROXIES: [&str; 6] =
    ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

/// Returns the program's CPU time, and its key log.
pub async fn run(job: &Job) -> Result<(Option<f64>, String)> {
    let folder = tempfile::tempdir().context("no temporary folder")?;
    let key_log = folder.path().join("keys.log");
    let mut command = match &job.params.command {
        Some(line) => programs::shell(line, &[]),
        None => programs::shell("exec \"$@\"", &chromium(job, folder.path())?),
    };
    let (server, tls) = (job.server(0), job.tls.first());
    let url = job.params.url.clone().unwrap_or_else(|| {
        format!("{}://{server}/{}", job.params.scheme(), job.params.size.unwrap_or(0))
    });
    command
        .env("WIRETOLL_URL", url)
        .env("WIRETOLL_HOST", server.ip().to_string())
        .env("WIRETOLL_PORT", server.port().to_string());
    command.env("WIRETOLL_KEYLOG", &key_log).env("SSLKEYLOGFILE", &key_log);
    let identities = [
        (
            &["WIRETOLL_CA", "SSL_CERT_FILE", "CURL_CA_BUNDLE"][..],
            Some(job.tls.iter().filter_map(|tls| Some(&tls.server.as_ref()?.anchor[..])).collect()),
        ),
        (
            &["WIRETOLL_CLIENT_PEM"],
            tls.and_then(|tls| tls.client.as_ref())
                .map(|client| [&client.key[..], &client.chain].concat()),
        ),
    ];
    for (names, pem) in
        identities.into_iter().filter_map(|(names, pem): (_, Option<String>)| Some((names, pem?)))
    {
        let path = folder.path().join(names[0].to_lowercase() + ".pem");
        fs::write(&path, pem)?;
        command.envs(names.iter().map(|name| (name, &path)));
    }
    if tls.is_some_and(|tls| tls.uses_psk) {
        command
            .env("WIRETOLL_PSK_IDENTITY", PSK.0)
            .env("WIRETOLL_PSK", String::from_utf8_lossy(&PSK.1).as_ref());
    }
    PROXIES
        .iter()
        .filter(|_| job.params.url.is_none())
        .fold(&mut command, |command, name| command.env_remove(name));
    let name = if job.params.command.is_some() { "the command" } else { "Chromium" };
    let (reader, writer) = std::io::pipe()?;
    command
        .stdout(if job.params.command.is_some() {
            Stdio::null()
        } else {
            writer.try_clone()?.into()
        })
        .stderr(writer);

    let before = children_cpu_seconds();
    let mut program =
        Supervised::start(command).with_context(|| format!("{name} could not be started"))?;
    let mut reader = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?;
    let mut output = Vec::new();
    let read = async {
        while reader.read_buf(&mut output).await.is_ok_and(|len| len > 0) {
            output.drain(..output.len().saturating_sub(KEPT_BYTES));
        }
    };
    let (status, ()) = tokio::join!(program.wait(), read);
    let (status, output) = (status?, String::from_utf8_lossy(&output));
    let last: String = output
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or("it printed no error")
        .chars()
        .take(300)
        .collect();
    ensure!(status.success(), "{name} ended with {status}: {last}");
    ensure!(
        job.params.command.is_some()
            || job.params.url.is_some()
            || output.contains(&format!("<title>{LOADED}")),
        "Chromium did not load the page; does it still have this version and suite?"
    );
    Ok((
        Some(children_cpu_seconds() - before),
        wiretoll_files::read_text(&key_log).unwrap_or_default() + "\n",
    ))
}

/// The command line of a Chromium with a new profile, which can reach nothing but the page's hosts.
fn chromium(job: &Job, folder: &Path) -> Result<Vec<String>> {
    let flags = "--headless --no-sandbox --disable-gpu --no-first-run --no-proxy-server --disable-background-networking \
        --disable-component-update --disable-sync --disable-dev-shm-usage --disk-cache-size=1 --log-level=3 --virtual-time-budget=60000 --dump-dom";
    let mut line = vec![
        programs::chromium()?.to_string_lossy().into_owned(),
        format!("--user-data-dir={}", folder.display()),
    ];
    line.extend(flags.split_whitespace().map(String::from));
    let rules: String = (0..job.servers())
        .map(|host| format!("MAP {} {}, ", job.name(host), job.server(host).ip()))
        .collect();
    line.push(format!("--host-resolver-rules={rules}MAP * ~NOTFOUND"));
    let mut pins = Vec::new();
    for identity in job
        .tls
        .iter()
        .filter_map(|tls| tls.server.as_ref())
        .filter(|identity| !identity.chain.is_empty())
    {
        let key = X509::from_pem(identity.chain.as_bytes())?.public_key()?.public_key_to_der()?;
        pins.push(openssl::base64::encode_block(&openssl::sha::sha256(&key)));
    }
    line.push(format!("--ignore-certificate-errors-spki-list={}", pins.join(",")));
    if job.params.protocol == Some(Protocol::Http3) {
        let origins: Vec<_> = (0..job.servers())
            .map(|host| format!("{}:{}", job.name(host), job.server(host).port()))
            .collect();
        line.push(format!("--origin-to-force-quic-on={}", origins.join(",")));
    }
    line.push(job.params.url.clone().unwrap_or_else(|| job.origin(0) + ROOT));
    Ok(line)
}
