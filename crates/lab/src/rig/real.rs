//! The rig for a real network. Its client runs on this machine, or on a device over ssh or adb.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use wiretoll_capture::Nanos;
use wiretoll_study::LabKind;

use super::recorder::write_sniffed;
use super::{Reports, Rig, answer, local_end, rest, timed_out, wait};
use crate::machine::epoch_nanos;
use crate::messages::{Job, Measured, Order, Report, RigReply, Role};
use crate::peer::Peer;
use crate::{needs, programs};

/// For the last ACKs, which the kernel sends after the client has ended.
const AFTERMATH: Duration = Duration::from_millis(50);

pub struct Real {
    lab: LabKind,
    client: Peer,
    server: Option<Peer>,
    /// This machine's address, as the device sees it.
    reachable_at: IpAddr,
}

/// The command that starts the agent, whose orders then come only through that command's pipe.
fn agent(lab: LabKind, remote: &str) -> Result<Command> {
    let place = remote.split_once("://").map_or(remote, |(_, place)| place);
    let (device, path) = place.split_once('/').unwrap_or((place, ""));
    let own = std::env::current_exe()?.with_file_name("");
    let own = shlex::try_quote(&own.to_string_lossy())?.into_owned();
    let line = match path {
        "" => format!(
            "PATH=\"$PATH:$HOME/.cargo/bin:$HOME/.local/bin:/data/local/tmp\":{own}; exec wiretoll agent"
        ),
        path => format!("exec {} agent", shlex::try_quote(&format!("/{path}"))?),
    };
    let mut command = Command::new(programs::find(lab.name())?);
    if lab == LabKind::Ssh {
        let flags = std::env::var("WIRETOLL_SSH_OPTIONS").unwrap_or_default();
        command.args(shlex::split(&flags).context("$WIRETOLL_SSH_OPTIONS has an unclosed quote")?);
        let options = [
            "BatchMode=yes",
            "ConnectTimeout=10",
            "ServerAliveInterval=10",
            "ServerAliveCountMax=2",
        ];
        command.args(options.iter().flat_map(|option| ["-o", option])).args([
            "-T",
            "--",
            &format!("ssh://{device}"),
        ]);
    } else {
        command.args(["-s", device].iter().filter(|_| !device.is_empty())).args(["shell", "-T"]);
    }
    command.arg(line);
    Ok(command)
}

impl Real {
    pub fn new(lab: LabKind, remote: Option<&str>) -> Result<Self> {
        let mut client = match remote {
            Some(remote) => Peer::start_quietly("the device", &mut agent(lab, remote)?)?,
            None => Peer::start("the client", &mut local_end(Role::Client, lab)?)?,
        };
        let hello = answer(&mut client)?;
        let version = env!("CARGO_PKG_VERSION");
        ensure!(
            hello.version == version,
            "the device has wiretoll {}; install {version} there",
            hello.version
        );
        let reachable_at =
            hello.caller.filter(|_| lab == LabKind::Ssh).unwrap_or(Ipv4Addr::LOCALHOST.into());
        Ok(Self { lab, client, server: None, reachable_at })
    }

    /// What to add to the client's clock to get this machine's, from the quickest of a few questions.
    fn clock_offset(&mut self) -> Result<Nanos> {
        let mut best = (Nanos::MAX, 0);
        for _ in (0..5).filter(|_| self.lab != LabKind::Host) {
            let (asked, clock, answered) =
                (epoch_nanos(), ask(&mut self.client, &Order::Clock)?.clock, epoch_nanos());
            best = best.min((answered - asked, asked.midpoint(answered) - clock));
        }
        Ok(best.1)
    }

    fn play(&mut self, job: &Job, fresh: bool) -> Result<RigReply> {
        let (mut job, offset) = (job.clone(), self.clock_offset()?);
        let prepare = |job: &Job| Order::Prepare { job: Box::new(job.clone()), fresh };
        let mut server_captures = false;
        if job.params.url.is_none() && self.server.is_none() {
            answer(
                self.server
                    .insert(Peer::start("the server", &mut local_end(Role::Server, self.lab)?)?),
            )?;
        }
        let mut server = self.server.as_mut().filter(|_| job.params.url.is_none());
        if let Some(server) = &mut server {
            job.site = Some(SocketAddr::new(
                job.params.listen.unwrap_or(self.reachable_at),
                job.params.standard_port(),
            ));
            let ready = ask(server, &prepare(&job))?;
            (job.site, server_captures) = (ready.site, ready.cannot_capture.is_none());
        }
        let cannot_capture = ask(&mut self.client, &prepare(&job))?.cannot_capture;
        if let Some(why) = cannot_capture.as_ref().filter(|_| !server_captures) {
            return Err(anyhow!(String::from(needs::right_to_capture(why))));
        }
        let mut ends: Vec<_> = [&mut self.client].into_iter().chain(server).collect();
        let rest = if crate::meter::Meter::is_on_device(&job.params) {
            rest(&job)
        } else {
            Duration::ZERO
        };
        std::thread::sleep(rest);
        let reports = run_to_end(&mut ends, &job)?;
        std::thread::sleep(rest.max(AFTERMATH));
        let mut records =
            ends.iter_mut().map(|end| ask(end, &Order::Finish)).collect::<Result<Vec<_>>>()?;
        let samples =
            records[0].samples.iter().map(|(time, watts)| (time + offset, *watts)).collect();
        let (mut frames, offset) = if cannot_capture.is_some() {
            (records.swap_remove(1).frames, 0)
        } else {
            (records.swap_remove(0).frames, offset)
        };
        let ports = reports.0[0]
            .as_ref()
            .map(|client| &client.ports)
            .filter(|ports| cannot_capture.is_none() && !ports.is_empty());
        frames.retain(|frame| {
            ports.is_none_or(|ports| {
                frame.client.port() == 0 || ports.contains(&frame.client.port())
            })
        });
        frames.iter_mut().for_each(|frame| frame.time += offset);
        if let Some(Err(reason)) =
            job.capture.as_ref().map(|path| write_sniffed(path, &frames, &reports.key_log()))
        {
            return Ok(RigReply::Unwritable(reason));
        }
        let warning = cannot_capture.map(|why| format!("the device cannot capture ({why}), so that this capture and its times are the server's"));
        Ok(RigReply::Done(Measured { samples, warning, ..reports.measured(&job, [0.0; 3]) }))
    }
}

impl Rig for Real {
    fn run(&mut self, job: &Job, fresh: bool) -> RigReply {
        self.play(job, fresh).unwrap_or_else(|error| RigReply::Failed(format!("{error:#}")))
    }
}

fn ask(peer: &mut Peer, order: &Order) -> Result<Report> {
    peer.send(order)?;
    answer(peer)
}

/// `ends` are the client and perhaps the server.
fn run_to_end(ends: &mut [&mut Peer], job: &Job) -> Result<Reports> {
    ends.iter_mut().rev().try_for_each(|end| end.send(&Order::Run))?;
    let (deadline, mut reports) =
        (Instant::now() + Duration::from_secs_f64(job.params.timeout), Reports::default());
    while reports.0.iter().flatten().count() < ends.len() {
        let left =
            deadline.checked_duration_since(Instant::now()).with_context(|| timed_out(job))?;
        let is_ready = wait(&ends.iter().map(|end| end.replies()).collect::<Vec<_>>(), left)?;
        for index in (0..ends.len()).filter(|index| is_ready[*index]) {
            reports.0[index] = Some(answer(ends[index])?);
            ends[index + 1..].iter_mut().try_for_each(|server| server.send(&Order::Stop))?;
        }
    }
    Ok(reports)
}
