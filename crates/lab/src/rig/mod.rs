//! The rig's process: it starts both ends, passes frames between them over the emulated link, and
//! records those that the client sends and receives.

pub mod link;
pub mod port;
pub mod recorder;

use std::io::{self, BufRead};
use std::os::fd::AsFd;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use command_fds::{CommandFdExt, FdMapping};
use link::{Link, Shape};
use port::{Port, SocketPort};
use recorder::Recorder;
use rustix::event::{PollFd, PollFlags, poll};
use wiretoll_capture::Nanos;
use wiretoll_phases::{PerSide, Side};
use wiretoll_study::{CpuTimes, LabKind, StreamCount};
use wiretoll_units::show;

use crate::machine::{cpu_seconds, epoch_nanos, steady_nanos};
use crate::messages::{EndReply, Job, LINK_FD, Measured, Order, Report, RigReply};
use crate::peer::{Peer, reply};
use crate::{CHILD_COMMAND, linux};

/// For steps that send nothing over the link.
const SET_UP_TIME: Duration = Duration::from_secs(90);
/// Frames that are due together go out in batches of this size, with a look at the ports between.
const BATCH: usize = 16;

struct End {
    peer: Peer,
    port: Box<dyn Port>,
    /// The guest has one CPU, whose clock counts instructions.
    is_counted: bool,
    daemons: Vec<u32>,
}

struct Rig {
    ends: PerSide<End>,
}

pub fn main(lab: LabKind) -> Result<()> {
    let mut rig = match Rig::new(lab) {
        Ok(rig) => rig,
        Err(error) => {
            reply(&RigReply::Failed(format!("{error:#}")));
            return Ok(());
        }
    };
    reply(&RigReply::Ready);
    for line in io::stdin().lock().lines() {
        reply(&rig.trial(&serde_json::from_str(&line?)?));
    }
    Ok(())
}

impl End {
    fn start(side: Side, lab: LabKind) -> Result<Self> {
        let name = if side == Side::Client { "the client" } else { "the server" };
        let mut command = Command::new(std::env::current_exe()?);
        command.args([CHILD_COMMAND, side.name(), lab.name()]);
        let mut socket_port = None;
        if lab == LabKind::Embedded {
            let (port, far) = SocketPort::pair()?;
            command.fd_mappings(vec![FdMapping { parent_fd: far.into(), child_fd: LINK_FD }])?;
            socket_port = Some(Box::new(port));
        }
        let mut peer = Peer::start(name, &mut command)?;
        answer(&mut peer)?;
        let port: Box<dyn Port> = match socket_port {
            Some(port) => port,
            None => linux::wire(side, peer.id())?,
        };
        Ok(Self { peer, port, is_counted: false, daemons: Vec::new() })
    }

    /// A clock that, across the delivery of a frame, advances by the kernel's work on it.
    ///
    /// On a host that work runs in the thread that delivers. In a guest it is often put off to
    /// kernel threads; but there the one CPU comes back to the rig only when all else is done, so
    /// that the work is whatever time passed outside the end's own processes.
    fn kernel_clock(&self) -> f64 {
        if self.is_counted {
            let own = self.daemons.iter().copied().chain([self.peer.id()]);
            steady_nanos() as f64 / 1e9 - own.map(linux::process_cpu_seconds).sum::<f64>()
        } else {
            cpu_seconds()
        }
    }
}

/// An end's reply, with its failure as an error.
fn answer(peer: &mut Peer) -> Result<Report> {
    match peer.receive(Instant::now() + SET_UP_TIME, || false)? {
        EndReply::Done(report) => Ok(report),
        EndReply::Failed(reason) => Err(anyhow!("{}: {reason}", peer.name)),
    }
}

/// What one run over the link has gathered so far.
struct Run {
    /// By sender.
    links: PerSide<Link>,
    recorder: Option<Recorder>,
    /// The steady and the wall clock when the run began. The link's times count from there.
    began: (Nanos, Nanos),
    reports: PerSide<Option<Report>>,
    /// The kernel's work on the frames that each end received.
    kernel_s: PerSide<f64>,
}

impl Run {
    fn new(job: &Job) -> Self {
        let links = PerSide::from_fn(|side| {
            Link::new(Shape::from(&job.params), job.seed.wrapping_mul(2) + side as u64)
        });
        let (recorder, began) = (
            job.capture.as_deref().map(|path| Recorder::new(path, job.params.keeps_headers_only())),
            (steady_nanos(), epoch_nanos()),
        );
        Self { links, recorder, began, reports: PerSide::default(), kernel_s: PerSide::default() }
    }

    fn now(&self) -> Nanos {
        steady_nanos() - self.began.0
    }

    fn record(&mut self, time: Nanos, frame: &[u8]) {
        if let Some(recorder) = &mut self.recorder {
            recorder.frame(self.began.1 + time, frame);
        }
    }

    fn collect(&mut self, from: Side, port: &mut dyn Port) {
        port.drain(&mut |stamp, frame| {
            // The wall clock may be stepped, so that only a stamp's age is used.
            let time =
                self.now() - stamp.map_or(0, |stamp| (epoch_nanos() - stamp).clamp(0, 100_000_000));
            if from == Side::Client {
                self.record(time, frame);
            }
            self.links[from].offer(time, frame);
        });
    }

    /// Hands over the frames that are due. Returns false if the end cannot take more yet.
    fn deliver(&mut self, to: Side, end: &mut End) -> Result<bool> {
        for _ in 0..BATCH {
            let now = self.now();
            let Some((_, frame)) = self.links[to.other()].next().filter(|(due, _)| *due <= now)
            else {
                break;
            };
            let before = end.kernel_clock();
            match end.port.send(frame) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
                other => other?,
            }
            self.kernel_s[to] += end.kernel_clock() - before;
            if let Some(recorder) = self.recorder.as_mut().filter(|_| to == Side::Client) {
                recorder.frame(self.began.1 + now, frame);
            }
            self.links[to.other()].delivered();
            self.collect(to, &mut *end.port);
        }
        Ok(true)
    }
}

impl Rig {
    fn new(lab: LabKind) -> Result<Self> {
        if lab != LabKind::Embedded {
            linux::enter_rig_namespace()?;
        }
        linux::sharpen_timers();
        let ends = PerSide {
            client: End::start(Side::Client, lab)?,
            server: End::start(Side::Server, lab)?,
        };

        Ok(Self { ends })
    }

    fn trial(&mut self, job: &Job) -> RigReply {
        if job.resumes() {
            let priming = job.rehearsal();
            if let Err(error) = self.run(&priming, true, &mut Run::new(&priming)) {
                return RigReply::Failed(format!(
                    "in the connection that gets a session, {error:#}"
                ));
            }
        }
        if job.resumes() && job.capture.is_some() {
            // A meter must not take that connection for this one's start-up.
            std::thread::sleep(Duration::from_secs_f64(job.params.rest.unwrap_or(0.0).min(30.0)));
        }
        let mut run = Run::new(job);
        let result = self.run(job, !job.resumes(), &mut run);
        let [client, server] = Side::ALL.map(|side| run.reports[side].take().unwrap_or_default());
        // A failed trial's capture is kept too, since it shows why.
        let key_log = if client.key_log.is_empty() { &server.key_log } else { &client.key_log };
        let written = run.recorder.map_or(Ok(()), |recorder| recorder.finish(key_log));
        let kernel_s =
            if job.params.lab != LabKind::Embedded { run.kernel_s } else { PerSide::default() };
        match (result, written) {
            (_, Err(reason)) => RigReply::Unwritable(reason),
            (Err(error), _) => RigReply::Failed(format!("{error:#}")),
            (Ok(esp_sa), _) => RigReply::Done(Measured {
                cpu: CpuTimes {
                    client: client.cpu_s + client.daemons_cpu_s + kernel_s.client,
                    client_process: client.cpu_s,
                    server: server.cpu_s + server.daemons_cpu_s + kernel_s.server,
                    client_handshake: client.handshake_cpu_s,
                    server_handshake: server.handshake_cpu_s,
                },
                stream: client.stream.zip(server.stream).map(|(got, StreamCount { sent, .. })| {
                    let count = StreamCount {
                        sent,
                        lost_on_link: sent.saturating_sub(got.received),
                        ..got
                    };
                    count.taking(None, job.params.datagram.unwrap_or(0))
                }),
                esp_sa,
            }),
        }
    }

    fn order(&mut self, order: &Order) -> Result<PerSide<Report>> {
        Side::ALL.into_iter().try_for_each(|side| self.ends[side].peer.send(order))?;
        Ok(PerSide {
            client: answer(&mut self.ends.client.peer)?,
            server: answer(&mut self.ends.server.peer)?,
        })
    }

    /// Returns the keys that IKE agreed on.
    fn run(&mut self, job: &Job, fresh: bool, run: &mut Run) -> Result<Option<String>> {
        let is_counted = job.params.counts_instructions == Some(true);
        if is_counted {
            linux::yield_to_all()?;
        } else if job.params.lab == LabKind::Kernel {
            // The kernel works on the client's frames in this thread.
            linux::use_cores(job.params.cores)?;
        }
        let mut prepared = self.order(&Order::Prepare { job: Box::new(job.clone()), fresh })?;
        for side in Side::ALL {
            let end = &mut self.ends[side];
            (end.is_counted, end.daemons) =
                (is_counted, std::mem::take(&mut prepared[side].daemons));
            end.port.drain(&mut |_, _| {});
        }
        self.carry(job, run)?;
        Ok(self.order(&Order::Finish)?.client.esp_sa)
    }

    /// Passes frames until both ends are done and the link is empty.
    fn carry(&mut self, job: &Job, run: &mut Run) -> Result<()> {
        self.ends.server.peer.send(&Order::Run)?;
        self.ends.client.peer.send(&Order::Run)?;
        let deadline = run.now() + (job.params.timeout * 1e9) as Nanos;
        loop {
            let mut is_behind = PerSide::<bool>::default();
            for side in Side::ALL {
                run.collect(side, &mut *self.ends[side].port);
            }
            for side in Side::ALL {
                is_behind[side] = !run.deliver(side, &mut self.ends[side])?;
            }
            let due = Side::ALL.map(|from| run.links[from].next().map(|(due, _)| due));
            if due == [None; 2] && Side::ALL.iter().all(|side| run.reports[*side].is_some()) {
                return Ok(());
            }
            let now = run.now();
            if now > deadline {
                bail!(
                    "it did not end within {}; if the link is that slow or lossy, raise `timeout`",
                    show::seconds(job.params.timeout)
                );
            }
            let retry = |from: Side| if is_behind[from.other()] { now + 50_000 } else { 0 };
            let wake = Side::ALL
                .into_iter()
                .filter_map(|from| Some(due[from as usize]?.max(retry(from))))
                .min();
            self.wait(
                Duration::from_nanos((wake.unwrap_or(deadline).min(deadline) - now).max(0) as u64),
                run,
            )?;
        }
    }

    /// Sleeps until a frame or a reply comes, or for `pause` at most.
    fn wait(&mut self, pause: Duration, run: &mut Run) -> Result<()> {
        let (PerSide { client, server }, parent) = (&self.ends, io::stdin());
        let sources = [
            client.peer.replies(),
            server.peer.replies(),
            parent.as_fd(),
            client.port.as_fd(),
            server.port.as_fd(),
        ];
        let mut sources = sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        // The kernel lets a long sleep overrun by a thousandth of its length.
        let pause = if pause > Duration::from_millis(2) { pause - pause / 16 } else { pause };
        match poll(&mut sources, Some(&pause.try_into()?)) {
            Err(rustix::io::Errno::INTR) => return Ok(()),
            other => other?,
        };
        let is_ready = sources.map(|source| !source.revents().is_empty());
        if is_ready[2] {
            bail!("wiretoll has gone");
        }
        for side in Side::ALL.into_iter().filter(|side| is_ready[*side as usize]) {
            run.reports[side] = Some(answer(&mut self.ends[side].peer)?);
        }
        Ok(())
    }
}
