//! Where the lab's own processes begin.

use anyhow::{Context, Result, anyhow};
use wiretoll_stacks::Role;

use crate::attachment::Attachment;
use crate::backends::Backends;
use crate::{end, rig};

const NOT_FOR_USERS: &str = "this command is wiretoll's own; use `wiretoll run`";

/// The body of the rig's and the ends' processes. `arguments` follow
/// [`CHILD_COMMAND`](crate::CHILD_COMMAND).
pub fn child_main(arguments: &[String]) -> Result<(), String> {
    let [name, kind, remote @ ..] = arguments else {
        return Err(NOT_FOR_USERS.into());
    };
    let result = match Role::ALL.into_iter().find(|role| role.name() == name) {
        Some(role) => end_main(role, kind),
        None => rig_main(kind, remote.first().map(String::as_str)),
    };
    result.map_err(|error| format!("{error:#}"))
}

/// The client end on a real device. It opens no port: its orders come on standard input.
pub fn agent_main() -> Result<(), String> {
    end::main(Role::Client, Attachment::Real).map_err(|error| format!("{error:#}"))
}

fn end_main(role: Role, attachment: &str) -> Result<()> {
    end::main(role, Attachment::named(attachment).context(NOT_FOR_USERS)?)
}

fn rig_main(kind: &str, remote: Option<&str>) -> Result<()> {
    let kind = kind.parse().map_err(|why: String| anyhow!(why))?;
    let mut backends = Backends::new(&std::env::current_exe()?);
    let backend = backends.of(kind).map_err(|why| anyhow!(why))?;
    rig::run_trials(backend.rig(kind, remote))
}
