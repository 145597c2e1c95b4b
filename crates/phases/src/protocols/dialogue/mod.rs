//! What two applications say over a byte stream, in the clear or once decrypted: which protocol
//! they speak, and which of their messages only keep the connection alive.

mod framer;
mod framing;
mod naming;
mod upgrade;

use framer::Framer;
use framing::Framing;
use naming::Verdict;
use upgrade::Upgrade;
use wiretoll_capture::View;

use crate::{Dir, Protocol};

/// Every protocol that we know says what it is within this many bytes.
const OPENING_LEN: usize = 32;
/// A stream that was joined half-way is searched this far for the start of a message.
const SEARCHED_PIECES: u8 = 64;

#[derive(Default)]
struct Half {
    /// Its first bytes, as far as they were seen without a gap.
    opening: Vec<u8>,
    /// How many bytes have gone by.
    passed: usize,
    /// Its start, or a later part, is missing.
    has_gap: bool,
    framer: Framer,
}

pub(crate) struct Dialogue {
    ports: [u16; 2],
    halves: [Half; 2],
    first_speaker: Option<Dir>,
    pieces: u8,
    verdict: Option<Verdict>,
    upgrade: Upgrade,
    framing: Option<Framing>,
}

impl Dialogue {
    pub fn new(ports: [u16; 2], saw_start: bool) -> Self {
        let half = || Half { has_gap: !saw_start, ..Half::default() };
        Self {
            ports,
            halves: [half(), half()],
            first_speaker: None,
            pieces: 0,
            verdict: None,
            upgrade: Upgrade::default(),
            framing: None,
        }
    }

    pub fn protocol(&self) -> Option<Protocol> {
        match self.verdict {
            Some(Verdict::Speaks(protocol)) => Some(protocol),
            _ => None,
        }
    }

    /// Whether more of the content may tell anything.
    #[inline]
    pub fn wants_content(&self) -> bool {
        match self.verdict {
            None => true,
            Some(Verdict::Speaks(Protocol::Http)) if !self.upgrade.is_over() => true,
            Some(_) => self.framing.is_some(),
        }
    }

    /// Notes that some bytes went by unseen.
    pub fn lose(&mut self, dir: Dir) {
        self.halves[dir].has_gap = true;
        self.halves[dir].framer = Framer::default();
    }

    /// Reads a segment's or a record's content, and returns whether it is all keep-alives.
    #[inline]
    pub fn feed(&mut self, dir: Dir, piece: View) -> bool {
        if self.verdict.is_none() {
            self.name(dir, piece);
        }
        if let Some(framing) = self.framing {
            return self.halves[dir].framer.feed(framing, piece);
        }
        if self.protocol() == Some(Protocol::Http)
            && let Some((framing, frames)) = self.upgrade.feed(dir, piece)
        {
            self.framing = Some(framing);
            for half in &mut self.halves {
                half.framer = Framer::at_start();
            }
            self.halves[dir].framer.feed(framing, frames);
        }
        false
    }

    fn name(&mut self, dir: Dir, piece: View) {
        let speaks_first = *self.first_speaker.get_or_insert(dir) == dir;
        let half = &mut self.halves[dir];
        if half.has_gap {
            self.verdict = naming::midway(piece.captured, half.passed == 0, self.ports);
        } else if half.opening.len() < OPENING_LEN {
            half.opening.extend(piece.limit(OPENING_LEN - half.opening.len()).captured);
            half.has_gap = !piece.is_whole();
            let [own, other] = [dir, 1 - dir].map(|dir| &self.halves[dir].opening[..]);
            self.verdict = naming::at_start(own, other, speaks_first, self.ports);
        }
        self.framing = self.protocol().and_then(Framing::of);
        if let Some(framing) = self.framing {
            for half in &mut self.halves {
                half.catch_up(framing);
            }
        }
        self.halves[dir].passed += piece.len;
        self.pieces += 1;
        if self.pieces == SEARCHED_PIECES {
            self.verdict.get_or_insert(Verdict::Opaque);
        }
    }
}

impl Half {
    /// Frames what went by before the protocol was known.
    fn catch_up(&mut self, framing: Framing) {
        if !self.has_gap
            && let Some(earlier) = self.opening.get(..self.passed)
        {
            self.framer = Framer::at_start();
            self.framer.feed(framing, View::whole(earlier));
        }
    }
}
