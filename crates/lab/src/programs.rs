//! Other people's programs that the lab runs.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// Where administrators' programs are, which a user's own path often lacks.
const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin:\
    /usr/lib/ipsec:/usr/libexec/ipsec";
/// Many times what a daemon needs.
const START_TIME: Duration = Duration::from_secs(20);
const TRY_AGAIN: Duration = Duration::from_millis(5);

pub fn find(name: &str) -> Result<PathBuf> {
    let own = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&own)
        .chain(std::env::split_paths(SYSTEM_PATH))
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .with_context(|| format!("{name} is not installed"))
}

/// Runs a program to its end, and returns what it printed.
pub fn run(program: &str, arguments: &[&str], input: &str) -> Result<String> {
    let mut command = Command::new(find(program)?);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    child.stdin.take().context("no pipe")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program}: {}", complaint.lines().next().unwrap_or("failed"));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Runs lines of commands for `ip`.
pub fn ip(commands: &str) -> Result<()> {
    run("ip", &["-batch", "-"], commands)?;
    Ok(())
}

/// A program that runs until this is dropped, or until this process dies.
pub struct Daemon {
    pub child: Child,
}

impl Daemon {
    pub fn start(command: &mut Command) -> Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        crate::linux::end_with_parent(command);
        Ok(Self { child: command.spawn()? })
    }

    /// Waits until `attempt` works, which shows that the program has started.
    pub async fn until<T>(
        &mut self,
        name: &str,
        attempt: impl AsyncFn() -> std::io::Result<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + START_TIME;
        loop {
            if let Ok(ready) = attempt().await {
                return Ok(ready);
            }
            ensure!(self.child.try_wait()?.is_none(), "{name} ended as it started");
            ensure!(
                Instant::now() < deadline,
                "{name} runs but takes no orders; `wiretoll doctor` says what it lacks"
            );
            tokio::time::sleep(TRY_AGAIN).await;
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn chromium() -> Result<PathBuf> {
    for name in ["chromium", "chromium-browser", "google-chrome"] {
        if let Ok(path) = find(name) {
            return Ok(path);
        }
    }
    bail!("chromium is not installed")
}

/// A shell line in a process group of its own, which ends as a whole when the pipe to its standard
/// input closes. That happens however wiretoll ends.
pub fn shell(line: &str, arguments: &[String]) -> Command {
    const SUPERVISOR: &str =
        "exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec sh -c \"$@\" </dev/null 3<&-";
    let mut shell = Command::new("sh");
    shell.args(["-c", SUPERVISOR, "sh", line, "sh"]).args(arguments).stdin(Stdio::piped());
    shell.process_group(0);
    shell
}

/// A running [`shell`].
pub struct Supervised {
    child: tokio::process::Child,
}

impl Supervised {
    pub fn start(command: Command) -> Result<Self> {
        Ok(Self { child: tokio::process::Command::from(command).spawn()? })
    }

    /// Whatever it left running is ended with it.
    pub async fn wait(&mut self) -> std::io::Result<std::process::ExitStatus> {
        let _lifeline = self.child.stdin.take();
        self.child.wait().await
    }
}
