//! Writes as firmware does that sends a message's header, and then its body.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::stream::Wire;

const HEADER_BYTES: usize = 16;
/// A shorter message, such as a ping or a greeting, has no body.
const SHORTEST_SPLIT: usize = 2 * HEADER_BYTES;

struct Split {
    wire: Wire,
    next: Next,
}

#[derive(PartialEq)]
enum Next {
    Header,
    Flush,
    Body,
}

/// The same wire, which sends the start of each message off before it takes the rest. A flush ends
/// a message.
pub fn in_two_parts(wire: Wire) -> Wire {
    Box::new(Split { wire, next: Next::Header })
}

impl AsyncRead for Split {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.wire).poll_read(context, buffer)
    }
}

impl AsyncWrite for Split {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.next == Next::Header && bytes.len() >= SHORTEST_SPLIT {
            let len = ready!(Pin::new(&mut self.wire).poll_write(context, &bytes[..HEADER_BYTES]))?;
            self.next = Next::Flush;
            return Poll::Ready(Ok(len));
        }
        if self.next == Next::Flush {
            ready!(Pin::new(&mut self.wire).poll_flush(context))?;
            self.next = Next::Body;
        }
        Pin::new(&mut self.wire).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.next = Next::Header;
        Pin::new(&mut self.wire).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.wire).poll_shutdown(context)
    }
}
