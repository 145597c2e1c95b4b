//! How far firmware has got with its requests, where hyper does not tell.

use std::collections::HashSet;

use crate::progress::State;
use crate::wire::Frames;
use crate::wire::watch::Observer;

/// From RFC 9113.
const HEADER_LEN: usize = 9;
const PREFACE_LEN: usize = 24;
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const END_STREAM: u8 = 1;

pub fn http1() -> Box<dyn Observer> {
    Box::new(Http1)
}

pub fn http2() -> Box<dyn Observer> {
    Box::new(Http2 {
        incoming: Frames::new(HEADER_LEN, payload_len).after(PREFACE_LEN),
        outgoing: Frames::new(HEADER_LEN, payload_len),
        streams: Streams::default(),
    })
}

struct Http1;

impl Observer for Http1 {
    fn read(&mut self, bytes: &[u8], state: &mut State) {
        // Firmware often sends an empty line after a body.
        if !bytes.trim_ascii_start().is_empty() {
            state.in_request = true;
        }
    }
}

/// hyper lets go of a body before flow control has let it out, so that only frames tell.
struct Http2 {
    incoming: Frames,
    outgoing: Frames,
    streams: Streams,
}

impl Observer for Http2 {
    fn read(&mut self, bytes: &[u8], state: &mut State) {
        if bytes.is_empty() {
            return;
        }
        self.incoming.feed(bytes, |header| self.streams.received(Header::of(header), state));
        state.in_request = self.incoming.is_midway();
    }

    fn wrote(&mut self, bytes: &[u8], state: &mut State) {
        self.outgoing.feed(bytes, |header| self.streams.sent(Header::of(header), state));
    }
}

fn payload_len(header: &[u8]) -> usize {
    u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize
}

struct Header {
    kind: u8,
    flags: u8,
    stream: u32,
}

impl Header {
    fn of(bytes: &[u8]) -> Self {
        let stream = u32::from_be_bytes([bytes[5], bytes[6], bytes[7], bytes[8]]);
        Self { kind: bytes[3], flags: bytes[4], stream }
    }
}

/// The streams that await the end of their answer (RFC 9113, 5.1).
#[derive(Default)]
struct Streams {
    open: HashSet<u32>,
    highest: u32,
}

impl Streams {
    fn received(&mut self, header: Header, state: &mut State) {
        let Header { kind, stream, .. } = header;
        if kind == HEADERS && stream > self.highest {
            self.highest = stream;
            self.open.insert(stream);
        } else if kind == RST_STREAM && self.open.remove(&stream) {
            state.fault = Some("the client cancelled a request midway".into());
        }
        state.open_exchanges = self.open.len();
    }

    fn sent(&mut self, header: Header, state: &mut State) {
        let Header { kind, flags, stream } = header;
        let is_last = matches!(kind, DATA | HEADERS) && flags & END_STREAM != 0;
        if is_last && self.open.remove(&stream) {
            state.answered();
        } else if kind == RST_STREAM && self.open.remove(&stream) {
            state.fault = Some("a request broke off midway, or was refused".into());
        }
        state.open_exchanges = self.open.len();
    }
}
