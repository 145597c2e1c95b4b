//! Makes an async stream of a library that only reads and writes buffers.

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::key_log::KeyLog;
use crate::wire::Wire;

/// The most that one TLS record carries.
const RECORD_BYTES: usize = 1 << 14;
/// Room for a datagram with such a record, whatever protects it (RFC 5246, 6.2.3).
const INCOMING_BYTES: usize = RECORD_BYTES + 2048;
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
    /// Fills an empty buffer with what is to be written next. For DTLS that is one datagram.
    fn take_output(&mut self, into: &mut Vec<u8>);
    /// For a library that writes no key log itself.
    fn master_secret(&mut self) -> Option<Vec<u8>> {
        None
    }
}

pub struct Pump<E> {
    engine: E,
    wire: Wire,
    outgoing: Vec<u8>,
    /// The start of what was sent, which for a client holds its random.
    opening: Vec<u8>,
    /// Its handshake runs beneath its first reads and writes.
    has_early_data: bool,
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
    let mut pump = Pump::new(engine, wire);
    std::future::poll_fn(|context| pump.poll_handshake(context)).await?;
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
    /// It is a stream once [`Self::poll_handshake`] is done.
    pub fn new(engine: E, wire: Wire) -> Self {
        Self {
            engine,
            wire,
            outgoing: Vec::new(),
            opening: Vec::new(),
            has_early_data: false,
            is_closing: false,
            peer_has_closed: false,
        }
    }

    /// A stream at once, for an engine that reads or writes early data.
    pub fn before_handshake(engine: E, wire: Wire) -> Self {
        Self { has_early_data: true, ..Self::new(engine, wire) }
    }

    pub fn engine(&self) -> &E {
        &self.engine
    }

    pub fn poll_handshake(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        let done = ready!(self.poll_call(context, Engine::handshake));
        let flushed = Pin::new(self).poll_flush(context);
        // After a failure that was the alert, which is not waited for.
        done?;
        flushed
    }

    fn has_output(&mut self) -> bool {
        if self.outgoing.is_empty() {
            self.engine.take_output(&mut self.outgoing);
        }
        if self.opening.is_empty() {
            self.opening.extend(self.outgoing.iter().take(OPENING_BYTES));
        }
        !self.outgoing.is_empty()
    }

    fn poll_drain(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        while self.has_output() {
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
            let mut room = [MaybeUninit::uninit(); INCOMING_BYTES];
            let mut buffer = ReadBuf::uninit(&mut room);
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
        // A read may also end a handshake or repeat a flight. The next call meets a failure again.
        if self.has_output() {
            let _ = self.poll_flush(context);
        }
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
        let record = &bytes[..bytes.len().min(RECORD_BYTES)];
        let len = ready!(self.poll_call(context, |engine| engine.write(record)))?;
        // Nobody flushes a datagram.
        let _ = self.poll_drain(context)?;
        Poll::Ready(Ok(len))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.poll_drain(context))?;
        Pin::new(&mut self.wire).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if !self.is_closing {
            if self.has_early_data {
                ready!(self.poll_call(context, Engine::handshake))?;
            }
            self.is_closing = true;
            self.engine.close();
        }
        ready!(self.poll_drain(context))?;
        Pin::new(&mut self.wire).poll_shutdown(context)
    }
}
