//! When WireGuard speaks of its own accord. The rules are those of section 6 of its paper, as Linux
//! applies them.
//!
//! BoringTun's own timers differ. They count from the last packet before a pause, so that a device
//! which sleeps would send keep-alives and handshakes that Linux does not.

use wiretoll_link::Nanos;
use wiretoll_stacks::Random;

use crate::seeded::Seeded;

const MILLISECOND: Nanos = 1_000_000;
const SECOND: Nanos = 1000 * MILLISECOND;

pub const REKEY_AFTER: Nanos = 120 * SECOND;
pub const REJECT_AFTER: Nanos = 180 * SECOND;
/// An initiator that only receives renews its keys while there is still time for one retry.
pub const LAST_REKEY_AFTER: Nanos = REJECT_AFTER - KEEP_ALIVE_TIMEOUT - REKEY_TIMEOUT;
const REKEY_TIMEOUT: Nanos = 5 * SECOND;
const KEEP_ALIVE_TIMEOUT: Nanos = 10 * SECOND;
const LONGEST_JITTER_MS: u16 = 333;
/// Linux's. They take a little over the paper's 90 s.
const MOST_TRIES: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Timer {
    /// Its initiation has had no response.
    Retry,
    /// It has received data, and sent nothing since.
    KeepAlive,
    /// It has sent data, and heard nothing since.
    Silence,
}

#[derive(Default)]
pub struct Timers {
    retry: Option<Nanos>,
    keep_alive: Option<Nanos>,
    silence: Option<Nanos>,
    /// More data came while a keep-alive was due, so that the next one is followed by a second.
    owes_second_keep_alive: bool,
    tries: u32,
    last_handshake_sent: Option<Nanos>,
    /// When it last sent or received any message.
    pub last_active: Option<Nanos>,
}

impl Timers {
    fn first(&self) -> Option<(Timer, Nanos)> {
        let all = [
            (Timer::Retry, self.retry),
            (Timer::KeepAlive, self.keep_alive),
            (Timer::Silence, self.silence),
        ];
        let running = all.into_iter().filter_map(|(timer, due)| Some((timer, due?)));
        running.min_by_key(|(_, due)| *due)
    }

    pub fn next_due(&self) -> Option<Nanos> {
        self.first().map(|(_, due)| due)
    }

    /// Stops the timer that is due first, and says which it was.
    pub fn take_first(&mut self) -> Option<Timer> {
        let (timer, _) = self.first()?;
        match timer {
            Timer::Retry => self.retry = None,
            Timer::KeepAlive => self.keep_alive = None,
            Timer::Silence => self.silence = None,
        }
        Some(timer)
    }

    pub fn sent(&mut self, now: Nanos) {
        self.keep_alive = None;
        self.last_active = Some(now);
    }

    pub fn received(&mut self, now: Nanos) {
        self.silence = None;
        self.last_active = Some(now);
    }

    pub fn sent_data(&mut self, now: Nanos) {
        self.silence.get_or_insert_with(|| now + KEEP_ALIVE_TIMEOUT + REKEY_TIMEOUT + jitter());
    }

    pub fn received_data(&mut self, now: Nanos) {
        match self.keep_alive {
            Some(_) => self.owes_second_keep_alive = true,
            None => self.keep_alive = Some(now + KEEP_ALIVE_TIMEOUT),
        }
    }

    /// The keep-alive that [`Timer::KeepAlive`] called for has gone.
    pub fn kept_alive(&mut self, now: Nanos) {
        if std::mem::take(&mut self.owes_second_keep_alive) {
            self.keep_alive = Some(now + KEEP_ALIVE_TIMEOUT);
        }
    }

    /// There is a new reason for a handshake, which thus gets all of its tries.
    pub fn want_handshake(&mut self) {
        self.tries = 0;
    }

    pub fn may_initiate(&self, now: Nanos) -> bool {
        self.last_handshake_sent.is_none_or(|sent| now - sent >= REKEY_TIMEOUT)
    }

    pub fn sent_initiation(&mut self, now: Nanos) {
        self.last_handshake_sent = Some(now);
        self.tries += 1;
        let is_last = self.tries >= MOST_TRIES;
        self.retry = if is_last { None } else { Some(now + REKEY_TIMEOUT + jitter()) };
    }

    pub fn sent_response(&mut self, now: Nanos) {
        self.last_handshake_sent = Some(now);
    }

    pub fn completed_handshake(&mut self) {
        self.retry = None;
    }

    pub fn will_retry(&self) -> bool {
        self.retry.is_some()
    }
}

/// Keeps two ends from trying in step.
fn jitter() -> Nanos {
    Nanos::from((&Seeded as &dyn Random).number() % LONGEST_JITTER_MS) * MILLISECOND
}
