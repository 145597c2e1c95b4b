//! The rig for a real network. It sees no frames, so the ends capture them.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use wiretoll_capture::Nanos;
use wiretoll_stacks::Role;

use super::device::{Device, Shell};
use crate::attachment::Attachment;
use crate::job::{Job, has_meter_on_device};
use crate::machine::epoch_nanos;
use crate::messages::{Order, Report, RigReply, Sniffed};
use crate::needs;
use crate::outcome::Measured;
use crate::peer::Peer;
use crate::recorder::Recorder;
use crate::rig::{KernelWork, Reports, Rig, answer, local_end, timed_out, wait};

/// For the last ACKs, which the kernel sends after the client has ended.
const AFTERMATH: Duration = Duration::from_millis(50);
const CLOCK_QUESTIONS: usize = 5;

pub struct Real {
    client: Peer,
    is_client_remote: bool,
    /// Started for the first trial that calls no real server.
    server: Option<Peer>,
    /// This machine's address, as the client sees it.
    reachable_at: IpAddr,
}

impl Real {
    /// Without a device, the client runs on this machine.
    pub fn new(device: Option<Device>) -> Result<Self> {
        let mut client = match &device {
            Some(device) => Peer::start_quietly("the device", &mut device.agent()?)?,
            None => start_local(Role::Client)?,
        };
        let hello = answer(&mut client)?;
        let version = env!("CARGO_PKG_VERSION");
        ensure!(
            hello.version == version,
            "the device has wiretoll {}; install {version} there",
            hello.version
        );
        let reachable_at = match (&device, hello.caller) {
            (Some(device), Some(caller)) if device.shell == Shell::Ssh => caller,
            _ => Ipv4Addr::LOCALHOST.into(),
        };
        Ok(Self { client, is_client_remote: device.is_some(), server: None, reachable_at })
    }

    /// What to add to the client's clock to get this machine's, from the quickest of a few
    /// questions.
    fn clock_offset(&mut self) -> Result<Nanos> {
        if !self.is_client_remote {
            return Ok(0);
        }
        let mut quickest = Nanos::MAX;
        let mut offset = 0;
        for _ in 0..CLOCK_QUESTIONS {
            let asked = epoch_nanos();
            let clock = ask(&mut self.client, &Order::Clock)?.clock;
            let answered = epoch_nanos();
            if answered - asked < quickest {
                quickest = answered - asked;
                offset = asked.midpoint(answered) - clock;
            }
        }
        Ok(offset)
    }

    /// Returns why the client cannot capture, if the server does so in its place.
    fn prepare(&mut self, job: &Job, fresh: bool) -> Result<Option<String>> {
        let order = |site| Order::Prepare { job: Box::new(Job { site, ..job.clone() }), fresh };
        let mut site = job.site;
        let mut server_captures = false;
        if has_own_server(job) {
            let address = job.spec.place.listen.unwrap_or(self.reachable_at);
            let wanted = SocketAddr::new(address, job.spec.standard_port());
            let ready = ask(self.started_server()?, &order(Some(wanted)))?;
            site = ready.site;
            server_captures = ready.cannot_capture.is_none();
        }
        let cannot_capture = ask(&mut self.client, &order(site))?.cannot_capture;
        if let Some(why) = &cannot_capture
            && !server_captures
        {
            bail!(String::from(needs::right_to_capture(why)));
        }
        Ok(cannot_capture)
    }

    fn started_server(&mut self) -> Result<&mut Peer> {
        if self.server.is_none() {
            answer(self.server.insert(start_local(Role::Server)?))?;
        }
        self.server.as_mut().context("no server")
    }

    fn play(&mut self, job: &Job, fresh: bool) -> Result<RigReply> {
        let offset = self.clock_offset()?;
        let cannot_capture = self.prepare(job, fresh)?;
        let mut server = if has_own_server(job) { self.server.as_mut() } else { None };

        let rest = if has_meter_on_device(&job.spec) { job.rest() } else { Duration::ZERO };
        sleep(rest);
        let reports = run_to_end(&mut self.client, server.as_deref_mut(), job)?;
        sleep(rest.max(AFTERMATH));

        let Report { frames, mut samples, .. } = ask(&mut self.client, &Order::Finish)?;
        let servers_frames = match server {
            Some(server) => ask(server, &Order::Finish)?.frames,
            None => Vec::new(),
        };
        for sample in &mut samples {
            sample.time += offset;
        }
        let frames = match cannot_capture {
            Some(_) => servers_frames,
            None => clients_own(frames, reports.client_ports(), offset),
        };
        if let Some(path) = &job.capture
            && let Err(reason) = write_capture(path, &frames, &reports.key_log())
        {
            return Ok(RigReply::Unwritable(reason));
        }
        let warning = cannot_capture.map(|why| {
            format!(
                "the device cannot capture ({why}), \
                 so that this capture and its times are the server's"
            )
        });
        let mut measured = reports.measured(job, KernelWork::default());
        for time in &mut measured.requests_done {
            *time += offset;
        }
        Ok(RigReply::Done(Box::new(Measured { samples, warning, ..measured })))
    }
}

impl Rig for Real {
    fn run(&mut self, job: &Job, fresh: bool) -> RigReply {
        self.play(job, fresh).unwrap_or_else(|error| RigReply::Failed(format!("{error:#}")))
    }
}

fn has_own_server(job: &Job) -> bool {
    job.spec.work.url().is_none()
}

fn start_local(role: Role) -> Result<Peer> {
    Peer::start(role.title(), &mut local_end(role, Attachment::Real)?)
}

fn ask(peer: &mut Peer, order: &Order) -> Result<Report> {
    peer.send(order)?;
    answer(peer)
}

fn run_to_end(client: &mut Peer, mut server: Option<&mut Peer>, job: &Job) -> Result<Reports> {
    if let Some(server) = &mut server {
        server.send(&Order::Run)?;
    }
    client.send(&Order::Run)?;
    let deadline = Instant::now() + Duration::from_secs_f64(job.spec.timeout_s);
    let mut reports = Reports::default();
    while !reports.has(Role::Client) || (server.is_some() && !reports.has(Role::Server)) {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            return Err(timed_out(job));
        };
        let mut sources = vec![client.replies()];
        if let Some(server) = &server {
            sources.push(server.replies());
        }
        let has_replied = wait(&sources, left)?;
        if has_replied[Role::Client as usize] {
            reports.set(Role::Client, answer(client)?);
            if let Some(server) = &mut server {
                server.send(&Order::Stop)?;
            }
        }
        if let Some(server) = &mut server
            && has_replied[Role::Server as usize]
        {
            reports.set(Role::Server, answer(server)?);
        }
    }
    Ok(reports)
}

/// The frames of the client's own connections, by this machine's clock. Other programs on the
/// device may call the same server. A client that names no `ports` gets all.
fn clients_own(mut frames: Vec<Sniffed>, ports: &[u16], offset: Nanos) -> Vec<Sniffed> {
    if !ports.is_empty() {
        frames.retain(|frame| frame.is_later_fragment() || ports.contains(&frame.client.port()));
    }
    for frame in &mut frames {
        frame.time += offset;
    }
    frames
}

fn write_capture(path: &Path, frames: &[Sniffed], key_log: &str) -> Result<(), String> {
    // The end has cut them already.
    let headers_only = false;
    let mut recorder = Recorder::new(path, headers_only);
    for frame in frames {
        recorder.frame(frame.time, &frame.bytes, frame.len);
    }
    recorder.finish(path, key_log)
}
