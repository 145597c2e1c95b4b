//! The rig's process: it starts the ends, leads them through each trial, and writes its capture.

mod emulated;
mod kernel_clock;
mod path;
pub mod port;
mod real;
pub mod recorder;

use std::io::{self, BufRead};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use rustix::event::{PollFd, PollFlags, poll};
use wiretoll_study::{CpuTimes, LabKind, StreamCount};
use wiretoll_units::show;

use crate::CHILD_COMMAND;
use crate::messages::{EndReply, Job, Measured, Report, RigReply, Role};
use crate::peer::{Peer, reply};

/// For steps that send nothing over the link.
const SET_UP_TIME: Duration = Duration::from_secs(90);

/// The ends, and the network between them.
trait Rig {
    /// With `fresh`, the client first forgets its sessions. A failed trial's capture is written
    /// too, since it shows why.
    fn run(&mut self, job: &Job, fresh: bool) -> RigReply;
}

pub fn main(lab: LabKind, remote: Option<&str>) -> Result<()> {
    let rig = match lab.is_real() {
        true => real::Real::new(lab, remote).map(|rig| Box::new(rig) as Box<dyn Rig>),
        false => emulated::Emulated::new(lab).map(|rig| Box::new(rig) as _),
    };
    let mut rig = match rig {
        Ok(rig) => rig,
        Err(error) => {
            reply(&RigReply::Failed(format!("{error:#}")));
            return Ok(());
        }
    };
    reply(&RigReply::Ready);
    for line in io::stdin().lock().lines() {
        reply(&trial(&mut *rig, &serde_json::from_str(&line?)?));
    }
    Ok(())
}

fn trial(rig: &mut dyn Rig, job: &Job) -> RigReply {
    if job.resumes() {
        if let RigReply::Failed(reason) = rig.run(&job.rehearsal(), true) {
            return RigReply::Failed(format!("in the connection that gets a session, {reason}"));
        }
        // A meter must not take that connection for this one's start-up.
        std::thread::sleep(rest(job).min(Duration::from_secs(30)));
    }
    rig.run(job, !job.resumes())
}

fn rest(job: &Job) -> Duration {
    Duration::from_secs_f64(job.params.rest.filter(|_| job.capture.is_some()).unwrap_or(0.0))
}

fn local_end(role: Role, lab: LabKind) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args([CHILD_COMMAND, role.name(), lab.name()]);
    Ok(command)
}

/// An end's reply, with its failure as an error.
fn answer(peer: &mut Peer) -> Result<Report> {
    match peer.receive(Instant::now() + SET_UP_TIME, || false)? {
        EndReply::Done(report) => Ok(*report),
        EndReply::Failed(reason) => Err(anyhow!("{}: {reason}", peer.name)),
    }
}

/// Sleeps until one of `sources` can be read, or for `pause` at most, and says which can.
fn wait(sources: &[BorrowedFd], pause: Duration) -> Result<Vec<bool>> {
    let parent = io::stdin();
    let all = sources.iter().copied().chain([parent.as_fd()]);
    let mut all: Vec<_> = all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
    // The kernel lets a long sleep overrun by a thousandth of its length.
    let pause = if pause > Duration::from_millis(2) { pause - pause / 16 } else { pause };
    match poll(&mut all, Some(&pause.try_into()?)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => bail!(error),
    }
    let mut is_ready: Vec<_> = all.iter().map(|source| !source.revents().is_empty()).collect();
    if is_ready.pop() == Some(true) {
        bail!("wiretoll has gone");
    }
    Ok(is_ready)
}

fn timed_out(job: &Job) -> anyhow::Error {
    let time = show::seconds(job.params.timeout);
    match job.params.command {
        Some(_) => anyhow!(
            "the command did not end within {time}, and was stopped; if it needs longer, raise `timeout`"
        ),
        None => anyhow!(
            "it did not end within {time}; if the link is that slow or lossy, raise `timeout`"
        ),
    }
}

/// What each role has reported of its run.
#[derive(Default)]
struct Reports([Option<Report>; 3]);

impl Reports {
    fn has(&self, role: Role) -> bool {
        self.0[role as usize].is_some()
    }

    /// Some stacks log only as a client, and some clients not at all.
    fn key_log(&self) -> String {
        let lines: std::collections::BTreeSet<_> =
            self.0.iter().flatten().flat_map(|report| report.key_log.lines()).collect();
        lines.into_iter().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
    }

    /// `kernel_s` is the kernel's work on the frames that each role received.
    fn measured(self, job: &Job, kernel_s: [f64; 3]) -> Measured {
        let [client, server, _] = self.0;
        let whole = |report: &Report, role: Role| {
            report.cpu_s + report.daemons_cpu_s + kernel_s[role as usize]
        };
        let client = client.unwrap_or_default();
        let counts = client.stream.zip(server.as_ref().and_then(|server| server.stream));
        Measured {
            cpu: CpuTimes {
                client: whole(&client, Role::Client),
                client_process: client.cpu_s,
                server: server.as_ref().map(|server| whole(server, Role::Server)),
                client_handshake: client.handshake_cpu_s,
                server_handshake: server.and_then(|server| server.handshake_cpu_s),
            },
            stream: counts.map(|(got, StreamCount { sent, .. })| {
                StreamCount { sent, lost_on_link: sent.saturating_sub(got.received), ..got }
                    .taking(None, job.params.datagram.unwrap_or(0))
            }),
            ..Measured::default()
        }
    }
}
