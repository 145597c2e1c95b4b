//! The sessions that an end keeps at once (section 6.3 of WireGuard's paper).

use wiretoll_boringtun::Session;
use wiretoll_link::Nanos;

use super::timers::REJECT_AFTER;

pub struct Dated {
    pub session: Session,
    pub made: Nanos,
    /// This end was its initiator, and so is the one to renew it.
    pub is_own: bool,
}

impl Dated {
    fn is_alive(&self, now: Nanos) -> bool {
        now - self.made < REJECT_AFTER
    }
}

#[derive(Default)]
pub struct Sessions {
    current: Option<Dated>,
    /// For packets that were still on their way.
    previous: Option<Dated>,
    /// A responder's, until the initiator has used it.
    unconfirmed: Option<Dated>,
}

pub struct Opened {
    /// Empty for a keep-alive.
    pub packet: Vec<u8>,
    pub completes_handshake: bool,
}

impl Sessions {
    pub fn add(&mut self, new: Dated) {
        if new.is_own {
            let replaced = self.current.replace(new);
            self.previous = self.unconfirmed.take().or(replaced);
        } else {
            self.unconfirmed = Some(new);
        }
    }

    /// The one to send with, unless it is too old.
    pub fn current(&mut self, now: Nanos) -> Option<&mut Dated> {
        self.current.as_mut().filter(|current| current.is_alive(now))
    }

    /// Whether it falls to this end to renew the current one, and that has reached this age.
    pub fn is_own_and_older(&self, age: Nanos, now: Nanos) -> bool {
        self.current.as_ref().is_some_and(|current| current.is_own && now - current.made >= age)
    }

    pub fn open(&mut self, now: Nanos, message: &[u8]) -> Option<Opened> {
        let open_with = |dated: &mut Option<Dated>| {
            dated.as_mut().filter(|dated| dated.is_alive(now))?.session.open(message)
        };
        if let Some(packet) = open_with(&mut self.unconfirmed) {
            self.previous = self.current.take();
            self.current = self.unconfirmed.take();
            return Some(Opened { packet, completes_handshake: true });
        }
        let packet = open_with(&mut self.current).or_else(|| open_with(&mut self.previous))?;
        Some(Opened { packet, completes_handshake: false })
    }
}
