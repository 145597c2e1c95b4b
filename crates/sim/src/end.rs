//! A client, a server or a phone: its host, its tunnel, its tasks, and their CPU time here.

use std::cell::RefCell;
use std::future::pending;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Wake, Waker};
use std::time::Instant;

use anyhow::Result;
use etherparse::Ethernet2Header;
use futures_util::future::LocalBoxFuture;
use tokio::sync::Notify;
use tokio::task::LocalSet;
use wiretoll_link::Nanos;
use wiretoll_stacks::{Clock, Hardware, Role, Stacks, Stage, Supplies, Timer, Trial, play, tls};
use wiretoll_study::StreamCount;

use crate::clock::Time;
use crate::host::Host;
use crate::order::{EndFigures, Failure};
use crate::seeded::Seeded;
use crate::tunnel::TunnelEnd;

/// Reads the CPU time of the calling thread.
pub type CpuClock = fn() -> f64;

type Played = Result<Option<StreamCount>>;

pub struct End {
    pub role: Role,
    pub stage: Rc<Stage>,
    pub host: Rc<Host>,
    pub tunnel: Option<TunnelEnd>,
    /// Never ends, so that what the end has spawned goes on after it has played.
    tasks: LocalBoxFuture<'static, ()>,
    is_woken: Arc<Flag>,
    stop: Rc<Notify>,
    played: Rc<RefCell<Option<Played>>>,
    clock: Arc<EndClock>,
    network_cpu_s: f64,
}

/// What an end is made of.
pub struct Parts<'a> {
    pub role: Role,
    pub trial: Trial,
    pub host: Host,
    pub tunnel: Option<TunnelEnd>,
    pub hardware: Hardware,
    /// Kept from an earlier run, with their sessions.
    pub stacks: &'a mut Stacks,
}

impl End {
    pub fn new(parts: Parts, time: &Time, cpu_clock: CpuClock) -> Result<Self> {
        let Parts { role, trial, host, tunnel, hardware, stacks } = parts;
        let host = Rc::new(host);
        let clock = Arc::new(EndClock { time: time.clone(), cpu_clock, spent: Mutex::default() });
        let supplies = Supplies {
            network: host.clone(),
            clock: clock.clone(),
            random: Rc::new(Seeded),
            hardware,
        };
        let stage = Rc::new(Stage::new(trial, role, supplies, stacks)?);
        let stop = Rc::new(Notify::new());
        let played = Rc::new(RefCell::new(None));
        Ok(Self {
            role,
            tasks: Box::pin(tasks(stage.clone(), stop.clone(), played.clone())),
            stage,
            host,
            tunnel,
            is_woken: Arc::new(Flag(AtomicBool::new(true))),
            stop,
            played,
            clock,
            network_cpu_s: 0.0,
        })
    }

    /// Gives its tasks a turn if any of them can go on, and returns whether it did.
    pub fn take_turn(&mut self) -> Result<bool, Failure> {
        if !self.is_woken.0.swap(false, Ordering::Relaxed) {
            return Ok(false);
        }
        let waker = Waker::from(self.is_woken.clone());
        self.clock.start_turn();
        let _ = self.tasks.as_mut().poll(&mut Context::from_waker(&waker));
        self.clock.end_turn();
        if self.has_played()
            && let Some(tunnel) = &mut self.tunnel
        {
            tunnel.stop_keep_alives();
        }
        match &*self.played.borrow() {
            Some(Err(error)) => {
                Err(Failure::Other(format!("{}: {}", self.role.title(), tls::explain(error))))
            }
            _ => Ok(true),
        }
    }

    pub fn receive(&mut self, frame: &[u8]) {
        let Some(packet) = frame.get(Ethernet2Header::LEN..) else { return };
        self.network_cpu_s += self.clock.time_of(|| match &mut self.tunnel {
            Some(tunnel) => tunnel.receive(packet),
            None => self.host.receive(packet),
        });
    }

    /// The next frame that it wants to send.
    pub fn take_frame(&mut self) -> Option<Vec<u8>> {
        let Some(tunnel) = &mut self.tunnel else {
            return Some(self.host.frame(&self.host.take_packet()?));
        };
        while let Some(packet) = self.host.take_packet() {
            self.network_cpu_s += self.clock.time_of(|| tunnel.send(packet));
        }
        Some(self.host.frame(&tunnel.worker.take_for_link()?))
    }

    /// Gives its host one packet that its tunnel has opened, if one is ready.
    pub fn pass_tunnel(&mut self) -> bool {
        let Some(tunnel) = &mut self.tunnel else { return false };
        let Some(packet) = tunnel.worker.take_for_host() else { return false };
        self.network_cpu_s += self.clock.time_of(|| self.host.receive(&packet));
        true
    }

    /// Returns false if none is due.
    pub fn fire_tunnel_timer(&mut self) -> bool {
        self.tunnel.as_mut().is_some_and(TunnelEnd::fire_timer)
    }

    /// The next of its TCP's and its tunnel's.
    pub fn next_timer(&self) -> Option<Nanos> {
        let of_tunnel = self.tunnel.as_ref().and_then(TunnelEnd::next_timer);
        self.host.next_timer().into_iter().chain(of_tunnel).min()
    }

    /// `None` unless its tunnel is still working on a packet.
    pub fn next_packet_due(&self) -> Option<Nanos> {
        self.tunnel.as_ref()?.worker.next_due()
    }

    /// The packets that its tunnel has yet to decrypt.
    pub fn backlog(&self) -> usize {
        self.tunnel.as_ref().map_or(0, |tunnel| tunnel.worker.backlog())
    }

    /// Whether neither its TCP nor its tunnel has anything left that it must send.
    pub fn is_settled(&self) -> bool {
        self.host.is_settled() && self.tunnel.as_ref().is_none_or(TunnelEnd::is_settled)
    }

    pub fn has_played(&self) -> bool {
        self.played.borrow().is_some()
    }

    /// Tells a server or a phone that its client is done.
    pub fn stop(&self) {
        self.stop.notify_one();
    }

    pub fn figures(&self) -> EndFigures {
        EndFigures {
            cpu_s: self.clock.cpu_seconds(),
            handshake_cpu_s: self.stage.handshake_cpu_s(),
            network_cpu_s: self.network_cpu_s,
            stream: match &*self.played.borrow() {
                Some(Ok(count)) => *count,
                _ => None,
            },
        }
    }
}

async fn tasks(stage: Rc<Stage>, stop: Rc<Notify>, played: Rc<RefCell<Option<Played>>>) {
    let own = async {
        let result = play(&stage, stop.notified()).await;
        played.replace(Some(result));
        pending().await
    };
    LocalSet::new().run_until(own).await
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The shared virtual time, and the CPU time of this end's own turns.
#[derive(Debug)]
struct EndClock {
    time: Time,
    cpu_clock: CpuClock,
    spent: Mutex<Spent>,
}

#[derive(Debug, Default)]
struct Spent {
    in_past_turns_s: f64,
    /// The CPU clock at the start of the turn that is under way.
    turn_began_s: Option<f64>,
}

impl EndClock {
    fn spent(&self) -> MutexGuard<'_, Spent> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The CPU time that `work` takes.
    fn time_of(&self, work: impl FnOnce()) -> f64 {
        let before_s = (self.cpu_clock)();
        work();
        (self.cpu_clock)() - before_s
    }

    fn start_turn(&self) {
        self.spent().turn_began_s = Some((self.cpu_clock)());
    }

    fn end_turn(&self) {
        let in_past_turns_s = self.cpu_seconds();
        *self.spent() = Spent { in_past_turns_s, turn_began_s: None };
    }
}

impl Clock for EndClock {
    fn now(&self) -> Instant {
        self.time.instant(self.time.now())
    }

    fn timer(&self, at: Instant) -> Pin<Box<dyn Timer>> {
        self.time.timer(at)
    }

    fn cpu_seconds(&self) -> f64 {
        let spent = self.spent();
        let in_this_turn_s = spent.turn_began_s.map_or(0.0, |began_s| (self.cpu_clock)() - began_s);
        spent.in_past_turns_s + in_this_turn_s
    }
}
