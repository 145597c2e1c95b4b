//! What one end of a QUIC connection has sent, and the reading of its frames.

use foldhash::HashMap;
use wiretoll_capture::{Cursor, View};

use super::frames::{self, Frame};
use super::header::Level;
use super::ids::Ids;
use crate::Phase;
use crate::protocols::pieces::Pieces;
use crate::protocols::ranges::Ranges;
use crate::protocols::tls::{FlightPart, MessageReader, TrafficKey};

const MAX_STREAMS: usize = 4096;

/// The state of one level.
#[derive(Default)]
pub(super) struct Space {
    pub key: Option<TrafficKey>,
    pub next_number: u64,
    crypto: Pieces,
    /// How much of `crypto` has gone to `messages`.
    read: usize,
    /// While it is, `crypto` only gathers.
    is_held: bool,
    messages: MessageReader,
}

#[derive(Default)]
pub(super) struct Half {
    pub spaces: [Space; Level::COUNT],
    /// The connection ids under which this end receives.
    pub ids: Ids,
    /// Its latest packet that asked for an ACK was a lone PING.
    pub pinged: bool,
    pub failures: u8,
    /// Handshake packets that could not be opened.
    pub flight: Vec<FlightPart>,
    streams: HashMap<u64, Ranges>,
}

/// What a packet's frames add up to.
#[derive(Default)]
pub(super) struct Contents {
    /// `None` if no frame asks for a reply.
    pub phase: Option<Phase>,
    /// New bytes of the application and of TLS, and bytes of either that were sent before.
    pub application: u64,
    pub crypto: u64,
    pub repeated: u64,
    /// The number of the latest packet that it acknowledges.
    pub acknowledged: Option<u64>,
    pub has_unread_frames: bool,
}

impl Half {
    /// Calls `each` with the type and body of every handshake message that the frames complete.
    pub fn read_frames(
        &mut self,
        level: Level,
        frames: &[u8],
        mut each: impl FnMut(u8, View),
    ) -> Contents {
        let mut frames = Cursor(frames);
        let mut contents = Contents::default();
        while let Some(frame) = frames::next(&mut frames) {
            let claimed = match frame {
                Frame::Crypto { offset, data } => {
                    let fresh = self.spaces[level as usize].crypto(offset, data, &mut each);
                    contents.crypto += fresh;
                    contents.repeated += data.len() as u64 - fresh;
                    Phase::Data
                }
                Frame::Stream { id, offset, len } => {
                    let fresh = self.stream(id, offset, len);
                    contents.application += fresh;
                    contents.repeated += len - fresh;
                    Phase::Data
                }
                Frame::Datagram(len) => {
                    contents.application += len;
                    Phase::Data
                }
                Frame::NewId(id) => {
                    self.ids.add(id);
                    Phase::Data
                }
                Frame::Ack { largest } => {
                    contents.acknowledged = Some(largest);
                    continue;
                }
                Frame::Padding => continue,
                Frame::Ping => Phase::Idle,
                Frame::Close => Phase::Close,
                Frame::Upkeep => Phase::Data,
            };
            match (contents.phase, claimed) {
                (Some(Phase::Close), _) => {}
                // A PING beside other frames is no keep-alive.
                (Some(_), Phase::Idle) => {}
                _ => contents.phase = Some(claimed),
            }
        }
        contents.has_unread_frames = !frames.is_empty();
        contents
    }

    /// Returns how many of the bytes are new.
    fn stream(&mut self, id: u64, offset: u64, len: u64) -> u64 {
        if self.streams.len() >= MAX_STREAMS {
            self.streams.clear();
        }
        self.streams.entry(id).or_default().insert(offset, offset + len).min(len)
    }
}

impl Space {
    /// Returns how many of the bytes are new.
    fn crypto(&mut self, offset: u64, data: &[u8], each: impl FnMut(u8, View)) -> u64 {
        let fresh = self.crypto.insert(offset, View::whole(data)).min(data.len() as u64);
        self.read_messages(each);
        fresh
    }

    /// Holds the messages back, or else passes on those that have gathered.
    pub fn hold(&mut self, is_held: bool, each: impl FnMut(u8, View)) {
        self.is_held = is_held;
        self.read_messages(each);
    }

    fn read_messages(&mut self, each: impl FnMut(u8, View)) {
        if self.is_held {
            return;
        }
        let unread = self.crypto.prefix().skip(self.read).unwrap_or_default();
        self.read += unread.len;
        self.messages.feed(unread, each);
    }
}
