//! Finds the HTTP response after which a connection carries WebSocket's frames.

use wiretoll_capture::View;

use super::framing::Framing;
use crate::Dir;

const RESPONSE: &[u8] = b"HTTP/1.";
const SWITCHING_PROTOCOLS: &[u8] = b"HTTP/1.1 101";
const END_OF_HEAD: &[u8] = b"\r\n\r\n";
const LONGEST_HEAD: usize = 4096;

#[derive(Default)]
pub(super) struct Upgrade {
    /// The sender of a response that switches, and the head so far.
    head: Option<(Dir, Vec<u8>)>,
    was_declined: bool,
}

impl Upgrade {
    /// A client asks for WebSocket at once, so that an ordinary response makes it unlikely.
    pub fn is_over(&self) -> bool {
        self.was_declined
    }

    /// Once the response is whole: the new framing, and the frames that follow in this piece.
    #[inline]
    pub fn feed<'a>(&mut self, dir: Dir, piece: View<'a>) -> Option<(Framing, View<'a>)> {
        if piece.captured.starts_with(SWITCHING_PROTOCOLS) {
            self.head = Some((dir, Vec::new()));
        } else if piece.captured.starts_with(RESPONSE) {
            self.was_declined = true;
        }
        let (_, mut head) = self.head.take_if(|(sender, _)| *sender == dir)?;
        let earlier_len = head.len();
        head.extend(piece.limit(LONGEST_HEAD - earlier_len).captured.to_ascii_lowercase());
        let Some(end) = find(&head, END_OF_HEAD) else {
            if head.len() < LONGEST_HEAD && piece.is_whole() {
                self.head = Some((dir, head));
            }
            return None;
        };
        head.truncate(end);
        self.was_declined = true;
        find(&head, b"websocket")?;
        let framing = Framing::WebSocket { carries_mqtt: find(&head, b"mqtt").is_some() };
        Some((framing, piece.skip(end + END_OF_HEAD.len() - earlier_len)?))
    }
}

fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    bytes.windows(wanted.len()).position(|window| window == wanted)
}
