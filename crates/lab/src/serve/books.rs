//! The thread that sorts captured frames into flows, and passes each on when it is over.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, TryRecvError};

use anyhow::Result;
use wiretoll_capture::Nanos;
use wiretoll_phases::Side;
use wiretoll_stacks::ConnectionId;

use super::answering::{Guest, News};
use super::call::Call;
use super::flow::{AFTERMATH, Cut, Flow, Start};
use super::roaming::{Roamer, Roamers};
use crate::job::Job;
use crate::linux::Tap;
use crate::machine::{MILLISECOND, SECOND, epoch_nanos};
use crate::packet::{Content, Packet};
use crate::recorder::dropped_frames;

const REVIEW_EVERY: Nanos = 20 * MILLISECOND;
/// Frames that were dropped this shortly before a flow's first may have been its start.
const SHADOW_OF_A_DROP: Nanos = SECOND;
/// Beyond this many UDP sessions, the one that has been silent longest is ended.
const MOST_SESSIONS: usize = 1024;
/// Only a flood opens more, and those are not captured.
const MOST_FLOWS: usize = 8192;
/// Enough for the open connections of one server.
const KEY_LINES_KEPT: usize = 16_384;
const KEY_LINES_GUESSED: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    /// Its index.
    server: usize,
    client: SocketAddr,
}

/// Whose a packet is.
#[derive(Clone, Copy)]
struct Owner {
    key: Key,
    from: Side,
    /// Its DTLS session's, which may have begun from another address.
    id: Option<ConnectionId>,
}

/// Frames that the capture had no room for.
#[derive(Clone, Copy)]
struct Dropped {
    at: Nanos,
    count: u64,
}

pub struct Books<'a> {
    jobs: Vec<Job>,
    folder: &'a Path,
    calls: Sender<Call>,
    /// The latest of each client's comes last.
    flows: HashMap<Key, Vec<Flow>>,
    /// Accepted, but perhaps not yet read from the capture.
    expected: Vec<Guest>,
    key_logs: Vec<VecDeque<String>>,
    /// Who sent the latest datagram between two addresses, whose later fragments have no ports.
    latest_datagram: HashMap<[IpAddr; 2], Owner>,
    /// One for each server.
    roamers: Vec<Roamers>,
    last_drop: Option<Dropped>,
}

impl<'a> Books<'a> {
    pub fn new(jobs: Vec<Job>, folder: &'a Path, calls: Sender<Call>) -> Self {
        Self {
            key_logs: vec![VecDeque::new(); jobs.len()],
            roamers: jobs.iter().map(|_| Roamers::default()).collect(),
            jobs,
            folder,
            calls,
            flows: HashMap::new(),
            expected: Vec::new(),
            latest_datagram: HashMap::new(),
            last_drop: None,
        }
    }

    /// After `stop`, passes on what is still open, as far as it got.
    pub fn keep(
        mut self,
        tap: &Tap,
        news: &Receiver<News>,
        stop: &AtomicBool,
        is_over: &AtomicBool,
    ) -> Result<()> {
        let mut reviewed_at: Nanos = 0;
        let mut stop_at = None;
        let mut is_stopped = false;
        while !is_over.load(Ordering::Relaxed) {
            let read_until = tap.read(&mut |time, frame, len| self.add(time, frame, len));
            self.note_drops(tap.dropped()?.into());
            if !self.hear(news) {
                break;
            }
            let Some(now) = read_until else { continue };
            if !is_stopped {
                self.seat_guests(now);
            }
            if (now - reviewed_at).abs() < REVIEW_EVERY {
                continue;
            }
            reviewed_at = now;
            if stop.load(Ordering::Relaxed) {
                stop_at.get_or_insert(epoch_nanos() + AFTERMATH);
            }
            is_stopped = stop_at.is_some_and(|time| now >= time);
            if is_stopped {
                for flow in self.flows.values_mut().flatten() {
                    flow.cut(Cut::Stopped, now);
                }
            }
            self.review(now, news);
            if is_stopped && self.flows.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn add(&mut self, time: Nanos, frame: &[u8], len: usize) {
        let Some(packet) = Packet::parse(frame) else { return };
        let Some(Owner { key, from, id }) = self.owner(&packet) else { return };
        let job = &self.jobs[key.server];
        if from == Side::Client
            && id.is_none()
            && let Some(start) = Start::of(&packet.content, job)
            && self.flows.len() < MOST_FLOWS
        {
            let flows = self.flows.entry(key).or_default();
            if flows.last().is_none_or(|latest| latest.is_followed_by(start, time)) {
                let mut flow = Flow::new(start, time, job, self.folder);
                if let Some(dropped) = self.last_drop {
                    // A TCP connection is whole from its SYN on, unless that lay in the ring.
                    let shadow = if job.spec.work.uses_udp() { SHADOW_OF_A_DROP } else { 0 };
                    if time < dropped.at + shadow {
                        flow.dropped = dropped.count;
                    }
                }
                flows.push(flow);
            }
        }
        let Some(flows) = self.flows.get_mut(&key) else { return };
        if let Some(flow) = flows.iter_mut().rfind(|flow| id.is_none() || flow.id == id) {
            flow.add(time, frame, len, &packet.content, from, job);
        }
    }

    fn owner(&mut self, packet: &Packet) -> Option<Owner> {
        if matches!(packet.content, Content::LaterFragment) {
            return self.latest_datagram.get(&packet.addresses()).copied();
        }
        let is_udp = matches!(packet.content, Content::Udp(_));
        for server in 0..self.jobs.len() {
            let job = &self.jobs[server];
            if job.spec.work.uses_udp() == is_udp
                && let Some((client, from)) = packet.client_of(job.server(0))
            {
                let mut owner = Owner { key: Key { server, client }, from, id: None };
                if job.spec.protection.tls().is_some_and(|tls| tls.connection_id) {
                    self.follow_id(&mut owner, &packet.content);
                }
                if is_udp {
                    self.latest_datagram.insert(packet.addresses(), owner);
                }
                return Some(owner);
            }
        }
        None
    }

    /// Gives a packet to the session whose connection id was last seen at its client's address.
    fn follow_id(&mut self, owner: &mut Owner, content: &Content) {
        let Key { server, client } = owner.key;
        let roamers = &mut self.roamers[server];
        if owner.from == Side::Client
            && let Content::Udp(datagram) = content
            && let Some(id) = roamers.hear(client, datagram)
            && let Some(flow) = self.flows.get_mut(&owner.key).and_then(|flows| flows.last_mut())
            && flow.awaits_id()
        {
            flow.id = Some(id);
            roamers.add(Roamer { id, home: client });
        }
        if let Some(roamer) = roamers.at(client) {
            owner.key.client = roamer.home;
            owner.id = Some(roamer.id);
        }
    }

    /// The kernel does not say whose the frames were.
    fn note_drops(&mut self, count: u64) {
        if count == 0 {
            return;
        }
        self.last_drop = Some(Dropped { at: epoch_nanos(), count });
        for flow in self.flows.values_mut().flatten() {
            flow.dropped += count;
        }
    }

    /// Returns whether the servers still run.
    fn hear(&mut self, news: &Receiver<News>) -> bool {
        loop {
            match news.try_recv() {
                Ok(News::Opened(guest)) => self.expected.push(guest),
                Ok(News::Keys { server, lines }) => {
                    let key_log = &mut self.key_logs[server];
                    key_log.extend(lines.split_inclusive('\n').map(String::from));
                    key_log.drain(..key_log.len().saturating_sub(KEY_LINES_KEPT));
                }
                Ok(News::Paused { since, until }) => {
                    for flow in self.flows.values_mut().flatten() {
                        if flow.record.last > since - AFTERMATH {
                            flow.paused += until - since;
                        }
                    }
                }
                Err(error) => return error == TryRecvError::Empty,
            }
        }
    }

    /// Joins each accepted connection to its frames, once those have been read.
    fn seat_guests(&mut self, now: Nanos) {
        let due: Vec<_> = self.expected.extract_if(.., |guest| guest.accepted_at <= now).collect();
        for guest in due {
            let key = Key { server: guest.server, client: guest.client };
            let flows = self.flows.get_mut(&key).map_or(&mut [][..], Vec::as_mut_slice);
            if let Some(flow) = flows.iter_mut().find(|flow| flow.could_be(&guest)) {
                flow.welcome(guest);
                continue;
            }
            let mut why = format!("the capture lacks the start of {}'s connection", guest.client);
            if let Some(other) = flows.last().and_then(|flow| flow.guest.as_ref()) {
                why = format!("{} had two connections at once from one port", guest.client);
                other.progress.fail(&why);
            } else if let Some(dropped) = self.last_drop {
                why = dropped_frames(dropped.count);
            }
            self.pass_on(guest.server, Some(why), None);
        }
    }

    fn review(&mut self, now: Nanos, news: &Receiver<News>) {
        let mut sessions: Vec<_> =
            self.flows.values_mut().flatten().filter(|flow| flow.is_open_session()).collect();
        let excess = sessions.len().saturating_sub(MOST_SESSIONS);
        sessions.sort_unstable_by_key(|flow| flow.heard_at);
        for flow in &mut sessions[..excess] {
            flow.cut(Cut::Crowded, now);
        }
        let mut over = Vec::new();
        for (Key { server, .. }, flows) in &mut self.flows {
            let ended = flows.extract_if(.., |flow| flow.is_over(now, &self.jobs[*server]));
            over.extend(ended.filter(|flow| !flow.is_stray()).map(|flow| (*server, flow)));
        }
        self.flows.retain(|_, flows| !flows.is_empty());
        self.latest_datagram.retain(|_, owner| self.flows.contains_key(&owner.key));
        // The keys of one that has only just ended are still on their way.
        self.hear(news);
        over.sort_by_key(|(_, flow)| flow.record.last);
        for (server, flow) in over {
            if let Some(id) = flow.id {
                self.roamers[server].remove(id);
            }
            self.pass_on(server, flow.failure(&self.jobs[server]), Some(flow));
        }
    }

    fn pass_on(&mut self, server: usize, failure: Option<String>, flow: Option<Flow>) {
        let mut call = Call { server, failure, ..Call::default() };
        if let Some(flow) = flow {
            call.warnings = flow.warnings();
            call.key_log = take_own_keys(&mut self.key_logs[server], &flow.opening);
            call.record = Some(flow.record);
        }
        // Nobody listens once enough trials have been recorded.
        self.calls.send(call).ok();
    }
}

/// Takes the lines whose client random is in these bytes. QUIC hides its hello, and gets a copy of
/// the latest lines.
fn take_own_keys(key_log: &mut VecDeque<String>, opening: &[u8]) -> String {
    let opening = hex::encode(opening);
    let is_own = |line: &str| line.split(' ').nth(1).is_some_and(|random| opening.contains(random));
    let (own, others): (VecDeque<_>, _) = key_log.drain(..).partition(|line| is_own(line));
    *key_log = others;
    if own.is_empty() {
        let latest = key_log.len().saturating_sub(KEY_LINES_GUESSED);
        return key_log.range(latest..).map(String::as_str).collect();
    }
    own.into_iter().collect()
}
