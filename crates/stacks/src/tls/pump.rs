//! Makes an async stream of a library that only reads and writes buffers.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};

use super::key_log::KeyLog;
use crate::wire::Wire;

/// The most that one TLS record carries.
const RECORD_BYTES: usize = 1 << 14;
/// A record's header, a handshake message's header, a version and a random.
const OPENING_BYTES: usize = 5 + 4 + 2 + 32;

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
        incoming: vec![0; RECORD_BYTES],
        opening: Vec::new(),
        is_closing: false,
        peer_has_closed: false,
    };
    std::future::poll_fn(|context| pump.poll_call(context, Engine::handshake)).await?;
    pump.flush().await?;
    let secret = pump.engine.master_secret();
    if let Some(secret) = secret
        && let Some(random) = client_random(&pump.opening)
    {
        key_log.add("CLIENT_RANDOM", random, &secret);
    }
    Ok(Box::new(pump))
}

/// `None` unless these bytes begin a ClientHello.
fn client_random(opening: &[u8]) -> Option<&[u8]> {
    const HANDSHAKE: u8 = 22;
    const CLIENT_HELLO: u8 = 1;
    match opening.first_chunk::<OPENING_BYTES>()? {
        [HANDSHAKE, _, _, _, _, CLIENT_HELLO, _, _, _, _, _, random @ ..] => Some(random),
        _ => None,
    }
}

impl<E: Engine> Pump<E> {
    fn poll_drain(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        self.engine.take_output(&mut self.outgoing);
        if self.opening.is_empty() {
            self.opening.extend(self.outgoing.iter().take(OPENING_BYTES));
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
        self.poll_call(context, |engine| engine.write(&bytes[..bytes.len().min(RECORD_BYTES)]))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.poll_drain(context))?;
        Pin::new(&mut self.wire).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if !self.is_closing {
            self.is_closing = true;
            self.engine.close();
        }
        ready!(self.poll_drain(context))?;
        Pin::new(&mut self.wire).poll_shutdown(context)
    }
}
