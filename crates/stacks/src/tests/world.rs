//! Two ends in one thread, with a link between them and a virtual clock. Time stands still while
//! any task can run, and then jumps to the next timer or arrival.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use wiretoll_crypto::surroundings::set_calendar;
use wiretoll_link::{Layout, Nanos, Node, Path};
use wiretoll_phases::Side;

use crate::{Clock, Timer};

/// Ends that take longer than this will never be done.
const LONGEST_RUN: Duration = Duration::from_secs(10 * 24 * 3600);
/// The date at which a world begins, if its thread is simulated: 2026-01-01.
pub const CALENDAR_START: Duration = Duration::from_secs(1_767_225_600);
/// On the link, a packet's payload follows its two ports.
const HEADER_LEN: usize = 4;

pub struct Packet {
    pub from_port: u16,
    pub to_port: u16,
    pub payload: Vec<u8>,
}

/// A payload that an end put on the link.
#[derive(Clone, PartialEq)]
pub struct Sent {
    pub at: Duration,
    pub by: Side,
    pub payload: Vec<u8>,
}

#[derive(Default)]
struct Inbox {
    packets: VecDeque<Packet>,
    reader: Option<Waker>,
}

struct State {
    elapsed: Duration,
    path: Path,
    is_lost: fn(&Sent) -> bool,
    timers: BTreeMap<Duration, Vec<Waker>>,
    inboxes: HashMap<(Side, u16), Inbox>,
    sent: Vec<Sent>,
    /// Of the work that is being run.
    runner: Option<Waker>,
}

/// Clones share it.
#[derive(Clone)]
pub struct World {
    start: Instant,
    state: Arc<Mutex<State>>,
}

fn node(side: Side) -> Node {
    if side == Side::Client { Node::Client } else { Node::Server }
}

impl World {
    pub fn new(layout: Layout, is_lost: fn(&Sent) -> bool) -> Self {
        let state = State {
            elapsed: Duration::ZERO,
            path: Path::new(layout, 1),
            is_lost,
            timers: BTreeMap::new(),
            inboxes: HashMap::new(),
            sent: Vec::new(),
            runner: None,
        };
        // An `Instant` can be made in no other way. Only the time since this one is used.
        Self { start: Instant::now(), state: Arc::new(Mutex::new(state)) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The runtime has no driver for I/O or time, so that any use of either would panic.
    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let world = self.clone();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .on_thread_park(move || world.state().advance())
            .build()
            .unwrap();
        let mut work = pin!(work);
        let watched = poll_fn(|context| {
            self.state().runner = Some(context.waker().clone());
            work.as_mut().poll(context)
        });
        tokio::task::LocalSet::new().block_on(&runtime, watched)
    }

    pub fn elapsed(&self) -> Duration {
        self.state().elapsed
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.state().sent.clone()
    }

    pub fn send(&self, by: Side, packet: Packet) {
        let mut state = self.state();
        let Packet { from_port, to_port, payload } = packet;
        let frame = [&from_port.to_be_bytes()[..], &to_port.to_be_bytes(), &payload].concat();
        let sent = Sent { at: state.elapsed, by, payload };
        if !(state.is_lost)(&sent) {
            state.path.offer(sent.at.as_nanos() as Nanos, node(by), &frame);
        }
        state.sent.push(sent);
    }

    pub fn poll_receive(&self, side: Side, port: u16, context: &Context) -> Poll<Packet> {
        let mut state = self.state();
        let inbox = state.inboxes.entry((side, port)).or_default();
        inbox.reader = Some(context.waker().clone());
        inbox.packets.pop_front().map_or(Poll::Pending, Poll::Ready)
    }

    /// Has a packet be the next one received again.
    pub fn put_back(&self, side: Side, packet: Packet) {
        self.state().inboxes.entry((side, packet.to_port)).or_default().packets.push_front(packet);
    }
}

impl State {
    fn advance(&mut self) {
        let arrival = self.path.next_due().map(|due| Duration::from_nanos(due as u64));
        let timer = self.timers.keys().next().copied();
        self.elapsed = arrival.into_iter().chain(timer).min().expect("both ends wait for ever");
        assert!(self.elapsed < LONGEST_RUN, "the ends are never done");
        set_calendar(CALENDAR_START + self.elapsed);
        self.deliver(Side::Client);
        self.deliver(Side::Server);
        for waker in self.timers.remove(&self.elapsed).unwrap_or_default() {
            waker.wake();
        }
        // Nobody may have waited for this event, and the runtime would then sleep.
        if let Some(runner) = &self.runner {
            runner.wake_by_ref();
        }
    }

    fn deliver(&mut self, side: Side) {
        while let Some(frame) = self.path.take(self.elapsed.as_nanos() as Nanos, node(side)) {
            let packet = Packet {
                from_port: u16::from_be_bytes([frame[0], frame[1]]),
                to_port: u16::from_be_bytes([frame[2], frame[3]]),
                payload: frame[HEADER_LEN..].to_vec(),
            };
            let inbox = self.inboxes.entry((side, packet.to_port)).or_default();
            inbox.packets.push_back(packet);
            if let Some(reader) = inbox.reader.take() {
                reader.wake();
            }
        }
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("World")
    }
}

impl Clock for World {
    fn now(&self) -> Instant {
        self.start + self.elapsed()
    }

    fn timer(&self, at: Instant) -> Pin<Box<dyn Timer>> {
        Box::pin(Alarm { world: self.clone(), at })
    }

    /// Computing takes no time.
    fn cpu_seconds(&self) -> f64 {
        0.0
    }
}

#[derive(Debug)]
struct Alarm {
    world: World,
    at: Instant,
}

impl Timer for Alarm {
    fn reset(mut self: Pin<&mut Self>, at: Instant) {
        self.at = at;
    }

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        let due = self.at - self.world.start;
        let mut state = self.world.state();
        if due <= state.elapsed {
            return Poll::Ready(());
        }
        state.timers.entry(due).or_default().push(context.waker().clone());
        Poll::Pending
    }
}
