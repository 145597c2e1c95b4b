//! Finds TLS records in the two directions of a byte stream: from its start, after a cleartext
//! prelude such as STARTTLS, or again after bytes that the capture lacks.

use wiretoll_capture::{Nanos, View};

use super::content;
use super::records::{Record, Records};
use crate::cleartext::TLS_PORTS;
use crate::findings::Findings;
use crate::flow::Shared;
use crate::ledger::Ledger;
use crate::{Dir, Doubt};

/// A stream that shows no TLS this far in is not searched further.
const SEARCH_BYTES: i64 = 64 << 10;
/// RFC 5246, section 6.2.3.
const MAX_RECORD_BYTES: usize = 16_384 + 2048;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Chunk<'a> {
    /// On the wire and in the capture's counts, though perhaps not all stored.
    Seen(View<'a>),
    /// Sent, but never captured.
    Lost(u64),
}

#[derive(Default)]
struct Half {
    /// The offset of the next byte.
    offset: i64,
    header: [u8; 5],
    header_len: usize,
    /// The next header is expected exactly here.
    in_step: bool,
    /// The current record's body: its length, what is left of it, and how much of it was seen.
    len: usize,
    remaining: usize,
    seen: usize,
    /// The body so far, if it is needed and spans chunks.
    body: Vec<u8>,
    keeps_body: bool,
    last_time: Nanos,
}

#[derive(Default)]
pub(crate) struct Stream {
    halves: [Half; 2],
    records: Option<Box<Records>>,
    saw_start: bool,
    on_tls_port: bool,
}

impl Stream {
    pub fn on_ports(ports: [u16; 2]) -> Self {
        Self { on_tls_port: ports.iter().any(|port| TLS_PORTS.contains(port)), ..Self::default() }
    }

    pub fn starts_here(&mut self) {
        self.saw_start = true;
    }

    pub fn is_tls(&self) -> bool {
        self.records.is_some()
    }

    #[inline]
    pub fn feed(
        &mut self,
        dir: Dir,
        chunk: Chunk,
        time: Nanos,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        self.halves[dir].last_time = time;
        let mut view = match chunk {
            Chunk::Seen(view) => view,
            Chunk::Lost(count) => return self.lose(dir, count, ledger, shared),
        };
        while view.len > 0 {
            let used = match self.halves[dir].remaining {
                0 => self.header(dir, view, ledger, shared),
                _ => self.body(dir, view, ledger, shared),
            };
            view = view.skip(used).unwrap_or_default();
        }
    }

    #[inline]
    fn body(&mut self, dir: Dir, view: View, ledger: &mut Ledger, shared: &mut Shared) -> usize {
        let half = &mut self.halves[dir];
        let part = view.limit(half.remaining);
        let is_entire = part.len == half.len;
        if half.keeps_body && !is_entire {
            half.body.reserve_exact(half.len - half.body.len().min(half.len));
            half.body.extend_from_slice(part.captured);
            half.keeps_body = part.is_whole();
        }
        half.seen += part.len;
        half.remaining -= part.len;
        half.offset += part.len as i64;
        if half.remaining == 0 {
            self.end_record(dir, is_entire.then_some(part), ledger, shared);
        }
        part.len
    }

    /// Reads on where a header is due, and returns how many bytes of `view` that used.
    fn header(&mut self, dir: Dir, view: View, ledger: &mut Ledger, shared: &mut Shared) -> usize {
        let half = &mut self.halves[dir];
        if self.records.is_none() && half.offset > SEARCH_BYTES {
            (half.offset, half.header_len) = (half.offset + view.len as i64, 0);
            return view.len;
        }
        let held = half.header_len;
        let more = &view.captured[..view.captured.len().min(5 - held)];
        half.header[held..held + more.len()].copy_from_slice(more);
        if held + more.len() < 5 && view.is_whole() {
            half.header_len += more.len();
            half.offset += more.len() as i64;
            return more.len();
        }
        half.header_len = 0;
        let (header, start) = (half.header, half.offset - held as i64);
        if held + more.len() == 5
            && let Some(len) = self.accept(dir, header, start)
        {
            self.begin_record(dir, len, more.len(), ledger, shared);
            return more.len();
        }
        // Held bytes are given up alone, since this chunk may itself start with a record.
        let skipped = if held > 0 { 0 } else { self.scan(view).unwrap_or(view.len) };
        self.unframed(dir, start, held + skipped, ledger);
        self.halves[dir].offset += skipped as i64;
        skipped
    }

    /// The body's length, if this is a record's header.
    fn accept(&self, dir: Dir, header: [u8; 5], start: i64) -> Option<usize> {
        if let [0x80..=0x83, low, 1, 3, 0..=3] = header
            && start == 0
        {
            return (usize::from(header[0] & 0x7f) << 8 | usize::from(low)).checked_sub(3);
        }
        let len = plausible_len(&header).filter(|len| *len > 0 || self.halves[dir].in_step)?;
        (self.records.is_some() || header[0] == content::HANDSHAKE || start == 0 || !self.saw_start)
            .then_some(len)
    }

    /// Where in `view` the next record of application data seems to start.
    fn scan(&self, view: View) -> Option<usize> {
        if self.records.is_none() && self.saw_start {
            return None;
        }
        let bytes = view.captured;
        (1..bytes.len()).filter(|at| bytes[*at] == content::APPLICATION_DATA).find(|&at| {
            let Some(len) = plausible_len(&bytes[at..]).filter(|len| *len > 0 && bytes[at + 2] > 0)
            else {
                return false;
            };
            match bytes.get(at + 5 + len..) {
                Some(next) => next.len() < 5 || plausible_len(next).is_some(),
                None => self.records.is_some() || self.on_tls_port,
            }
        })
    }

    fn begin_record(
        &mut self,
        dir: Dir,
        len: usize,
        header_part: usize,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let half = &mut self.halves[dir];
        let records = self.records.get_or_insert_default();
        half.offset += header_part as i64;
        (half.len, half.remaining, half.seen, half.in_step) = (len, len, 0, true);
        half.keeps_body = records.needs_body(dir, half.header[0], &shared.keys.tls);
        half.body.clear();
        if len == 0 {
            self.end_record(dir, None, ledger, shared);
        }
    }

    fn end_record(
        &mut self,
        dir: Dir,
        entire: Option<View>,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let half = &mut self.halves[dir];
        let end = half.offset + std::mem::take(&mut half.remaining) as i64;
        let body = entire.unwrap_or(View::new(&half.body, half.len));
        let record = Record {
            dir,
            header: half.header,
            start: end - half.len as i64 - 5,
            body,
            seen: half.seen,
            time: half.last_time,
        };
        if let Some(records) = &mut self.records {
            records.record(&record, ledger, shared);
        }
        // Thousands of closed flows linger, and must not each hold a record.
        half.body = Vec::new();
    }

    fn unframed(&mut self, dir: Dir, start: i64, count: usize, ledger: &mut Ledger) {
        self.halves[dir].in_step = false;
        if let Some(records) = &mut self.records {
            records.unframed(dir, start, count, ledger);
        }
    }

    fn lose(&mut self, dir: Dir, count: u64, ledger: &mut Ledger, shared: &mut Shared) {
        ledger.doubts.raise(Doubt::LostSegments);
        let half = &mut self.halves[dir];
        let within = count.min(half.remaining as u64);
        half.keeps_body = false;
        half.offset += within as i64;
        half.remaining -= within as usize;
        if within > 0 && half.remaining == 0 {
            self.end_record(dir, None, ledger, shared);
        }
        if count > within {
            let half = &mut self.halves[dir];
            let (offset, held) = (half.offset, std::mem::take(&mut half.header_len));
            half.offset += (count - within) as i64;
            self.unframed(dir, offset - held as i64, held, ledger);
        }
    }

    /// Ends the records that the capture cuts short.
    pub fn flush(&mut self, ledger: &mut Ledger, shared: &mut Shared) {
        for dir in 0..2 {
            if self.halves[dir].remaining > 0 {
                self.end_record(dir, None, ledger, shared);
            } else if self.records.is_some() {
                ledger.security(self.halves[dir].header_len as u64);
            }
        }
    }

    /// Returns the client's direction: the transport's `opener` if known, or else the hello's.
    pub fn finish(
        &mut self,
        opener: Option<Dir>,
        ledger: &mut Ledger,
        found: &mut Findings,
    ) -> Option<Dir> {
        let Some(records) = &mut self.records else { return opener };
        let client = records.finish(ledger, found);
        if let Some(handshake) = &mut found.handshake
            && opener.is_some()
            && opener != client
        {
            handshake.swap_sides();
        }
        opener.or(client)
    }
}

fn plausible_len(bytes: &[u8]) -> Option<usize> {
    let [content::CHANGE_CIPHER_SPEC..=content::HEARTBEAT, 3, 0..=4, high, low, ..] = *bytes else {
        return None;
    };
    Some(usize::from(u16::from_be_bytes([high, low]))).filter(|len| *len <= MAX_RECORD_BYTES)
}
