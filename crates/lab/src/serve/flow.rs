//! One connection's frames, when it is over, and whether it makes a whole trial.

use std::path::Path;
use std::time::Duration;

use wiretoll_capture::Nanos;
use wiretoll_phases::Side;
use wiretoll_stacks::{ConnectionId, dtls_client_random};
use wiretoll_study::{Keep, Protocol};
use wiretoll_units::show;

use super::answering::{Ending, Guest};
use super::seats::Seat;
use super::tcp::Tcp;
use crate::job::Job;
use crate::machine::{SECOND, seconds};
use crate::packet::Content;
use crate::recorder::{Recorder, dropped_frames};

/// For the frames that follow the server's own close.
pub const AFTERMATH: Nanos = 3 * SECOND / 10;
/// For the last acknowledgement over a slow link.
const GOODBYE: Nanos = 3 * SECOND;
const IN_MEMORY: usize = 64 << 10;
/// Enough of the client's first frames to hold its hello's random.
const OPENING_BYTES: usize = 4096;
/// So many QUIC datagrams over so long, none of them answered, are repeats of lost data.
const REPEATS: u32 = 3;
const REPEATING: Nanos = SECOND / 5;

fn nanos(time: Duration) -> Nanos {
    time.as_nanos() as Nanos
}

pub struct Record {
    pub recorder: Recorder,
    pub first: Nanos,
    pub last: Nanos,
    _seat: Option<Seat>,
}

/// Why the server ends a connection itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Silent,
    Crowded,
    Stopped,
}

/// What a client's packet could be the start of.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Syn(i32),
    Hello([u8; 32]),
    Datagram,
}

impl Start {
    pub fn of(content: &Content, job: &Job) -> Option<Self> {
        /// The first byte's bits for a long header and the packet's type (RFC 9000, 17.2).
        const KIND: u8 = 0b1011_0000;
        const INITIAL: u8 = 0b1000_0000;
        match content {
            Content::Tcp(segment) if segment.syn() => Some(Self::Syn(segment.seq_number().0)),
            Content::Udp(datagram) if job.spec.work.protocol() == Some(Protocol::Http3) => {
                let is_initial = datagram.first()? & KIND == INITIAL;
                if is_initial { Some(Self::Datagram) } else { None }
            }
            Content::Udp(datagram) => {
                Some(dtls_client_random(datagram).map_or(Self::Datagram, Self::Hello))
            }
            _ => None,
        }
    }
}

pub struct Flow {
    pub record: Record,
    pub opening: Vec<u8>,
    /// `None` until the server has accepted it.
    pub guest: Option<Guest>,
    /// When the client last got further.
    pub heard_at: Nanos,
    /// The frames that the capture dropped while this was open, whosever they were.
    pub dropped: u64,
    /// How long the server has waited for the capture.
    pub paused: Nanos,
    /// Once its client has sent one.
    pub id: Option<ConnectionId>,
    start: Start,
    tcp: Option<Tcp>,
    established_at: Option<Nanos>,
    /// The server's frames since the client's last, and the time of the first.
    unanswered: u32,
    unanswered_since: Nanos,
    cut: Option<Cut>,
    cut_at: Nanos,
}

impl Flow {
    pub fn new(start: Start, time: Nanos, job: &Job, folder: &Path) -> Self {
        let headers_only = job.spec.keep == Some(Keep::Headers);
        let recorder = Recorder::spooling(folder, IN_MEMORY, headers_only);
        Self {
            record: Record { recorder, first: time, last: time, _seat: None },
            opening: Vec::new(),
            guest: None,
            heard_at: time,
            dropped: 0,
            paused: 0,
            id: None,
            start,
            tcp: if let Start::Syn(_) = start { Some(Tcp::default()) } else { None },
            established_at: None,
            unanswered: 0,
            unanswered_since: time,
            cut: None,
            cut_at: Nanos::MAX,
        }
    }

    /// Firmware often calls from the same port again.
    pub fn is_followed_by(&self, start: Start, time: Nanos) -> bool {
        match start {
            Start::Datagram => self.ending().is_some_and(|ending| ending.at < time),
            _ => start != self.start || self.tcp.as_ref().is_some_and(Tcp::is_closed),
        }
    }

    pub fn add(
        &mut self,
        time: Nanos,
        frame: &[u8],
        len: usize,
        content: &Content,
        from: Side,
        job: &Job,
    ) {
        if time > self.cut_at {
            return;
        }
        let mut is_heard = from == Side::Client;
        if let (Some(tcp), Content::Tcp(segment)) = (&mut self.tcp, content) {
            // A probe of a closed window looks the same, but comes sooner.
            let idle = job.patience.map_or(0, |patience| nanos(patience.idle));
            if tcp.is_probe(segment, from, time - self.record.last > idle / 2) {
                return;
            }
            is_heard = tcp.follow(segment, from);
            if tcp.is_established() {
                self.established_at.get_or_insert(time);
            }
        }
        if is_heard {
            self.heard_at = time;
            self.unanswered = 0;
        } else {
            if self.unanswered == 0 {
                self.unanswered_since = time;
            }
            self.unanswered = self.unanswered.saturating_add(1);
        }
        if from == Side::Client && job.spec.work.protocol() != Some(Protocol::Http3) {
            self.opening.extend(frame.iter().take(OPENING_BYTES - self.opening.len()));
        }
        self.record.last = self.record.last.max(time);
        self.record.recorder.frame(time, frame, len);
    }

    /// The first id that follows a hello from the same address is in that handshake's Finished.
    pub fn awaits_id(&self) -> bool {
        self.id.is_none() && matches!(self.start, Start::Hello(_))
    }

    pub fn could_be(&self, guest: &Guest) -> bool {
        self.guest.is_none()
            && self.record.first <= guest.accepted_at
            && self.tcp.as_ref().is_none_or(Tcp::is_established)
    }

    pub fn welcome(&mut self, mut guest: Guest) {
        self.record._seat = guest.seat.take();
        if self.cut.is_some() {
            guest.abort.abort();
        }
        self.guest = Some(guest);
    }

    pub fn is_open_session(&self) -> bool {
        self.tcp.is_none() && self.guest.is_some() && self.cut.is_none() && self.ending().is_none()
    }

    /// Datagrams that no server took for a client's.
    pub fn is_stray(&self) -> bool {
        self.tcp.is_none() && self.guest.is_none()
    }

    pub fn cut(&mut self, why: Cut, now: Nanos) {
        if self.cut.is_none() {
            self.cut = Some(why);
            self.cut_at = now;
            if let Some(guest) = &self.guest {
                guest.abort.abort();
            }
        }
    }

    fn ending(&self) -> Option<&Ending> {
        self.guest.as_ref()?.ending.get()
    }

    /// What the client has left undone, for the words "midway through".
    fn unfinished(&self, job: &Job) -> Option<&'static str> {
        let Some(guest) = &self.guest else { return Some("TCP's handshake") };
        let state = guest.progress.state();
        let is_undelivered = match &self.tcp {
            Some(tcp) => tcp.delivered_bytes() < state.owed_bytes,
            None => {
                job.spec.work.protocol() == Some(Protocol::Http3)
                    && self.unanswered >= REPEATS
                    && self.record.last - self.unanswered_since > REPEATING
            }
        };
        match state.unfinished() {
            None if is_undelivered => Some("a response, which it never acknowledged"),
            unfinished => unfinished,
        }
    }

    /// Cuts it if it has been silent for too long. Every frame before `now` has been added.
    pub fn is_over(&mut self, now: Nanos, job: &Job) -> bool {
        let Some(patience) = job.patience else { return false };
        let is_midway = self.unfinished(job).is_some();
        let is_in_line = self.guest.is_none() && self.established_at.is_some();
        let accepted_at = self.guest.as_ref().map_or(Nanos::MIN, |guest| guest.accepted_at);
        let silence = now - self.heard_at.max(accepted_at);
        let is_given_up = if is_midway {
            silence > nanos(patience.midway) && !is_in_line
        } else {
            // TCP finds out by its probes.
            silence > nanos(patience.idle) && self.tcp.is_none()
        };
        if is_given_up {
            self.cut(Cut::Silent, now);
        }
        if self.cut.is_some() {
            return self.guest.is_none() || self.ending().is_some();
        }
        let Some(ending) = self.ending() else { return false };
        let aftermath = AFTERMATH.max(wiretoll_link::nanos(job.rest_s()));
        let Some(tcp) = &self.tcp else { return now > ending.at + aftermath };
        let quiet = now - ending.at.max(self.record.last);
        if tcp.is_closed() {
            quiet > aftermath
        } else {
            // The socket's buffer may still hold the answer.
            !is_midway && quiet > aftermath.max(GOODBYE)
        }
    }

    /// Why it is no whole trial.
    pub fn failure(&self, job: &Job) -> Option<String> {
        if self.dropped > 0 {
            return Some(dropped_frames(self.dropped));
        }
        if self.guest.is_none() && self.established_at.is_some() {
            return Some("the server never took the connection; too many were open".into());
        }
        let error = self.ending().and_then(|ending| ending.error.clone());
        let unfinished = self.unfinished(job);
        let state = self.guest.as_ref().map(|guest| guest.progress.state());
        if let Some(fault) = state.as_ref().and_then(|state| state.fault.clone()) {
            return Some(fault);
        }
        let Some(what) = unfinished else {
            // Firmware often closes without a goodbye, which takes nothing from its figures.
            let was_answered = state.is_some_and(|state| state.answers > 0);
            return if was_answered { None } else { error };
        };
        let is_reset = self.tcp.as_ref().is_some_and(|tcp| tcp.is_reset);
        Some(match (self.cut, error) {
            (_, Some(error)) => format!("the connection ended midway through {what}: {error}"),
            _ if is_reset => format!("the connection was reset midway through {what}"),
            (Some(Cut::Silent), _) => format!(
                "the client went silent midway through {what}; if it is only slow, raise `timeout`"
            ),
            (Some(Cut::Stopped), _) => format!("serve was stopped midway through {what}"),
            _ => format!("the connection ended midway through {what}"),
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let shown = |time: Nanos| show::seconds(seconds(time));
        let mut warnings = Vec::new();
        if self.paused > 0 {
            let time = shown(self.paused);
            warnings.push(format!("the server waited {time} for its capture, which times include"));
        }
        if let Some(guest) = &self.guest
            && let Some(established_at) = self.established_at
            && guest.accepted_at - established_at > SECOND
        {
            warnings.push(format!(
                "the connection waited {} for the server, which times include; \
                 if too many were open, raise `ulimit -n`",
                shown(guest.accepted_at - established_at)
            ));
        }
        if let Some(tcp) = &self.tcp {
            if tcp.answered_probes > 0 {
                warnings.push(format!(
                    "the silent device answered {}; the capture leaves them out, but a meter \
                     sees them; raise `timeout` for fewer",
                    show::counted(tcp.answered_probes, "keep-alive probe")
                ));
            }
            if tcp.is_probing && self.cut != Some(Cut::Stopped) {
                warnings.push(
                    "the device vanished without closing; if it only sleeps, raise `timeout`"
                        .into(),
                );
            }
        }
        if self.cut == Some(Cut::Crowded) {
            warnings.push("too many sessions were open, and this was silent the longest".into());
        }
        warnings
    }
}
