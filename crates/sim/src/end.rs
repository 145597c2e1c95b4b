//! A client, a server or a phone: its host, its tasks, and the CPU time that they take here.

use std::cell::RefCell;
use std::future::pending;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Wake, Waker};
use std::time::Instant;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use tokio::sync::Notify;
use tokio::task::LocalSet;
use wiretoll_stacks::{Clock, Hardware, Role, Stacks, Stage, Supplies, Timer, Trial, play, tls};
use wiretoll_study::StreamCount;

use crate::clock::Time;
use crate::host::Host;
use crate::order::{EndFigures, Failure};
use crate::seeded::Seeded;

/// Reads the CPU time of the calling thread.
pub type CpuClock = fn() -> f64;

type Played = Result<Option<StreamCount>>;

pub struct End {
    pub role: Role,
    pub stage: Rc<Stage>,
    pub host: Rc<Host>,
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
    pub hardware: Hardware,
    /// Kept from an earlier run, with their sessions.
    pub stacks: &'a mut Stacks,
}

impl End {
    pub fn new(parts: Parts, time: &Time, cpu_clock: CpuClock) -> Result<Self> {
        let Parts { role, trial, host, hardware, stacks } = parts;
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
        match &*self.played.borrow() {
            Some(Err(error)) => {
                Err(Failure::Other(format!("{}: {}", self.role.title(), tls::explain(error))))
            }
            _ => Ok(true),
        }
    }

    pub fn receive(&mut self, frame: &[u8]) {
        let before_s = (self.clock.cpu_clock)();
        self.host.receive(frame);
        self.network_cpu_s += (self.clock.cpu_clock)() - before_s;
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
