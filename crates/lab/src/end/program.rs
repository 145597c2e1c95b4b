//! A client that wiretoll only starts: the user's own command, or Chromium.

use std::fs;
use std::io::PipeReader;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use wiretoll_stacks::tls::{PSK_IDENTITY, PSK_KEY};
use wiretoll_study::Work;

use super::chromium;
use crate::job::Job;
use crate::machine::children_cpu_seconds;
use crate::programs::{self, Supervised};

/// How much of the end of a program's output is kept, and how much of its last line is shown.
const KEPT_BYTES: usize = 1 << 16;
const SHOWN_CHARACTERS: usize = 300;
const PROXIES: [&str; 6] =
    ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

pub struct Ran {
    pub cpu_s: f64,
    pub key_log: String,
}

pub async fn run(job: &Job) -> Result<Ran> {
    let folder = tempfile::tempdir().context("no temporary folder")?;
    let key_log = folder.path().join("keys.log");
    let (reader, writer) = std::io::pipe()?;
    let is_own = matches!(job.spec.work, Work::Command(_));
    let mut command;
    if let Work::Command(own) = &job.spec.work {
        command = programs::shell(&own.command, &[]);
        command.stdout(Stdio::null());
    } else {
        command = programs::shell("exec \"$@\"", &chromium::command_line(job, folder.path())?);
        command.stdout(writer.try_clone()?);
    }
    command.stderr(writer);
    command.env("WIRETOLL_KEYLOG", &key_log).env("SSLKEYLOGFILE", &key_log);
    tell_address(&mut command, job);
    tell_credentials(&mut command, job, folder.path())?;

    let name = if is_own { "the command" } else { "Chromium" };
    let before_s = children_cpu_seconds();
    let output = run_to_end(command, name, reader).await?;
    ensure!(
        is_own || job.spec.work.url().is_some() || chromium::has_loaded(&output),
        "Chromium did not load the page; does it still have this version and suite?"
    );
    Ok(Ran {
        cpu_s: children_cpu_seconds() - before_s,
        key_log: wiretoll_files::read_text(&key_log).unwrap_or_default() + "\n",
    })
}

fn tell_address(command: &mut Command, job: &Job) {
    let server = job.server(0);
    command.env("WIRETOLL_HOST", server.ip().to_string());
    command.env("WIRETOLL_PORT", server.port().to_string());
    if let Some(url) = job.spec.work.url() {
        command.env("WIRETOLL_URL", url);
        return;
    }
    let size = job.spec.work.size().unwrap_or(0);
    command.env("WIRETOLL_URL", format!("{}://{server}/{size}", job.spec.scheme()));
    // No proxy could reach the lab's own server.
    for name in PROXIES {
        command.env_remove(name);
    }
}

fn tell_credentials(command: &mut Command, job: &Job, folder: &Path) -> Result<()> {
    let servers = job.tls.iter().filter_map(|tls| tls.server.as_ref());
    let anchors: String = servers.map(|server| server.anchor.as_str()).collect();
    let ca_file = folder.join("wiretoll_ca.pem");
    fs::write(&ca_file, anchors)?;
    for name in ["WIRETOLL_CA", "SSL_CERT_FILE", "CURL_CA_BUNDLE"] {
        command.env(name, &ca_file);
    }
    let Some(tls) = job.tls.first() else { return Ok(()) };
    if let Some(client) = &tls.client {
        let client_file = folder.join("wiretoll_client_pem.pem");
        fs::write(&client_file, client.key_and_chain())?;
        command.env("WIRETOLL_CLIENT_PEM", client_file);
    }
    if tls.uses_psk {
        command.env("WIRETOLL_PSK_IDENTITY", PSK_IDENTITY);
        command.env("WIRETOLL_PSK", String::from_utf8_lossy(PSK_KEY).as_ref());
    }
    Ok(())
}

/// Returns the end of what it wrote to the pipe.
async fn run_to_end(command: Command, name: &str, reader: PipeReader) -> Result<String> {
    let mut program =
        Supervised::start(command).with_context(|| format!("{name} could not be started"))?;
    let reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let (status, output) = tokio::join!(program.wait(), read_tail(reader));
    let status = status?;
    ensure!(status.success(), "{name} ended with {status}: {}", last_words(&output));
    Ok(output)
}

async fn read_tail(mut reader: pipe::Receiver) -> String {
    let mut output = Vec::new();
    while reader.read_buf(&mut output).await.is_ok_and(|len| len > 0) {
        output.drain(..output.len().saturating_sub(KEPT_BYTES));
    }
    String::from_utf8_lossy(&output).into_owned()
}

fn last_words(output: &str) -> String {
    let last = output.lines().rfind(|line| !line.trim().is_empty());
    last.unwrap_or("it printed no error").chars().take(SHOWN_CHARACTERS).collect()
}
