//! Wires that note in a [`Progress`] what passes through them, for what libraries do not report.

use std::collections::HashSet;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use wiretoll_study::Protocol;

use super::Wire;
use wiretoll_stacks::{Progress, State};

/// After so many bytes a connection lets the others, and the capture, have their turn.
const TURN_BYTES: usize = 1 << 20;
const TLS_HEADER_LEN: usize = 5;
const HTTP2_HEADER_LEN: usize = 9;
const HTTP2_PREFACE_LEN: usize = 24;

/// Watches a TCP connection from beneath every buffer.
pub fn socket(wire: Wire, progress: &Progress, has_tls: bool) -> Wire {
    let payload_len = |header: &[u8]| u16::from_be_bytes([header[3], header[4]]).into();
    let records = has_tls.then(|| Frames::new(TLS_HEADER_LEN, payload_len));
    watched(wire, progress, Layer::Socket { records })
}

/// Watches what the application reads and writes.
pub fn application(wire: Wire, progress: &Progress, protocol: Protocol) -> Wire {
    let payload_len =
        |header: &[u8]| u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize;
    let frames = || Frames::new(HTTP2_HEADER_LEN, payload_len);
    let layer = match protocol {
        Protocol::Http1 => Layer::Http1,
        Protocol::Http2 => Layer::Http2 {
            incoming: Frames { left: HTTP2_PREFACE_LEN, ..frames() },
            outgoing: frames(),
            streams: Streams::default(),
        },
        _ => Layer::Other,
    };
    watched(wire, progress, layer)
}

fn watched(wire: Wire, progress: &Progress, layer: Layer) -> Wire {
    Box::new(Watched { wire, progress: progress.clone(), layer, moved: 0 })
}

enum Layer {
    Socket {
        records: Option<Frames>,
    },
    Http1,
    /// hyper lets go of a body before flow control has let it out, so that only frames tell.
    Http2 {
        incoming: Frames,
        outgoing: Frames,
        streams: Streams,
    },
    Other,
}

impl Layer {
    fn read(&mut self, bytes: &[u8], state: &mut State) {
        match self {
            Self::Socket { records: Some(records) } => {
                records.feed(bytes, |_| {});
                state.in_record = records.is_midway();
            }
            // Firmware often sends an empty line after a body.
            Self::Http1 => state.in_request |= !bytes.trim_ascii_start().is_empty(),
            Self::Http2 { incoming, streams, .. } if !bytes.is_empty() => {
                incoming.feed(bytes, |header| streams.received(header, state));
                state.in_request = incoming.is_midway();
            }
            _ => {}
        }
        if !matches!(self, Self::Socket { .. }) {
            state.in_handshake = false;
        }
    }

    fn wrote(&mut self, bytes: &[u8], state: &mut State) {
        match self {
            Self::Socket { .. } => state.sent_bytes += bytes.len() as u64,
            Self::Http2 { outgoing, streams, .. } => {
                outgoing.feed(bytes, |header| streams.sent(header, state));
            }
            _ => {}
        }
    }
}

/// Follows a stream of frames, each a header that gives the length of its payload.
struct Frames {
    header_len: usize,
    payload_len: fn(&[u8]) -> usize,
    header: Vec<u8>,
    /// The bytes to come before the next header.
    left: usize,
}

impl Frames {
    fn new(header_len: usize, payload_len: fn(&[u8]) -> usize) -> Self {
        Self { header_len, payload_len, header: Vec::new(), left: 0 }
    }

    /// Calls `ended` with the header of each frame that is now whole.
    fn feed(&mut self, mut bytes: &[u8], mut ended: impl FnMut(&[u8])) {
        while let [first, ..] = bytes {
            if self.left > 0 {
                let skipped = self.left.min(bytes.len());
                self.left -= skipped;
                bytes = &bytes[skipped..];
            } else {
                self.header.push(*first);
                bytes = &bytes[1..];
                if self.header.len() == self.header_len {
                    self.left = (self.payload_len)(&self.header);
                }
            }
            if self.left == 0 && self.header.len() == self.header_len {
                ended(&self.header);
                self.header.clear();
            }
        }
    }

    fn is_midway(&self) -> bool {
        self.left > 0 || !self.header.is_empty()
    }
}

/// The HTTP/2 streams that await the end of their answer (RFC 9113, 5.1).
#[derive(Default)]
struct Streams {
    open: HashSet<u32>,
    highest: u32,
}

impl Streams {
    const DATA: u8 = 0;
    const HEADERS: u8 = 1;
    const RST_STREAM: u8 = 3;
    const END_STREAM: u8 = 1;

    /// A frame's type, flags and stream.
    fn fields(header: &[u8]) -> (u8, u8, u32) {
        (header[3], header[4], u32::from_be_bytes([header[5], header[6], header[7], header[8]]))
    }

    fn received(&mut self, header: &[u8], state: &mut State) {
        let (kind, _, stream) = Self::fields(header);
        if kind == Self::HEADERS && stream > self.highest {
            self.highest = stream;
            self.open.insert(stream);
        } else if kind == Self::RST_STREAM && self.open.remove(&stream) {
            state.fault = Some("the client cancelled a request midway".into());
        }
        state.open_exchanges = self.open.len();
    }

    fn sent(&mut self, header: &[u8], state: &mut State) {
        let (kind, flags, stream) = Self::fields(header);
        let is_last = matches!(kind, Self::DATA | Self::HEADERS) && flags & Self::END_STREAM != 0;
        if is_last && self.open.remove(&stream) {
            state.answered();
        } else if kind == Self::RST_STREAM && self.open.remove(&stream) {
            state.fault = Some("a request broke off midway, or was refused".into());
        }
        state.open_exchanges = self.open.len();
    }
}

struct Watched {
    wire: Wire,
    progress: Progress,
    layer: Layer,
    /// The bytes of this turn.
    moved: usize,
}

impl Watched {
    fn poll_turn(&mut self, context: &Context) -> Poll<()> {
        if self.moved < TURN_BYTES || !matches!(self.layer, Layer::Socket { .. }) {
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
        this.layer.read(bytes, &mut this.progress.state());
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
        this.layer.wrote(&bytes[..len], &mut this.progress.state());
        Poll::Ready(Ok(len))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.wire).poll_flush(context))?;
        if !matches!(self.layer, Layer::Socket { .. }) {
            self.progress.state().flushed();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(context))?;
        Pin::new(&mut self.wire).poll_shutdown(context)
    }
}
