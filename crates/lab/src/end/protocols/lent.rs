//! Lends a wire to a library that wants to own it, so that the lab still closes it itself.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::oneshot;

use crate::end::Wire;

pub struct Lent {
    wire: Wire,
    owner: Option<oneshot::Sender<Wire>>,
}

/// The wire comes back when the loan is dropped.
pub fn lend(wire: Wire) -> (Lent, oneshot::Receiver<Wire>) {
    let (owner, returned) = oneshot::channel();
    (Lent { wire, owner: Some(owner) }, returned)
}

impl Drop for Lent {
    fn drop(&mut self) {
        let wire = std::mem::replace(&mut self.wire, Box::new(tokio::io::empty()));
        self.owner.take().map(|owner| owner.send(wire));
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
        Pin::new(&mut self.wire).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.wire).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
