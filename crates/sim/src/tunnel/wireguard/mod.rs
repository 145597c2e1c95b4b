//! One end of WireGuard. BoringTun writes and reads its messages.

mod sessions;
mod timers;

use std::collections::VecDeque;
use std::net::SocketAddrV4;

use etherparse::{Ipv4Header, UdpHeader};
use openssl::base64;
use wiretoll_boringtun::{DATA_OVERHEAD, Fresh, Key, Message, Session, StaticKeys, public_key};
use wiretoll_device::{Cipher, Job};
use wiretoll_link::Nanos;
use wiretoll_phases::{Operation, PerSide, Side, Work};
use wiretoll_stacks::{ADDRESSES, Random};

use super::addresses::WIREGUARD_PORT;
use super::protocol::Protocol;
use super::worker::Worker;
use crate::ip::{Datagram, Packet};
use crate::seeded::Seeded;
use sessions::{Dated, Opened, Sessions};
use timers::{LAST_REKEY_AFTER, REKEY_AFTER, Timer, Timers};

/// A packet is padded to a multiple of this, as far as the MTU allows.
const PADDING_UNIT: usize = 16;
/// As in Linux, the oldest is dropped when more wait for a handshake.
const MOST_WAITING: usize = 128;
/// Writing or reading either message of a handshake takes two multiplications.
const WORK_FOR_A_MESSAGE: [Work; 1] =
    [Work { operation: Operation::ScalarMult, key: Some(wiretoll_phases::Key::X25519), count: 2 }];

pub fn draw_key() -> Key {
    (&Seeded as &dyn Random).bytes()
}

pub fn inner_mtu(link_mtu: u32) -> u32 {
    link_mtu.saturating_sub((Ipv4Header::MIN_LEN + UdpHeader::LEN + DATA_OVERHEAD) as u32)
}

pub struct Wireguard {
    keys: StaticKeys,
    own: SocketAddrV4,
    /// Where the latest authentic message came from.
    peer: SocketAddrV4,
    mtu: usize,
    /// Its initiation awaits a response.
    initiated: Option<Session>,
    sessions: Sessions,
    /// For a session. An empty packet is a keep-alive.
    waiting: VecDeque<Vec<u8>>,
    timers: Timers,
    /// It has begun to renew the current session on receiving, which it does once.
    has_begun_last_rekey: bool,
    key_log: String,
}

impl Wireguard {
    pub fn new(private_keys: &PerSide<Key>, side: Side, link_mtu: u32) -> Self {
        let peer_public = public_key(private_keys[side.other()]);
        let keys = StaticKeys { private: private_keys[side], peer_public };
        Self {
            keys,
            own: SocketAddrV4::new(ADDRESSES[side], WIREGUARD_PORT),
            peer: SocketAddrV4::new(ADDRESSES[side.other()], WIREGUARD_PORT),
            mtu: inner_mtu(link_mtu) as usize,
            initiated: None,
            sessions: Sessions::default(),
            waiting: VecDeque::new(),
            timers: Timers::default(),
            has_begun_last_rekey: false,
            key_log: log_line("LOCAL_STATIC_PRIVATE_KEY", &keys.private)
                + &log_line("REMOTE_STATIC_PUBLIC_KEY", &peer_public),
        }
    }

    /// Sends all that waits, or else asks for a session.
    fn flush(&mut self, worker: &mut Worker) {
        if self.waiting.is_empty() {
            return;
        }
        while let Some(current) = self.sessions.current(worker.now())
            && let Some(mut packet) = self.waiting.pop_front()
        {
            let padded_len = packet.len().next_multiple_of(PADDING_UNIT).min(self.mtu);
            packet.resize(padded_len.max(packet.len()), 0);
            let Some(message) = current.session.seal(&packet) else { continue };
            worker.compute(records(&message));
            self.transmit(worker, message);
            if !packet.is_empty() {
                self.timers.sent_data(worker.now());
            }
        }
        if !self.waiting.is_empty() || self.sessions.is_own_and_older(REKEY_AFTER, worker.now()) {
            self.begin_handshake(worker);
        }
    }

    fn begin_handshake(&mut self, worker: &mut Worker) {
        self.timers.want_handshake();
        self.initiate(worker);
    }

    fn initiate(&mut self, worker: &mut Worker) {
        if !self.timers.may_initiate(worker.now()) {
            return;
        }
        let fresh = self.fresh(worker);
        let Some((session, initiation)) = Session::initiate(self.keys, fresh) else { return };
        self.initiated = Some(session);
        worker.compute(Job::PublicKey(&WORK_FOR_A_MESSAGE));
        self.transmit(worker, initiation);
        self.timers.sent_initiation(worker.now());
        if !self.timers.will_retry() {
            self.waiting.clear();
        }
    }

    fn fresh(&mut self, worker: &Worker) -> Fresh {
        let ephemeral_private = draw_key();
        self.key_log += &log_line("LOCAL_EPHEMERAL_PRIVATE_KEY", &ephemeral_private);
        let number = u32::from_be_bytes((&Seeded as &dyn Random).bytes());
        Fresh { ephemeral_private, since_epoch: worker.since_epoch(), number }
    }

    fn take_initiation(&mut self, worker: &mut Worker, datagram: &Datagram) {
        let fresh = self.fresh(worker);
        let Some((session, response)) = Session::respond(self.keys, fresh, &datagram.payload)
        else {
            return;
        };
        worker.compute(Job::PublicKey(&WORK_FOR_A_MESSAGE));
        self.note_authentic(worker, datagram);
        // An end has one handshake under way at a time.
        self.initiated = None;
        worker.compute(Job::PublicKey(&WORK_FOR_A_MESSAGE));
        self.sessions.add(Dated { session, made: worker.now(), is_own: false });
        self.transmit(worker, response);
        self.timers.sent_response(worker.now());
    }

    fn take_response(&mut self, worker: &mut Worker, datagram: &Datagram) {
        let is_answered = |session: &mut Session| session.take_response(&datagram.payload);
        let Some(session) = self.initiated.take_if(is_answered) else { return };
        worker.compute(Job::PublicKey(&WORK_FOR_A_MESSAGE));
        self.note_authentic(worker, datagram);
        self.sessions.add(Dated { session, made: worker.now(), is_own: true });
        self.note_handshake_complete();
        // The responder may not use the session until it has had a message under it.
        self.keep_alive(worker);
    }

    fn take_data(&mut self, worker: &mut Worker, datagram: &Datagram) {
        let Some(opened) = self.sessions.open(worker.now(), &datagram.payload) else { return };
        let Opened { packet, completes_handshake } = opened;
        worker.compute(records(&datagram.payload));
        self.note_authentic(worker, datagram);
        if completes_handshake {
            self.note_handshake_complete();
            self.flush(worker);
        }
        if !self.has_begun_last_rekey
            && self.sessions.is_own_and_older(LAST_REKEY_AFTER, worker.now())
        {
            self.has_begun_last_rekey = true;
            self.begin_handshake(worker);
        }
        if !packet.is_empty() {
            self.timers.received_data(worker.now());
            worker.deliver(packet);
        }
    }

    fn note_authentic(&mut self, worker: &Worker, datagram: &Datagram) {
        self.peer = datagram.from;
        self.timers.received(worker.now());
    }

    fn note_handshake_complete(&mut self) {
        self.timers.completed_handshake();
        self.has_begun_last_rekey = false;
    }

    fn transmit(&mut self, worker: &mut Worker, payload: Vec<u8>) {
        self.timers.sent(worker.now());
        let datagram = Datagram { from: self.own, to: self.peer, payload };
        if let Ok(packet) = datagram.packet() {
            worker.transmit(&packet);
        }
    }
}

impl Protocol for Wireguard {
    fn send(&mut self, worker: &mut Worker, packet: Vec<u8>) {
        if self.waiting.len() == MOST_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back(packet);
        self.flush(worker);
    }

    fn receive(&mut self, worker: &mut Worker, packet: Packet) {
        let Some(datagram) = Datagram::of(&packet) else { return };
        match Message::of(&datagram.payload) {
            Some(Message::Initiation) => self.take_initiation(worker, &datagram),
            Some(Message::Response) => self.take_response(worker, &datagram),
            Some(Message::Data) => self.take_data(worker, &datagram),
            None => {}
        }
    }

    /// A packet that is waiting anyway serves as one.
    fn keep_alive(&mut self, worker: &mut Worker) {
        if self.waiting.is_empty() {
            self.waiting.push_back(Vec::new());
        }
        self.flush(worker);
    }

    fn last_active(&self) -> Option<Nanos> {
        self.timers.last_active
    }

    fn next_timer(&self) -> Option<Nanos> {
        self.timers.next_due()
    }

    fn fire_timer(&mut self, worker: &mut Worker) {
        match self.timers.take_first() {
            Some(Timer::Retry) => self.initiate(worker),
            Some(Timer::Silence) => self.begin_handshake(worker),
            Some(Timer::KeepAlive) => {
                self.keep_alive(worker);
                self.timers.kept_alive(worker.now());
            }
            None => {}
        }
    }

    fn holds_packets(&self) -> bool {
        self.timers.will_retry() && self.waiting.iter().any(|packet| !packet.is_empty())
    }

    fn key_log(&self) -> Option<&str> {
        Some(&self.key_log)
    }
}

/// As a capture is priced, the cipher's time is that of the padded packet.
fn records(message: &[u8]) -> Job<'static> {
    let bytes = message.len().saturating_sub(DATA_OVERHEAD) as u64;
    Job::Records { cipher: Cipher::Wireguard, bytes }
}

/// In the form that Wireshark's `wg.keylog_file` takes.
fn log_line(name: &str, key: &Key) -> String {
    format!("{name} = {}\n", base64::encode_block(key))
}
