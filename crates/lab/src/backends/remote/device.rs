//! How `wiretoll agent` is started on a device.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use wiretoll_study::LabKind;

use crate::needs::{self, Lack};

/// Where a device may have wiretoll, which the path of a remote command often lacks.
const USUAL_FOLDERS: &str = "$HOME/.cargo/bin:$HOME/.local/bin:/data/local/tmp";
const SSH_OPTIONS: [&str; 4] =
    ["BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=10", "ServerAliveCountMax=2"];

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Ssh,
    Adb,
}

impl Shell {
    /// `None` for a client on this machine.
    pub fn of(kind: LabKind) -> Option<Self> {
        match kind {
            LabKind::Ssh => Some(Self::Ssh),
            LabKind::Adb => Some(Self::Adb),
            _ => None,
        }
    }

    pub fn program(self) -> Result<PathBuf, Lack> {
        match self {
            Self::Ssh => needs::installed("ssh", "openssh-client"),
            Self::Adb => needs::installed("adb", "adb"),
        }
    }
}

pub struct Device<'a> {
    pub shell: Shell,
    /// A host for ssh. A serial number for adb, or empty for its only device.
    name: &'a str,
    /// Of wiretoll there, without the first slash. Empty if it is to be looked for.
    path: &'a str,
}

impl<'a> Device<'a> {
    /// `address` is as in `ssh://pi@host/opt/wiretoll`.
    pub fn at(shell: Shell, address: &'a str) -> Self {
        let place = address.split_once("://").map_or(address, |(_, place)| place);
        let (name, path) = place.split_once('/').unwrap_or((place, ""));
        Self { shell, name, path }
    }

    /// The command that starts the agent, whose orders then come only through that command's pipe.
    pub fn agent(&self) -> Result<Command> {
        let line = self.agent_line()?;
        let mut command = Command::new(self.shell.program().map_err(|lack| anyhow!(lack.why))?);
        match self.shell {
            Shell::Ssh => {
                command.args(users_ssh_options()?);
                for option in SSH_OPTIONS {
                    command.args(["-o", option]);
                }
                command.args(["-T", "--", &format!("ssh://{}", self.name)]);
            }
            Shell::Adb => {
                if !self.name.is_empty() {
                    command.args(["-s", self.name]);
                }
                command.args(["shell", "-T"]);
            }
        }
        command.arg(line);
        Ok(command)
    }

    /// For the device's shell.
    fn agent_line(&self) -> Result<String> {
        if !self.path.is_empty() {
            return Ok(format!("exec {} agent", shlex::try_quote(&format!("/{}", self.path))?));
        }
        let own_folder = std::env::current_exe()?.with_file_name("");
        let own_folder = shlex::try_quote(&own_folder.to_string_lossy())?.into_owned();
        Ok(format!("PATH=\"$PATH:{USUAL_FOLDERS}\":{own_folder}; exec wiretoll agent"))
    }
}

fn users_ssh_options() -> Result<Vec<String>> {
    let options = std::env::var("WIRETOLL_SSH_OPTIONS").unwrap_or_default();
    shlex::split(&options).context("$WIRETOLL_SSH_OPTIONS has an unclosed quote")
}
