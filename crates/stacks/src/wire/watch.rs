//! Wires that note in a [`Progress`] what passes through them, for what libraries do not report.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::frames::Frames;
use super::stream::Wire;
use crate::progress::{Progress, State};

/// After so many bytes a connection lets the others, and the capture, have their turn.
const TURN_BYTES: usize = 1 << 20;
const TLS_HEADER_LEN: usize = 5;

/// Tells from a server's bytes how far it has got.
pub trait Observer {
    fn read(&mut self, _bytes: &[u8], _state: &mut State) {}
    fn wrote(&mut self, _bytes: &[u8], _state: &mut State) {}
}

/// For a protocol whose server keeps its progress by itself.
pub struct Unobserved;

impl Observer for Unobserved {}

/// Watches a TCP connection from beneath every buffer.
pub fn socket(wire: Wire, progress: &Progress, has_tls: bool) -> Wire {
    let records = if has_tls { Some(Frames::new(TLS_HEADER_LEN, record_len)) } else { None };
    watched(wire, progress, Layer::Socket, Box::new(Socket { records }))
}

/// Watches what the application reads and writes.
pub fn application(wire: Wire, progress: &Progress, observer: Box<dyn Observer>) -> Wire {
    watched(wire, progress, Layer::Application, observer)
}

fn watched(wire: Wire, progress: &Progress, layer: Layer, observer: Box<dyn Observer>) -> Wire {
    Box::new(Watched { wire, progress: progress.clone(), layer, observer, moved: 0 })
}

fn record_len(header: &[u8]) -> usize {
    u16::from_be_bytes([header[3], header[4]]).into()
}

struct Socket {
    records: Option<Frames>,
}

impl Observer for Socket {
    fn read(&mut self, bytes: &[u8], state: &mut State) {
        if let Some(records) = &mut self.records {
            records.feed(bytes, |_| {});
            state.in_record = records.is_midway();
        }
    }

    fn wrote(&mut self, bytes: &[u8], state: &mut State) {
        state.sent_bytes += bytes.len() as u64;
    }
}

#[derive(PartialEq)]
enum Layer {
    Socket,
    Application,
}

struct Watched {
    wire: Wire,
    progress: Progress,
    layer: Layer,
    observer: Box<dyn Observer>,
    /// The bytes of this turn.
    moved: usize,
}

impl Watched {
    fn poll_turn(&mut self, context: &Context) -> Poll<()> {
        if self.moved < TURN_BYTES || self.layer == Layer::Application {
            return Poll::Ready(());
        }
        self.moved = 0;
        context.waker().wake_by_ref();
        Poll::Pending
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        ready!(this.poll_turn(context));
        let before = buffer.filled().len();
        ready!(Pin::new(&mut this.wire).poll_read(context, buffer))?;
        let bytes = &buffer.filled()[before..];
        this.moved = this.moved.saturating_add(bytes.len());
        let mut state = this.progress.state();
        this.observer.read(bytes, &mut state);
        if this.layer == Layer::Application {
            state.in_handshake = false;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        ready!(this.poll_turn(context));
        let len = ready!(Pin::new(&mut this.wire).poll_write(context, bytes))?;
        this.moved = this.moved.saturating_add(len);
        this.observer.wrote(&bytes[..len], &mut this.progress.state());
        Poll::Ready(Ok(len))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.wire).poll_flush(context))?;
        if self.layer == Layer::Application {
            self.progress.state().flushed();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(context))?;
        Pin::new(&mut self.wire).poll_shutdown(context)
    }
}
