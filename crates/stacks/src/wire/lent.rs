//! Lends a wire to a library that wants to own it, so that the end still closes it itself.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::oneshot;

use super::stream::Wire;

pub struct Lent {
    wire: Wire,
    owner: Option<oneshot::Sender<Wire>>,
    largest_write: usize,
}

/// The same wire, which takes no more than `largest_write` at a time, so that TLS makes a record of
/// each.
pub fn in_pieces(wire: Wire, largest_write: usize) -> Wire {
    Box::new(Lent { wire, owner: None, largest_write })
}

/// The wire comes back when the loan is dropped.
pub fn lend(wire: Wire) -> (Lent, oneshot::Receiver<Wire>) {
    let (owner, returned) = oneshot::channel();
    (Lent { wire, owner: Some(owner), largest_write: usize::MAX }, returned)
}

impl Drop for Lent {
    fn drop(&mut self) {
        let wire = std::mem::replace(&mut self.wire, Box::new(tokio::io::empty()));
        if let Some(owner) = self.owner.take() {
            owner.send(wire).ok();
        }
    }
}

impl AsyncRead for Lent {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.wire).poll_read(context, buffer)
    }
}

impl AsyncWrite for Lent {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let len = bytes.len().min(self.largest_write);
        Pin::new(&mut self.wire).poll_write(context, &bytes[..len])
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.wire).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if self.owner.is_some() {
            self.poll_flush(context)
        } else {
            Pin::new(&mut self.wire).poll_shutdown(context)
        }
    }
}
