//! 0-RTT: streams whose handshake runs beneath the first request. The client sends that as early
//! data, and the server answers without waiting for the client's Finished.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use openssl::ssl::{self, SslSessionRef};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_openssl::SslStream;
use wiretoll_crypto::surroundings::since_epoch;
use wiretoll_crypto::{ticket_lifetime, was_early_data_accepted};

use super::blocked::pending_if_blocked;
use crate::tls::setup::EARLY_BYTES;
use crate::wire::Wire;

/// OpenSSL leaves an expired ticket out of its hello, but would still send early data under it.
pub fn allows_early_data(session: &SslSessionRef) -> bool {
    let received = Duration::from_secs(session.time() as u64);
    session.max_early_data() > 0 && since_epoch() < received + ticket_lifetime(session)
}

fn as_io<T>(polled: Poll<Result<T, ssl::Error>>) -> Poll<io::Result<T>> {
    pending_if_blocked(polled).map_err(io::Error::other)
}

pub struct EarlyClient {
    stream: SslStream<Wire>,
    /// It is until its first request has been flushed.
    is_early: bool,
    /// The early data that the server is not known to have taken.
    unconfirmed: Vec<u8>,
    /// Whether `unconfirmed` has been written again, and has yet to be flushed.
    has_resent: bool,
    /// A read would finish the handshake, and so waits for the first request.
    reader: Option<Waker>,
}

impl EarlyClient {
    pub fn new(stream: SslStream<Wire>) -> Self {
        Self { stream, is_early: true, unconfirmed: Vec::new(), has_resent: false, reader: None }
    }

    fn end_early_data(&mut self) {
        self.is_early = false;
        if let Some(reader) = self.reader.take() {
            reader.wake();
        }
    }

    /// Finishes the handshake, and sends the early data again if the server has turned it down.
    fn poll_settle(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        if !self.unconfirmed.is_empty() && !self.has_resent {
            ready!(as_io(Pin::new(&mut self.stream).poll_do_handshake(context)))?;
            if was_early_data_accepted(self.stream.ssl()) {
                self.unconfirmed.clear();
            }
        }
        while !self.unconfirmed.is_empty() {
            self.has_resent = true;
            let len = ready!(Pin::new(&mut self.stream).poll_write(context, &self.unconfirmed))?;
            self.unconfirmed.drain(..len);
        }
        if self.has_resent {
            ready!(Pin::new(&mut self.stream).poll_flush(context))?;
            self.has_resent = false;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for EarlyClient {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.is_early {
            self.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        ready!(self.poll_settle(context))?;
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for EarlyClient {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.is_early && self.unconfirmed.len() < EARLY_BYTES {
            let part = &bytes[..bytes.len().min(EARLY_BYTES - self.unconfirmed.len())];
            let written = Pin::new(&mut self.stream).poll_write_early_data(context, part);
            let len = ready!(as_io(written))?;
            self.unconfirmed.extend(&part[..len]);
            return Poll::Ready(Ok(len));
        }
        self.end_early_data();
        ready!(self.poll_settle(context))?;
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if !self.unconfirmed.is_empty() {
            self.end_early_data();
        }
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

pub struct EarlyServer {
    stream: SslStream<Wire>,
    /// It is until the client's early data has ended.
    is_early: bool,
    written: usize,
}

impl EarlyServer {
    pub fn new(stream: SslStream<Wire>) -> Self {
        Self { stream, is_early: true, written: 0 }
    }

    fn stream(&mut self) -> Pin<&mut SslStream<Wire>> {
        Pin::new(&mut self.stream)
    }
}

impl AsyncRead for EarlyServer {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.is_early {
            let room = buffer.initialize_unfilled();
            let len = ready!(as_io(self.stream().poll_read_early_data(context, room)))?;
            buffer.advance(len);
            if len > 0 {
                return Poll::Ready(Ok(()));
            }
            self.is_early = false;
        }
        if !self.stream.ssl().is_init_finished() {
            // Left to itself, a read would leave room for more early data.
            ready!(as_io(self.stream().poll_do_handshake(context)))?;
        }
        self.stream().poll_read(context, buffer)
    }
}

impl AsyncWrite for EarlyServer {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.is_early && self.written < EARLY_BYTES {
            let part = &bytes[..bytes.len().min(EARLY_BYTES - self.written)];
            let len = ready!(as_io(self.stream().poll_write_early_data(context, part)))?;
            self.written += len;
            return Poll::Ready(Ok(len));
        }
        if self.is_early {
            // The client's one early request has been read, so that only its end can follow.
            ready!(as_io(self.stream().poll_read_early_data(context, &mut [0])))?;
            self.is_early = false;
        }
        self.stream().poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.stream().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.stream().poll_shutdown(context)
    }
}
