//! The rig that passes every frame itself, over an emulated path.

use std::time::Duration;

use anyhow::{Result, ensure};
use command_fds::{CommandFdExt, FdMapping};
use wiretoll_capture::Nanos;
use wiretoll_study::LabKind;

use super::kernel_clock::KernelClock;
use super::path::RecordedPath;
use super::port::{Port, SocketPort};
use super::recorder::dropped_frames;
use super::{Reports, Rig, answer, local_end, timed_out, wait};
use crate::linux;

use crate::messages::{Job, LINK_FD, Measured, Order, Report, RigReply, Role};
use crate::peer::Peer;

/// Frames that are due together go out in batches of this size, with a look at the ports between.
const BATCH: usize = 16;

struct End {
    role: Role,
    peer: Peer,
    port: Box<dyn Port>,

    /// The kernel's work on the frames that it has received in this run.
    kernel_s: f64,
}

pub struct Emulated {
    lab: LabKind,
    /// In the order of [`Role::ALL`]. The phone starts with the first relayed trial.
    ends: Vec<End>,
}

impl End {
    fn start(role: Role, lab: LabKind) -> Result<Self> {
        let (mut command, mut socket_port) = (local_end(role, lab)?, None);
        if lab == LabKind::Embedded {
            let (port, far) = SocketPort::pair()?;
            command.fd_mappings(vec![FdMapping { parent_fd: far.into(), child_fd: LINK_FD }])?;
            socket_port = Some(Box::new(port));
        }
        let mut peer = Peer::start(role.title(), &mut command)?;
        answer(&mut peer)?;
        let port: Box<dyn Port> = match socket_port {
            Some(port) => port,
            None => linux::wire(role, peer.id())?,
        };
        Ok(Self { role, peer, port, kernel_s: 0.0 })
    }

    fn collect(&mut self, path: &mut RecordedPath) {
        self.port.drain(&mut |stamp, frame| path.offer(self.role, stamp, frame));
    }

    fn deliver(&mut self, path: &mut RecordedPath, clock: &KernelClock) -> Result<()> {
        for _ in 0..BATCH {
            let is_delivered = path.deliver(self.role, |frame| {
                let before = clock.start();
                self.port.send(frame)?;
                self.kernel_s += clock.stop() - before;
                Ok(())
            })?;
            if !is_delivered {
                break;
            }
            self.collect(path);
        }
        Ok(())
    }
}

impl Emulated {
    pub fn new(lab: LabKind) -> Result<Self> {
        if lab != LabKind::Embedded {
            linux::enter_rig_namespace()?;
        }
        linux::sharpen_timers();
        Ok(Self { lab, ends: vec![End::start(Role::Client, lab)?, End::start(Role::Server, lab)?] })
    }

    /// Returns the keys that IKE agreed on, and a warning.
    fn play(
        &mut self,
        job: &Job,
        fresh: bool,
        path: &mut RecordedPath,
        reports: &mut Reports,
    ) -> Result<(Option<String>, Option<String>)> {
        if self.ends.len() < job.roles().len() {
            self.ends.push(End::start(Role::Phone, self.lab)?);
        }
        let ends = &mut self.ends[..job.roles().len()];
        if job.params.counts_instructions == Some(true) {
            linux::yield_to_all()?;
        } else if self.lab == LabKind::Kernel {
            // The kernel works on the client's frames in this thread.
            linux::use_cores(job.params.cores)?;
        }
        let prepared = order(ends, &Order::Prepare { job: Box::new(job.clone()), fresh })?;
        let processes = prepared
            .into_iter()
            .flat_map(|report| report.daemons)
            .chain(ends.iter().map(|end| end.peer.id()));
        let clock = KernelClock::new(&job.params, processes.collect())?;
        for end in &mut *ends {
            end.kernel_s = 0.0;
            end.port.drain(&mut |_, _| {});
            end.port.dropped()?;
        }
        carry(ends, job, path, reports, &clock)?;
        let warning = check_drops(ends, job)?;
        Ok((order(ends, &Order::Finish)?.swap_remove(0).esp_sa, warning))
    }
}

impl Rig for Emulated {
    fn run(&mut self, job: &Job, fresh: bool) -> RigReply {
        let (mut path, mut reports) = (RecordedPath::new(job), Reports::default());
        let result = self.play(job, fresh, &mut path, &mut reports);
        let kernel_s = Role::ALL.map(|role| {
            self.ends
                .get(role as usize)
                .filter(|_| self.lab != LabKind::Embedded)
                .map_or(0.0, |end| end.kernel_s)
        });
        match (result, path.write_captures(&reports.key_log())) {
            (_, Err(reason)) => RigReply::Unwritable(reason),
            (Err(error), _) => RigReply::Failed(format!("{error:#}")),
            (Ok((esp_sa, warning)), _) => {
                RigReply::Done(Measured { esp_sa, warning, ..reports.measured(job, kernel_s) })
            }
        }
    }
}

/// A frame that the client or the phone sent and the rig missed is missing from their captures.
/// One of the server's never reached them, as if a queue had been full, and gives a warning.
fn check_drops(ends: &[End], job: &Job) -> Result<Option<String>> {
    let mut warning = None;
    for end in ends {
        let dropped = end.port.dropped()?;
        if dropped == 0 || job.capture.is_none() {
            continue;
        }
        ensure!(end.role == Role::Server, dropped_frames(dropped.into()));
        warning = Some(format!(
            "the link could not keep up with the server, and lost {dropped} frames beyond `loss`; \
             set a lower rate"
        ));
    }
    Ok(warning)
}

fn order(ends: &mut [End], order: &Order) -> Result<Vec<Report>> {
    ends.iter_mut().try_for_each(|end| end.peer.send(order))?;
    ends.iter_mut().map(|end| answer(&mut end.peer)).collect()
}

/// Passes frames until every end is done and the path is empty.
fn carry(
    ends: &mut [End],
    job: &Job,
    path: &mut RecordedPath,
    reports: &mut Reports,
    clock: &KernelClock,
) -> Result<()> {
    ends.iter_mut().rev().try_for_each(|end| end.peer.send(&Order::Run))?;
    let (deadline, mut stopped) = (path.now() + (job.params.timeout * 1e9) as Nanos, None);
    loop {
        ends.iter_mut().for_each(|end| end.collect(path));
        ends.iter_mut().try_for_each(|end| end.deliver(path, clock))?;
        let due = path.next_due();
        if due.is_none() && reports.has(Role::Client) {
            // The phone goes before the server, whose client it is.
            let Some(next) = ends.iter_mut().rfind(|end| !reports.has(end.role)) else {
                return Ok(());
            };
            if stopped.replace(next.role) != stopped {
                next.peer.send(&Order::Stop)?;
            }
        }
        let now = path.now();
        if now > deadline {
            return Err(timed_out(job));
        }
        let sources: Vec<_> = ends
            .iter()
            .map(|end| end.peer.replies())
            .chain(ends.iter().map(|end| end.port.as_fd()))
            .collect();
        let is_ready = wait(
            &sources,
            Duration::from_nanos((due.unwrap_or(deadline).min(deadline) - now).max(0) as u64),
        )?;
        for (end, _) in ends.iter_mut().zip(is_ready).filter(|(_, is_ready)| *is_ready) {
            reports.0[end.role as usize] = Some(answer(&mut end.peer)?);
        }
    }
}
