//! 0-RTT.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use openssl::ssl;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_openssl::SslStream;
use wiretoll_phases::Side;

use super::blocked::pending_if_blocked;
use crate::wire::Wire;

/// What either end may send before the handshake is done: more than TCP's first window takes.
pub const EARLY_BYTES: usize = 16_384;

/// A stream whose handshake runs beneath its first request: the client sends that as early data,
/// and the server answers without waiting for the client's Finished.
pub struct EarlyData {
    stream: SslStream<Wire>,
    side: Side,
    is_early: bool,
    written: usize,
    /// A read would finish the client's handshake, and so waits for the first request.
    reader: Option<Waker>,
}

impl EarlyData {
    pub fn new(stream: SslStream<Wire>, side: Side) -> Self {
        Self { stream, side, is_early: true, written: 0, reader: None }
    }

    fn stream(&mut self) -> Pin<&mut SslStream<Wire>> {
        Pin::new(&mut self.stream)
    }
}

fn as_io<T>(polled: Poll<Result<T, ssl::Error>>) -> Poll<io::Result<T>> {
    pending_if_blocked(polled).map_err(io::Error::other)
}

impl AsyncRead for EarlyData {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.is_early && self.side == Side::Client {
            self.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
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
            // Left to itself, a read would leave room for more early data, and never send the
            // Finished.
            ready!(as_io(self.stream().poll_do_handshake(context)))?;
        }
        self.stream().poll_read(context, buffer)
    }
}

impl AsyncWrite for EarlyData {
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
        if self.side == Side::Client && self.written > 0 {
            self.is_early = false;
            if let Some(reader) = self.reader.take() {
                reader.wake();
            }
        }
        self.stream().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.stream().poll_shutdown(context)
    }
}
