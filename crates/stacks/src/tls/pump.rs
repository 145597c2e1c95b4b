//! Makes an async stream of a library that only reads and writes buffers.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::KeyLog;
use crate::wire::Wire;

/// One TLS connection. A call fails with `WouldBlock` when it needs more of the peer's bytes.
pub trait Engine: Unpin {
    fn handshake(&mut self) -> io::Result<()>;
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize>;
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize>;
    /// Queues a close_notify.
    fn close(&mut self);
    fn feed(&mut self, received: &[u8]);
    fn take_output(&mut self, into: &mut Vec<u8>);
    fn master_secret(&mut self) -> Option<Vec<u8>>;
}

struct Pump<E> {
    engine: E,
    wire: Wire,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    /// The start of what was sent, which for a client holds its random.
    opening: Vec<u8>,
    is_closing: bool,
    /// Mbed TLS reports the close_notify only once.
    peer_has_closed: bool,
}

/// Runs the handshake, and for a client adds its line to `key_log`.
pub async fn establish(
    engine: impl Engine + 'static,
    wire: Wire,
    key_log: &KeyLog,
) -> io::Result<Wire> {
    let mut pump = Pump {
        engine,
        wire,
        outgoing: Vec::new(),
        incoming: vec![0; 1 << 14],
        opening: Vec::new(),
        is_closing: false,
        peer_has_closed: false,
    };
    std::future::poll_fn(|context| pump.poll_call(context, Engine::handshake)).await?;
    tokio::io::AsyncWriteExt::flush(&mut pump).await?;
    if let (Some([22, _, _, _, _, 1, _, _, _, _, _, random @ ..]), Some(secret)) =
        (pump.opening.first_chunk::<43>(), pump.engine.master_secret())
    {
        key_log.add("CLIENT_RANDOM", random, &secret);
    }
    Ok(Box::new(pump))
}

impl<E: Engine> Pump<E> {
    fn poll_drain(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        self.engine.take_output(&mut self.outgoing);
        if self.opening.is_empty() {
            self.opening.extend(self.outgoing.iter().take(43));
        }
        while !self.outgoing.is_empty() {
            let sent = ready!(Pin::new(&mut self.wire).poll_write(context, &self.outgoing))?;
            self.outgoing.drain(..sent);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_call<T>(
        &mut self,
        context: &mut Context,
        mut call: impl FnMut(&mut E) -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        loop {
            match call(&mut self.engine) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                done => return Poll::Ready(done),
            }
            // The peer may be waiting for our flight. If that cannot go yet, reading still can.
            if let Poll::Ready(Err(error)) = Pin::new(&mut *self).poll_flush(context) {
                return Poll::Ready(Err(error));
            }
            let mut buffer = ReadBuf::new(&mut self.incoming);
            ready!(Pin::new(&mut self.wire).poll_read(context, &mut buffer))?;
            if buffer.filled().is_empty() {
                return Poll::Ready(Err(ErrorKind::UnexpectedEof.into()));
            }
            self.engine.feed(buffer.filled());
        }
    }
}

impl<E: Engine> AsyncRead for Pump<E> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.peer_has_closed || buffer.remaining() == 0 {
            return Poll::Ready(Ok(()));
        }
        let len =
            ready!(self.poll_call(context, |engine| engine.read(buffer.initialize_unfilled())))?;
        self.peer_has_closed = len == 0;
        buffer.advance(len);
        Poll::Ready(Ok(()))
    }
}

impl<E: Engine> AsyncWrite for Pump<E> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_drain(context))?;
        self.poll_call(context, |engine| engine.write(&bytes[..bytes.len().min(1 << 14)]))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.poll_drain(context))?;
        Pin::new(&mut self.wire).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if !std::mem::replace(&mut self.is_closing, true) {
            self.engine.close();
        }
        ready!(self.poll_drain(context))?;
        Pin::new(&mut self.wire).poll_shutdown(context)
    }
}
