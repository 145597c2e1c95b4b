//! The next part of a byte stream.

use wiretoll_capture::View;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Chunk<'a> {
    /// On the wire and in the capture's counts, though perhaps not all stored.
    Seen(View<'a>),
    /// Sent, but never captured.
    Lost(u64),
}
