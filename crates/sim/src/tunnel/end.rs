//! One end's side of a trial's tunnel.

use std::rc::Rc;

use wiretoll_link::{Nanos, nanos};
use wiretoll_phases::{PerSide, Side};
use wiretoll_stacks::{Hardware, Radio};
use wiretoll_study::{Ipsec, Protection, Spec};

use super::esp::{self, Esp};
use super::protocol::Protocol;
use super::wireguard::{self, Wireguard};
use super::worker::Worker;
use crate::clock::Time;
use crate::ip::Reassembler;
use crate::order::{EspKeys, TunnelKeys};

/// The standing keys of both ends.
pub enum Secrets {
    /// By sender.
    Esp(Ipsec, PerSide<EspKeys>),
    Wireguard(PerSide<wiretoll_boringtun::Key>),
}

impl Secrets {
    /// `None` without a tunnel.
    pub fn draw(protection: &Protection) -> Option<Self> {
        match protection {
            Protection::Ipsec(ipsec) => {
                Some(Self::Esp(ipsec.clone(), PerSide::from_fn(|_| esp::draw_keys(ipsec))))
            }
            Protection::Wireguard => {
                Some(Self::Wireguard(PerSide::from_fn(|_| wireguard::draw_key())))
            }
            _ => None,
        }
    }

    /// What opens the capture of the client's end.
    pub fn into_keys(self, client: &TunnelEnd) -> Option<TunnelKeys> {
        match self {
            Self::Esp(_, keys) => Some(TunnelKeys::Esp(keys)),
            Self::Wireguard(_) => Some(TunnelKeys::Wireguard(client.protocol.key_log()?.into())),
        }
    }
}

pub struct TunnelEnd {
    protocol: Box<dyn Protocol>,
    pub worker: Worker,
    reassembler: Reassembler,
    time: Time,
    radio: Option<Rc<dyn Radio>>,
    /// The silence after which it sends a keep-alive.
    keep_alive: Option<Nanos>,
    /// Its timers wait for a device that is booting.
    held_until: Nanos,
    last_keep_alive: Nanos,
    /// The last request is to be followed by what follows each of the others.
    lingers: bool,
}

impl TunnelEnd {
    pub fn new(
        secrets: &Secrets,
        side: Side,
        spec: &Spec,
        hardware: &Hardware,
        time: &Time,
    ) -> anyhow::Result<Self> {
        let link_mtu = spec.route.link.mtu;
        let protocol: Box<dyn Protocol> = match secrets {
            Secrets::Esp(ipsec, keys) => Box::new(Esp::new(ipsec, keys, side)?),
            Secrets::Wireguard(keys) => Box::new(Wireguard::new(keys, side, link_mtu)),
        };
        let transfer = spec.work.transfer();
        let keep_alive_s = transfer.and_then(|transfer| transfer.keep_alive_s);
        Ok(Self {
            protocol,
            worker: Worker::new(time, hardware.processor.clone(), link_mtu),
            reassembler: Reassembler::default(),
            time: time.clone(),
            radio: hardware.radio.clone(),
            keep_alive: if side == Side::Client { keep_alive_s.map(nanos) } else { None },
            held_until: 0,
            last_keep_alive: 0,
            lingers: transfer.is_some_and(|it| it.reconnect && it.interval_s > 0.0),
        })
    }

    /// Takes a packet of its host's.
    pub fn send(&mut self, packet: Vec<u8>) {
        self.protocol.send(&mut self.worker, packet);
    }

    /// Takes a packet or a fragment from the link.
    pub fn receive(&mut self, fragment: &[u8]) {
        if let Some(packet) = self.reassembler.take(self.time.now(), fragment) {
            self.protocol.receive(&mut self.worker, packet);
        }
    }

    pub fn stop_keep_alives(&mut self) {
        self.keep_alive = None;
    }

    /// Whether the trial may end, for all that its timers would yet send.
    pub fn is_settled(&self) -> bool {
        if self.lingers && self.protocol.next_timer().is_some() {
            return false;
        }
        !self.protocol.holds_packets()
    }

    pub fn next_timer(&self) -> Option<Nanos> {
        let due = self.protocol.next_timer().into_iter().chain(self.next_keep_alive()).min()?;
        Some(due.max(self.held_until))
    }

    fn next_keep_alive(&self) -> Option<Nanos> {
        let silent_since = self.protocol.last_active()?.max(self.last_keep_alive);
        Some(silent_since.saturating_add(self.keep_alive?))
    }

    /// Deals with the first timer if it is due, and returns whether it was.
    pub fn fire_timer(&mut self) -> bool {
        let now = self.time.now();
        if self.next_timer().is_none_or(|due| due > now) {
            return false;
        }
        if let Some(radio) = &self.radio {
            self.held_until = self.time.of_instant(radio.wake(false));
            if self.held_until > now {
                return true;
            }
        }
        if self.protocol.next_timer().is_some_and(|due| due <= now) {
            self.protocol.fire_timer(&mut self.worker);
        } else {
            self.last_keep_alive = now;
            self.protocol.keep_alive(&mut self.worker);
        }
        true
    }
}
